"""Joint negative and positive learning (Kim, Yun, Shon and Kim, CVPR 2021).

It learns what each row is not. Then a new network trains on the confident labels and relabels the
rest for a third. There is no authors' code to check this against. Departures: a run shorter than
1,000 epochs draws more negative classes for each row, and warms up with cross entropy, without
which it loses whole classes; the threshold is relative to the mean confidence; all three stages
share one rate and schedule.
"""

import torch
from torch import Tensor

from labelsift.deep import selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import plain_loss, single
from labelsift.deep.losses import cross_entropy, jnpl_negative, jnpl_positive
from labelsift.deep.mixing import one_hot
from labelsift.deep.run import Run


def jnpl(run: Run, positive_weight: float = 0.01) -> None:
    classes, published = run.n_classes, run.by_classes(1, 90)
    draws = round(min(published * max(1_000 / run.length, 1) ** 0.5, 2 * (classes - 1)))

    def joint(learner: Learner, batch: Batch) -> Tensor:
        logits = learner(batch.inputs)
        shifts = 1 + (run.chance.uniform(len(batch), draws) * (classes - 1)).long()
        top, second = logits.detach().softmax(dim=1).topk(2).values.T
        accepted = (second < 1 / classes) & (run.chance.uniform(len(batch)) < top)
        positive = positive_weight * jnpl_positive(logits, accepted)
        return jnpl_negative(logits, (batch.labels[:, None] + shifts) % classes) + positive

    judge, warm_up = run.learner(), run.early(30, of=1_000) * (run.length < 1_000)
    for epoch in run.epochs(judge, stage="negative learning", final=False):
        single(run, judge, plain_loss if epoch < warm_up else joint)
    clean = run.selected(judge, selectors.relative_confidence(run.logits(judge), run.labels)).mask

    teacher, count = run.learner(), max(run.share(480, of=1_000), 1)
    for _ in run.epochs(teacher, stage="clean part", count=count):
        single(run, teacher, mask=clean)
    guesses = run.logits(teacher).softmax(dim=1)
    targets = torch.where(clean[:, None], one_hot(run, run.labels), guesses)

    def relabelled(learner: Learner, batch: Batch) -> Tensor:
        return cross_entropy(learner(batch.inputs), targets[batch.index])

    learner = run.learner()
    for _ in run.epochs(learner, count=count):
        single(run, learner, relabelled)

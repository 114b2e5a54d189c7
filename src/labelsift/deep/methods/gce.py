"""Generalized cross entropy, truncated (Zhang and Sabuncu, NeurIPS 2018).

Departures: the mask comes from the current network, not the best so far. The threshold `k` is
relative to the network's mean confidence, which a long run takes near 1; in a short one a fixed
0.5 would mask most right labels. A label is not held to be unlikely for its class's size alone.
"""

import math

import torch
from torch import Tensor

from labelsift.deep import losses, selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import plain_loss, single
from labelsift.deep.run import Run


def gce(run: Run, q: float = 0.7, k: float = 0.5, warm_up: int | None = None) -> None:
    """At `k` = 0 nothing is truncated. The first `warm_up` epochs use cross entropy: in a short
    run on a table or on embeddings, a class that starts unlikely would never be learnt."""
    learner, mask = run.learner(), run.keep(torch.ones(run.size, dtype=torch.bool))
    start, interval = run.share(run.by_classes(40, 64), of=120), max(run.share(10, of=120), 1)
    if warm_up is None:
        share = min(math.log(run.n_classes) / 14, 0.5)  # a sixth for 10 classes, a third for 100
        warm_up = 0 if len(run.job.inputs.shape) == 3 else round(share * run.length)

    def loss(learner: Learner, batch: Batch) -> Tensor:
        return losses.gce(learner(batch.inputs), batch.labels, q, mask[batch.index])

    for epoch in run.epochs(learner):
        if k and epoch >= max(start, 1) and (epoch - start) % interval == 0:
            logits = run.evened(run.logits(learner), run.labels)
            split = selectors.relative_confidence(logits, run.labels, k)
            mask.copy_(run.selected(learner, split).mask)
        single(run, learner, plain_loss if epoch < warm_up else loss)

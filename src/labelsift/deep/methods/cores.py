"""The confidence-regularised sample sieve, CORES and CORES* (Cheng et al., ICLR 2021).

Departures: the loss is divided by 1 + beta, where the code divides the rate; CORES* runs its sieve
with the optimiser of its second stage, and there a batch has twice as many trusted rows as others.
"""

from functools import partial

import torch
from torch import Tensor

from labelsift.deep import losses, selectors
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import semi, single
from labelsift.deep.mixing import one_hot
from labelsift.deep.run import Run


def cores(run: Run, beta: float = 2) -> None:
    _sieve(run, beta, run.length, 1)


def cores_star(run: Run, beta: float = 2, strength: float = 0.4) -> None:
    mask, learner = _sieve(run, beta, min(run.length, 100), 0.4), run.learner()

    def loss(learner: Learner, trusted: Batch, others: Batch | None) -> Tensor:
        if others is None:
            return losses.cross_entropy(learner(trusted.inputs), trusted.labels)
        with torch.no_grad():
            weak = learner(others.inputs)
        logits = learner(torch.cat([trusted.inputs, others.views[1]]))
        total = losses.cross_entropy(logits[: len(trusted)], trusted.labels)
        return total + strength * losses.consistency(logits[len(trusted) :], weak)

    sizes = run.batch_size, run.batch_size // 2
    for _ in run.epochs(learner):
        semi(run, learner, mask, loss, views=("weak", "strong"), sizes=sizes)


def _sieve(run: Run, beta: float, count: int, until: float) -> Tensor:
    """Train for the share `until` of `count` epochs, and return the mask of the rows kept."""
    learner, kept = run.learner(), run.keep(torch.ones(run.size, dtype=torch.bool))

    def loss(beta: float, prior: Tensor, sieving: bool, learner: Learner, batch: Batch) -> Tensor:
        logits = learner(batch.inputs)
        if sieving:
            split = selectors.below_mean_loss(logits, batch.labels)
            kept[batch.index] = run.selected(learner, split, batch.index).mask
        return losses.cores(logits, batch.labels, prior, beta, kept[batch.index]) / (1 + beta)

    stage, part = "epoch" if until == 1 else "sieve", slice(max(round(until * count), 1))
    for epoch in run.epochs(learner, stage=stage, count=count, part=part, final=until == 1):
        done = (epoch + 1) / count
        counts = kept.float() @ one_hot(run, run.labels) + 1e-6
        ramp = min(max(done - 0.1, 0) / 0.3, 1)
        single(run, learner, partial(loss, beta * ramp, counts / counts.sum(), done > 0.3))
    return run.selected(learner, selectors.Split.of(kept)).mask

"""Sparse over-parameterisation, SOP and SOP+ (Liu, Zhu, Qu and You, ICML 2022).

Departures: the noise terms grow from 1e-8 by a factor in each epoch, so their rates rise as far as
the run is shorter than the paper's; and they stop at 1, where the code lets them overshoot.
"""

from torch import Tensor

from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import single
from labelsift.deep.losses import SOP, consistency, prior_penalty
from labelsift.deep.run import Run


def sop(run: Run, rate_u: float | None = None, rate_v: float = 10) -> None:
    learner, noise = run.learner(), _noise(run, rate_u, rate_v)

    def loss(learner: Learner, batch: Batch) -> Tensor:
        return noise(learner(batch.inputs), batch.labels, batch.index)

    for _ in run.epochs(learner):
        single(run, learner, loss)


def sop_plus(run: Run, rate_u: float | None = None, rate_v: float = 10) -> None:
    learner, noise = run.learner(), _noise(run, rate_u, rate_v)

    def loss(learner: Learner, batch: Batch) -> Tensor:
        weak, strong = map(learner, batch.views)
        total, noisy = noise.corrected(weak, batch.labels, batch.index)
        return total + 0.9 * consistency(strong, weak) + 0.1 * prior_penalty(noisy, run.prior)

    for _ in run.epochs(learner):
        single(run, learner, loss, views=("weak", "strong"))


def _noise(run: Run, rate_u: float | None, rate_v: float) -> SOP:
    haste = max(120 / run.length, 1)
    rate_u = run.by_classes(10, 1) if rate_u is None else rate_u
    noise = run.keep(SOP(run.size, run.n_classes, haste * rate_u, haste * rate_v))
    return noise.settle(run.job.reviewed, run.labels)

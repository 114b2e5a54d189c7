"""Determinant-based mutual information (Xu, Cao, Kong and Wang, NeurIPS 2019).

The loss cannot tell classes from a permutation of them, so it fine-tunes the best checkpoint of
cross entropy. Departures: the determinant covers the classes in the batch, which grows with their
number; and the rate of 1e-6 is raised as far as the run has fewer steps than the paper's.
"""

import math
from copy import deepcopy

from torch import Tensor

from labelsift.deep import losses
from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import single
from labelsift.deep.methods.ce import ce
from labelsift.deep.networks import Network
from labelsift.deep.run import Run
from labelsift.deep.schedules import Steps, haste

_PUBLISHED_STEPS = 17_500


def dmi(run: Run, start: Network | None = None) -> None:
    """`start` is a network that cross entropy has trained, if you have one."""
    first = start
    if first is None:
        ce(run)
        first = run.best()[0]
    # A resumed run has a later best by now, so the start is kept.
    run.for_student["start"] = first = run.keep(deepcopy(first))
    count, size = math.ceil(run.length / 2), max(2 * run.batch_size, 10 * run.n_classes)
    rate = 1e-6 * haste(_PUBLISHED_STEPS, count * math.ceil(run.size / size), most=200)
    learner = run.learner(deepcopy(first), rate=rate, decay=1e-4, schedule=Steps())

    def loss(learner: Learner, batch: Batch) -> Tensor:
        return losses.dmi(learner(batch.inputs), batch.labels)

    for _ in run.epochs(learner, stage="fine-tuning", count=count):
        single(run, learner, loss, size=size)

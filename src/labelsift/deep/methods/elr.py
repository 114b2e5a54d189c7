"""Early-learning regularisation, ELR and ELR+ (Liu, Niles-Weed, Razavian and Fernandez-Granda,
NeurIPS 2020).

Departures: in a run shorter than the paper's, the targets' memory `beta` and ELR+'s ramp of 40,000
steps shrink with it.
"""

import math
from copy import deepcopy
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.swa_utils import get_ema_multi_avg_fn

from labelsift.deep.batches import Batch
from labelsift.deep.learner import Learner
from labelsift.deep.loops import single
from labelsift.deep.losses import ELR, cross_entropy
from labelsift.deep.mixing import Mixup, one_hot
from labelsift.deep.run import Run


def elr(run: Run, beta: float | None = None, strength: float | None = None) -> None:
    learner, regulariser = run.learner(), _regulariser(run, beta, strength)

    def loss(learner: Learner, batch: Batch) -> Tensor:
        return regulariser(learner(batch.inputs), batch.labels, batch.index)

    for _ in run.epochs(learner):
        single(run, learner, loss)


def elr_plus(run: Run, beta: float | None = None, strength: float | None = None) -> None:
    learners = [run.learner(), run.learner()]
    averages = [run.learner(deepcopy(learner.network)) for learner in learners]
    regularisers = [_regulariser(run, beta, strength) for _ in learners]
    ramp_steps = min(run.length * run.steps / 2, 40_000)
    many_classes = run.by_classes(False, True)

    def loss(own: int, learner: Learner, batch: Batch) -> Tensor:
        ramp = math.exp(-5 * (1 - min(learner.steps / ramp_steps, 1)) ** 2)
        with torch.no_grad():
            average = get_ema_multi_avg_fn(ramp * 0.997 ** (40_000 / ramp_steps))
            average([*averages[own].network.parameters()], [*learner.network.parameters()], None)
            targets = regularisers[own].remember(averages[1 - own](batch.inputs), batch.index)
        mix = Mixup.draw(run, len(batch), 1)
        logits, targets = learner(mix(batch.inputs)), mix(targets)
        labels, weight = mix(one_hot(run, batch.labels)), regularisers[own].strength
        if many_classes:
            labels, weight = F.normalize(labels * targets, p=1, dim=1), weight * ramp
        return cross_entropy(logits, labels) + weight * ELR.penalty(logits, targets)

    for _ in run.epochs(*learners):
        for own, learner in enumerate(learners):
            single(run, learner, partial(loss, own))


def _regulariser(run: Run, beta: float | None, strength: float | None) -> ELR:
    if beta is None:
        beta = run.by_classes(0.7, 0.9) ** max(120 / run.length, 1) ** (1 / 3)
    strength = run.by_classes(3, 7) if strength is None else strength
    return run.keep(ELR(run.size, run.n_classes, beta, strength)).settle(
        run.job.reviewed, run.labels
    )

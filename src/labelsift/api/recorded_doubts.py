"""Signs that a recorded run misleads in a way that the denoiser has not learnt to see."""

from typing import NamedTuple

import numpy as np

from labelsift.auditing.assessment import Signal
from labelsift.denoiser.trajectories import Trajectories
from labelsift.denoiser.trajectory_classes import ranks_within
from labelsift.denoiser.trajectory_features import agreement_by_chance

_NEARLY_ALL, _FEW_LEFT, _LEAST_KAPPA = 0.995, 0.03, 0.02
_EARLY_EPOCHS, _LEAST_POCKET, _MOST_ROWS = 12, 10, 20_000


class Doubt(NamedTuple):
    note: str
    unproven: bool = False
    """Whether no row may be called wrong."""
    low: float = 1
    high: float = 0
    """The rate's interval must reach these."""


_IN_CLASS_ORDER = Doubt(
    "The model met the classes one after another, so it forgot right labels too, and none is "
    "marked wrong. Shuffle the rows, and record again.",
    unproven=True,
    low=0,
)
_KNOWN_ALREADY = Doubt(
    "The model fitted nearly every label from the first recorded epoch. If it had trained on them "
    "before, it knew the wrong ones by heart: record a run from its start.",
    high=0.5,
)
_AT_CHANCE = Doubt(
    "In the later epochs the model did no better than chance, so no label is marked wrong. "
    "Scale the inputs or lower the learning rate, and record again.",
    unproven=True,
    low=0,
    high=1,
)
_POCKET = Doubt(
    "The model disputed more labels where it was surest, which random noise would not cause. Those "
    "rows may be a group that it cannot learn, so none is marked wrong.",
    unproven=True,
    low=0,
)
_LEARNT_LATE = Doubt(
    "The model fitted nearly every label in the end. Right labels that are hard to learn look like "
    "wrong ones that were learnt by heart; labelsift.audit on the inputs tells them apart.",
    low=0,
)


def doubts_about(
    run: Trajectories, labels: np.ndarray, signal: Signal, in_class_order: bool
) -> list[Doubt]:
    """Every row of `run` is labelled."""
    by_class = 1 / np.bincount(labels)[labels]
    rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
    some, their_labels = run.take(rows), labels[rows]
    assert some.rival is not None
    predicted = np.where(some.margin > 0, their_labels[:, None], some.rival.clip(0))
    signs = {
        _IN_CLASS_ORDER: in_class_order,
        _KNOWN_ALREADY: np.average(run.margin[:, 0] > 0, weights=by_class) > _NEARLY_ALL,
        _AT_CHANCE: signal != "none" and _ends_at_chance(predicted, their_labels),
        _POCKET: signal != "none" and not in_class_order and _has_pocket(some, predicted),
        _LEARNT_LATE: signal == "weak" and np.mean(run.margin[:, -1] < 0) < _FEW_LEFT,
    }
    return [doubt for doubt, shown in signs.items() if shown]


def _ends_at_chance(predicted: np.ndarray, labels: np.ndarray) -> bool:
    def kappa(guesses: np.ndarray) -> float:
        chance = agreement_by_chance(guesses, labels)
        return (np.mean(guesses == labels) - chance) / (1 - chance + 1e-3)

    later = predicted[:, predicted.shape[1] // 2 :].T
    return bool(np.mean([*map(kappa, later)]) < _LEAST_KAPPA)


def _has_pocket(run: Trajectories, predicted: np.ndarray) -> bool:
    """Whether, in an early epoch, the surest tenth of each predicted class is disputed three times
    as often as its middle."""
    for epoch in range(min(predicted.shape[1], _EARLY_EPOCHS)):
        sureness = np.exp(-run.loss[:, epoch]) + run.mismatch[:, epoch]
        places, disputed = ranks_within(predicted[:, epoch], sureness), run.margin[:, epoch] < 0
        surest, middle = disputed[places > 0.9], disputed[(places > 0.4) & (places < 0.8)]
        usual = (middle.sum() + 2) / max(len(middle), 1)
        if surest.sum() >= _LEAST_POCKET and surest.mean() > 3 * usual:
            return True
    return False

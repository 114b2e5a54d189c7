"""What accuracy against noisy labels says about accuracy against true ones.

Theorems 1 to 3 are those of Chen et al., "Robustness of Accuracy Metric and its Inspirations in
Learning with Noisy Labels" (NTS). `transition[i, j]` is the chance that a row of true class i is
labelled j, and `confusion[i, j]` the chance that a model calls it j. Theorem 1 assumes that,
given the true class, the label does not depend on the input. Bounds fail with probability `delta`.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from labelsift.common.errors import InputError

__all__ = [
    "accuracy_ceiling",
    "clean_accuracy",
    "clean_error_bound",
    "dominance_margin",
    "is_diagonally_dominant",
    "noisy_accuracy",
    "training_gap",
    "validation_gap",
    "validation_size",
]

_ROUNDING = 1e-9  # a margin of exactly 0 often comes out just above it


def dominance_margin(transition: ArrayLike) -> float:
    """The least by which any class gets its own label more often than some one other label."""
    return float(class_margins(transition).min())


def class_margins(transition: ArrayLike) -> np.ndarray:
    """The same margin for each true class."""
    matrix = _stochastic(transition, "transition")
    others = np.where(np.eye(len(matrix), dtype=bool), -np.inf, matrix)
    return matrix.diagonal() - others.max(axis=1)


def is_diagonally_dominant(transition: ArrayLike) -> bool:
    """Whether every class gets its own label most often, which Theorem 1 needs."""
    return dominance_margin(transition) > _ROUNDING


def noisy_accuracy(
    transition: ArrayLike, confusion: ArrayLike, priors: ArrayLike | None = None
) -> float:
    """Theorem 1: a model's expected accuracy against noisy labels. Priors default to equal."""
    noise, model = _stochastic(transition, "transition"), _stochastic(confusion, "confusion")
    if noise.shape != model.shape:
        raise InputError(f"transition has {len(noise)} classes but confusion has {len(model)}.")
    return float(_priors(priors, len(noise)) @ (noise * model).sum(axis=1))


def accuracy_ceiling(transition: ArrayLike, priors: ArrayLike | None = None) -> float:
    """One minus the noise rate: what a perfect model scores, and under Theorem 1 no other."""
    matrix = _stochastic(transition, "transition")
    return float(_priors(priors, len(matrix)) @ matrix.diagonal())


def clean_error_bound(
    accuracy: float, transition: ArrayLike, priors: ArrayLike | None = None
) -> float:
    """Theorem 1: the most that a model with this noisy `accuracy` can err on true labels."""
    _check_share(accuracy, "accuracy")
    margin = _positive(dominance_margin(transition))
    return float(np.clip((accuracy_ceiling(transition, priors) - accuracy) / margin, 0, 1))


def clean_accuracy(accuracy: float, noise_rate: float, n_classes: int) -> float:
    """Theorem 1 solved for the clean accuracy, where wrong labels spread evenly over classes."""
    _check_share(accuracy, "accuracy")
    _check_share(noise_rate, "noise_rate")
    _check_count(n_classes, "n_classes", least=2)
    lucky = noise_rate / (n_classes - 1)
    return float(np.clip((accuracy - lucky) / _positive(1 - noise_rate - lucky), 0, 1))


def training_gap(rows: int, vc_dimension: int, delta: float = 0.05) -> float:
    """Theorem 2: how far expected noisy accuracy can lie below training accuracy.

    Above 1 the bound says nothing, as is usual for deep networks.
    """
    _check_count(vc_dimension, "vc_dimension")
    _check_count(rows, "rows", least=vc_dimension)
    capacity = vc_dimension * (math.log(2 * rows / vc_dimension) + 1)
    return math.sqrt(8 * (capacity + _surprise(delta, 4)) / rows)


def validation_gap(
    rows: int, delta: float = 0.05, *, models: int = 1, two_sided: bool = False
) -> float:
    """Theorem 3: how far expected noisy accuracy can lie below that on `rows` held-out labels.

    The theorem covers one fixed model. `models` extends it, by the union bound, to the best of
    that many.
    """
    _check_count(rows, "rows")
    _check_count(models, "models")
    return math.sqrt(_surprise(delta, models * (1 + two_sided)) / (2 * rows))


def validation_size(
    gap: float,
    delta: float = 0.05,
    *,
    models: int = 1,
    two_sided: bool = False,
    margin: float = 1.0,
) -> int:
    """The fewest held-out rows at which `validation_gap` is at most `gap`.

    For a gap in clean accuracy, give the noise's `dominance_margin` as `margin`.
    """
    if not 0 < gap <= 1:
        raise InputError(f"gap must be above 0 and at most 1, not {gap}.")
    for_one_row = validation_gap(1, delta, models=models, two_sided=two_sided)
    return math.ceil((for_one_row / (gap * _positive(margin))) ** 2)


def _surprise(delta: float, events: int) -> float:
    if not 0 < delta < 1:
        raise InputError(f"delta must lie between 0 and 1, not {delta}.")
    return math.log(events / delta)


def _positive(margin: float) -> float:
    if not margin > _ROUNDING:
        raise InputError(
            "The noise is not diagonally dominant: some class gets one wrong label at least as "
            "often as its own, so noisy accuracy says nothing sure about clean accuracy."
        )
    return margin


def _stochastic(values: ArrayLike, name: str) -> np.ndarray:
    matrix = np.asarray(values, float)
    if matrix.ndim != 2 or not 2 <= len(matrix) == matrix.shape[1]:
        raise InputError(f"{name} must be square with two classes or more, not {matrix.shape}.")
    if (matrix < 0).any() or not np.allclose(matrix.sum(axis=1), 1):
        raise InputError(f"Each row of {name} must hold probabilities that sum to 1.")
    return matrix


def _priors(values: ArrayLike | None, n_classes: int) -> np.ndarray:
    priors = np.full(n_classes, 1 / n_classes) if values is None else np.asarray(values, float)
    if priors.shape != (n_classes,) or (priors < 0).any() or not np.isclose(priors.sum(), 1):
        raise InputError(f"priors must be {n_classes} probabilities that sum to 1.")
    return priors


def _check_share(value: float, name: str) -> None:
    if not 0 <= value <= 1:
        raise InputError(f"{name} must be from 0 to 1, not {value}.")


def _check_count(value: int, name: str, least: int = 1) -> None:
    if not value >= least:
        raise InputError(f"{name} must be at least {least}, not {value}.")

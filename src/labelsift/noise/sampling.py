"""Draw noisy labels. Classes are the integers from 0."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from labelsift.common.arrays import softmax
from labelsift.common.errors import InputError
from labelsift.noise.matrices import check_matrix, check_rate

type Seed = int | np.random.Generator


class Noisy(NamedTuple):
    labels: np.ndarray
    wrong: np.ndarray
    rate: float
    """The share that really is wrong."""

    @classmethod
    def against(cls, truth: np.ndarray, labels: np.ndarray) -> Self:
        return cls(labels, labels != truth, float(np.mean(labels != truth)))


def corrupt(y: ArrayLike, matrix: ArrayLike, seed: Seed = 0) -> Noisy:
    """Draw each label from its true class's row of a transition matrix."""
    transitions = check_matrix(matrix)
    truth = _codes(y, len(transitions))
    return Noisy.against(truth, draw(transitions[truth], np.random.default_rng(seed)))


def instance_dependent(
    X: ArrayLike, y: ArrayLike, rate: float, seed: Seed = 0, *, shared: bool = False
) -> Noisy:
    """Each row flips at a rate of its own, to a class that a random projection of it favours.

    Each class has its own projection (as in PES) unless `shared` (as in CORES).
    """
    rng, truth = np.random.default_rng(seed), _codes(y)
    n_classes = truth.max() + 1
    check_rate(rate, n_classes)
    inputs = np.asarray(X, np.float32).reshape(len(truth), -1)
    rates = np.full(len(truth), -1.0)
    while (outside := (rates < 0) | (rates > 1)).any():
        rates[outside] = rng.normal(rate, 0.1, outside.sum())
    scores = np.empty((len(truth), n_classes))
    for rows in [truth >= 0] if shared else [truth == c for c in range(n_classes)]:
        scores[rows] = inputs[rows] @ rng.standard_normal((inputs.shape[1], n_classes))
    return _flip(truth, rng.random(len(truth)) < rates, scores, rng)


def ambiguous(
    probs: ArrayLike, y: ArrayLike, rate: float, seed: Seed = 0, *, focus: float = 1.0
) -> Noisy:
    """Flip rows that a model finds hard, to classes that it finds plausible for them.

    A row's chance grows as (1 - probs[true class]) ** focus; 0 treats all rows alike.
    """
    rng, beliefs = np.random.default_rng(seed), np.asarray(probs, np.float64) + 1e-9
    truth = _codes(y, beliefs.shape[1])
    check_rate(rate, beliefs.shape[1])
    weights = np.maximum(1 - beliefs[np.arange(len(truth)), truth], 1e-3) ** focus
    chosen = rng.choice(len(truth), round(rate * len(truth)), False, weights / weights.sum())
    return _flip(truth, np.isin(np.arange(len(truth)), chosen), np.log(beliefs), rng)


def draw(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One class from each row of probabilities."""
    sums = probabilities.cumsum(axis=1)
    return (sums <= rng.random((len(sums), 1)) * sums[:, -1:]).sum(axis=1)


def _flip(
    truth: np.ndarray, flipped: np.ndarray, scores: np.ndarray, rng: np.random.Generator
) -> Noisy:
    scores[np.arange(len(truth)), truth] = -np.inf
    return Noisy.against(truth, np.where(flipped, draw(softmax(scores), rng), truth))


def _codes(y: ArrayLike, n_classes: float = np.inf) -> np.ndarray:
    codes = np.asarray(y)
    if codes.ndim != 1 or codes.dtype.kind not in "iu" or codes.min(initial=0) < 0:
        raise InputError("Give the labels as a flat array of class numbers from 0.")
    if codes.max(initial=0) >= n_classes:
        raise InputError(f"There is a label {codes.max()}, but only {n_classes} classes.")
    return codes

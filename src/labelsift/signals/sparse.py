"""Linear models on sparse rows such as n-grams, out of fold."""

from typing import Any

import numpy as np

from labelsift.common.arrays import one_hot, softmax
from labelsift.common.parallel import thread_map
from labelsift.signals.folds import FINE_FOLDS, Fold, make_folds

_STRENGTH = 1.0
_STEPS = 7
_SMOOTHING = 0.3
_PRIOR_WEIGHT = 0.3  # rows of unit length make the likelihoods flat, so the prior must be too


def sparse_ridge(
    matrix: Any, labels: np.ndarray, n_classes: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """Ridge by a few steps of conjugate gradients; stopping early also holds back the noise."""
    targets = one_hot(labels, n_classes)
    overall = targets.mean(axis=0)
    predictions = np.empty((matrix.shape[0], n_classes), np.float32)

    def solve(fold: Fold) -> None:
        rows = matrix[fold.train]
        # Folds of rows hold the classes in equal shares, but a large group can tip the mean.
        mean = overall if groups is None else targets[fold.train].mean(axis=0)
        residual = targets[fold.train] - mean
        duals, direction = np.zeros_like(residual), residual.copy()
        energy = np.square(residual).sum(axis=0) + 1e-12
        for _ in range(_STEPS):
            image = rows @ (rows.T @ direction) + _STRENGTH * direction
            length = energy / ((direction * image).sum(axis=0) + 1e-12)
            duals += length * direction
            residual -= length * image
            previous, energy = energy, np.square(residual).sum(axis=0) + 1e-12
            direction = residual + energy / previous * direction
        predictions[fold.test] = matrix[fold.test] @ (rows.T @ duals) + mean

    folds = int(np.clip(1e8 / (matrix.nnz * (n_classes + 8) + 1), 2, 5)) * 2
    list(thread_map(solve, make_folds(labels, matrix.shape[0], folds, groups)))
    return predictions


def naive_bayes(
    matrix: Any, labels: np.ndarray, n_classes: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """It heeds rare, telling words, which ridge shrinks away."""
    targets, present = one_hot(labels, n_classes), (matrix != 0).astype(np.float32)
    hits = present[: len(labels)].T @ targets
    prior = _PRIOR_WEIGHT * np.log(targets.mean(axis=0) + 1e-4)
    scores = np.empty((matrix.shape[0], n_classes), np.float32)
    for _, test in make_folds(labels, matrix.shape[0], FINE_FOLDS, groups):
        known = test[test < len(labels)]
        counts = hits - present[known].T @ targets[known]
        totals = counts.sum(axis=0) + 1
        # Smoothing in proportion to a class's size leaves an unseen word neutral.
        shares = counts / totals + np.float32(_SMOOTHING * n_classes / totals.sum())
        scores[test] = abs(matrix[test]) @ np.log(shares, out=shares) + prior
    return softmax(scores)

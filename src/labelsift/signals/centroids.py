"""Likeness to each class's mean, left one out, or out of fold.

It is the stiffest of the models, and so the last to learn a systematic mistake.
"""

from typing import Any

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.signals.folds import Fold


def centroid_opinion(
    matrix: Any, targets: np.ndarray, folds: list[Fold] | None = None
) -> np.ndarray:
    """`matrix` is dense or sparse, and its first rows are those of `targets`."""
    weights = np.zeros((matrix.shape[0], targets.shape[1]), np.float32)
    weights[: len(targets)] = targets
    sums = matrix.T @ weights
    if folds is None:
        return likeness_opinion(_left_one_out(matrix, weights, sums))
    likeness = np.empty_like(weights)
    for _, test in folds:
        rows = matrix[test]
        others = sums - rows.T @ weights[test]
        likeness[test] = rows @ others / np.sqrt(np.maximum(np.square(others).sum(axis=0), 1e-3))
    return likeness_opinion(likeness)


def likeness_opinion(likeness: np.ndarray) -> np.ndarray:
    likeness = likeness - likeness.mean(axis=1, keepdims=True)
    return softmax(likeness / (likeness.std() + 1e-9))


def _left_one_out(matrix: Any, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    if isinstance(matrix, np.ndarray):
        own = np.einsum("ij,ij->i", matrix, matrix)[:, None] * weights
    else:
        own = np.reshape(np.asarray(matrix.power(2).sum(axis=1)), (-1, 1)) * weights
    products = matrix @ sums - own
    energy = np.square(sums).sum(axis=0) - weights * (2 * products + own)
    return products / np.sqrt(np.maximum(energy, 1e-3))

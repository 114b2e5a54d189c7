"""Likeness to each class's mean, left one out.

It is the stiffest of the models, and so the last to learn a systematic mistake.
"""

from typing import Any

import numpy as np

from labelsift.common.arrays import softmax


def centroid_opinion(matrix: Any, targets: np.ndarray) -> np.ndarray:
    """`matrix` is dense or sparse, and its first rows are those of `targets`."""
    weights = np.zeros((matrix.shape[0], targets.shape[1]), np.float32)
    weights[: len(targets)] = targets
    sums = matrix.T @ weights
    if isinstance(matrix, np.ndarray):
        own = np.einsum("ij,ij->i", matrix, matrix)[:, None] * weights
    else:
        own = np.reshape(np.asarray(matrix.power(2).sum(axis=1)), (-1, 1)) * weights
    products = matrix @ sums - own
    energy = np.square(sums).sum(axis=0) - weights * (2 * products + own)
    likeness = products / np.sqrt(np.maximum(energy, 1e-3))
    likeness -= likeness.mean(axis=1, keepdims=True)
    return softmax(likeness / (likeness.std() + 1e-9))

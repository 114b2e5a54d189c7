"""Linear discriminant analysis, out of fold.

Of classes that lie in a row, as grades do, ridge regression never predicts the middle ones.
"""

import numpy as np

from labelsift.common.arrays import one_hot, softmax
from labelsift.signals.folds import make_folds

_FOLDS, _MOST_ROWS = 5, 20_000
_RIDGE = 0.16  # in rows of usual length


def discriminant_opinion(
    dense: np.ndarray, labels: np.ndarray, n_classes: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """`dense` is centred."""
    count, width = min(len(labels), _MOST_ROWS), dense.shape[1]
    rows, targets = dense[:count].astype(np.float64), one_hot(labels[:count], n_classes)
    products, sums, sizes = rows.T @ rows, rows.T @ targets, targets.sum(axis=0) + 0.5
    products += np.eye(width) * (_RIDGE * products.trace() / count + 1e-9)
    scores = np.empty((len(dense), n_classes), np.float32)
    for _, test in make_folds(labels, len(dense), _FOLDS, groups):
        known = test[test < count]
        left = sizes - targets[known].sum(axis=0)
        means = (sums - rows[known].T @ targets[known]) / left
        scatter = products - rows[known].T @ rows[known] - (means * left) @ means.T
        slopes = np.linalg.solve(scatter / left.sum(), means)
        offsets = np.log(left) - np.einsum("ij,ij->j", means, slopes) / 2
        scores[test] = dense[test] @ slopes.astype(np.float32) + offsets
    return softmax(scores)

"""Class means in which each column counts by the chance that it tells at all, out of fold.

In a wide table, the other models must weigh the columns nearly alike, or they would hand each row
its own label back. A few telling columns then drown among the idle ones.
"""

import numpy as np

from labelsift.common.arrays import one_hot, sigmoid, softmax
from labelsift.signals.folds import FINE_FOLDS, make_folds

_TELLING = 5  # columns, as a prior
_EFFECT = 8.0  # the variance of a telling column's class means, in units of that by chance
_MOST_ROWS = 5_000


def selective_opinion(
    dense: np.ndarray, labels: np.ndarray, n_classes: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """`dense` is centred."""
    count, width = min(len(labels), _MOST_ROWS), dense.shape[1]
    scale = 1 / (dense[:count].std(axis=0) + 1e-9)
    rows, targets = dense[:count] * scale, one_hot(labels[:count], n_classes)
    sums, sizes = targets.T @ rows, targets.sum(axis=0)[:, None] + 1
    shrinkage, present = _EFFECT / (1 + _EFFECT), np.count_nonzero(sizes > 1)
    prior = np.log(_TELLING / width) - (present - 1) / 2 * np.log1p(_EFFECT)
    scores = np.empty((len(dense), n_classes), np.float32)
    for _, test in make_folds(labels, len(dense), FINE_FOLDS, groups):
        known = test[test < count]
        left = sizes - targets[known].sum(axis=0)[:, None]
        totals = sums - targets[known].T @ rows[known]
        centre = totals.sum(axis=0) / left.sum()
        means = totals / left - centre
        tells = sigmoid(prior + shrinkage / 2 * (left * means**2).sum(axis=0))
        slopes = shrinkage * tells * means
        offsets = np.log(left[:, 0]) - (slopes * (centre + means / 2)).sum(axis=1)
        scores[test] = dense[test] @ (slopes * scale).T + offsets
    return softmax(scores)

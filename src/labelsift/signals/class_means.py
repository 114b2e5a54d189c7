"""The means of thousands of classes, as models that are cheap to fit and to ask."""

from typing import Any

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.common.views import Views

_SAMPLE = 20_000
_FAINT = 0.03  # of a mean of unit length. Without such n-grams, products stay sparse


class ClassMeans:
    """The classes as their `members` show them. Arrays have a row for each class."""

    def __init__(self, views: Views, members: Any, precision: np.ndarray) -> None:
        assert views.dense is not None
        self.dense, self._sparse = views.dense, views.sparse
        sizes = np.asarray(members.sum(axis=1))
        means = members @ views.dense / (sizes + 1)
        self.directions = unit_rows(means)
        # Linear discriminant analysis.
        self.slopes = means @ precision
        self.offsets = np.log(sizes[:, 0] + 0.01) - np.einsum("cd,cd->c", self.slopes, means) / 2
        if views.sparse is not None:
            sums = members @ views.sparse
            lengths = np.sqrt(np.asarray(sums.power(2).sum(axis=1)).ravel())
            sums.data /= np.repeat(lengths + 1e-9, np.diff(sums.indptr))
            sums.data[np.abs(sums.data) < _FAINT] = 0
            sums.eliminate_zeros()
            self._ngrams = sums.T.tocsr()

    def overlap(self, rows: np.ndarray) -> np.ndarray:
        """(rows, classes) likeness in the sparse view."""
        return (self._sparse[rows] @ self._ngrams).toarray()


def membership(named: np.ndarray, weights: np.ndarray, n_classes: int, rows: int) -> Any:
    """(classes, rows), sparse. The first rows each count for the classes `named`, by `weights`."""
    from scipy import sparse

    owners = np.arange(len(named)).repeat(named.shape[1])
    return sparse.csr_matrix((weights.ravel(), (named.ravel(), owners)), (n_classes, rows), "f4")


def within_precision(dense: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """The inverse of the covariance within classes, drawn towards a sphere."""
    members = membership(labels[:, None], np.ones(len(labels)), n_classes, len(dense))
    means = members @ dense / np.maximum(np.asarray(members.sum(axis=1)), 1)
    labels = labels[:_SAMPLE]
    residuals = dense[: len(labels)] - means[labels]
    covariance = (residuals.T @ residuals).astype(np.float64) / len(labels)
    sphere = (0.2 * covariance.trace() / len(covariance) + 1e-9) * np.eye(len(covariance))
    return np.linalg.inv(covariance + sphere).astype(np.float32)

"""Ridge regression with leave-one-out predictions in closed form.

One eigendecomposition, which does not depend on the labels, serves every ridge strength and
every round of cleaning.
"""

from typing import Self

import numpy as np

from labelsift.common.arrays import squared_distances
from labelsift.common.parallel import blocks, thread_map
from labelsift.signals.folded_ridge import FoldedRidge
from labelsift.signals.folds import Fold

SKETCH_WIDTH = 12
_BLOCK = 2_048
_MAX_LINEAR_WIDTH = 512
_RATING_ROWS = 4_000
_COARSE_LANDMARKS = 128


class RidgePath:
    """The first `labelled` rows are fitted; any others are only predicted."""

    def __init__(
        self, basis: np.ndarray, spectrum: np.ndarray, labelled: int, strengths: np.ndarray
    ) -> None:
        """`basis` has columns that are orthogonal on the labelled rows, of energy `spectrum`."""
        self._basis, self._labelled = basis, labelled
        self._shrink = (1 / (np.maximum(spectrum, 0)[:, None] + strengths)).astype(np.float32)
        parts = [np.square(basis[b]) @ self._shrink for b in blocks(len(basis), _BLOCK)]
        self.leverage = np.vstack(parts)
        """(rows, strengths): how much a row's own label would weigh in its fitted value."""

    @classmethod
    def of_features(cls, features: np.ndarray, labelled: int, strengths: np.ndarray) -> Self:
        """Rotates `features` in place."""
        fitted = features[:labelled]
        gram = np.zeros((features.shape[1],) * 2)
        for part in thread_map(lambda b: fitted[b].T @ fitted[b], blocks(labelled, 4 * _BLOCK)):
            gram += part
        spectrum, rotation = np.linalg.eigh(gram)
        rotation = rotation.astype(np.float32)

        def rotate(block: slice) -> None:
            features[block] = features[block] @ rotation

        list(thread_map(rotate, blocks(len(features), _BLOCK)))
        return cls(features, spectrum, labelled, strengths)

    def predict(self, targets: np.ndarray, stiffer: tuple[int, ...] = (0,)) -> list[np.ndarray]:
        """Leave-one-out predictions at the best strength, or some steps stiffer than it."""
        mean = targets.mean(axis=0)
        centred = targets - mean
        moments = self._basis[: self._labelled].T @ centred

        def leave_one_out(steps: np.ndarray, rows: slice) -> np.ndarray:
            """(steps, classes, rows), in one pass over the basis."""
            weights = self._shrink.T[steps, None] * moments.T
            fitted = weights.reshape(-1, len(moments)) @ self._basis[rows].T
            fitted, given = fitted.reshape(len(steps), len(mean), -1), centred[rows].T
            known = fitted[..., : given.shape[1]]
            own = self.leverage[rows][: given.shape[1], steps].T[:, None]
            known -= own * given
            # A row that is like no other gets about the mean, and not its own label back.
            known /= (1 - own).clip(0.005)
            return fitted

        steps = np.arange(self._shrink.shape[1])
        errors = sum(
            np.square(leave_one_out(steps, rows) - centred[rows].T).sum(axis=(1, 2))
            for rows in blocks(min(self._labelled, _RATING_ROWS), _BLOCK // 2)
        )
        chosen = np.minimum(np.argmin(errors) + np.array(stiffer), steps[-1])
        found = [np.empty((len(self._basis), len(mean)), np.float32) for _ in chosen]

        def fill(rows: slice) -> None:
            for whole, part in zip(found, leave_one_out(chosen, rows), strict=True):
                whole[rows] = part.T + mean

        list(thread_map(fill, blocks(len(self._basis), 2 * _BLOCK)))
        return found


def linear_path(
    dense: np.ndarray, labelled: int, folds: list[Fold] | None = None
) -> RidgePath | FoldedRidge:
    features = dense - dense[:labelled].mean(axis=0)
    if features.shape[1] > _MAX_LINEAR_WIDTH:
        features = features @ main_directions(features, _MAX_LINEAR_WIDTH)
    features /= np.sqrt(np.square(features[:_RATING_ROWS]).sum(axis=1).mean()) + 1e-9
    path = _path(features, labelled, 0.01 * 4.0 ** np.arange(8), folds)
    if isinstance(path, RidgePath):  # centring hides that much of a row's pull on its own fit
        path.leverage *= labelled / max(labelled - 1, 1)
    return path


def kernel_path(
    dense: np.ndarray, labelled: int, folds: list[Fold] | None = None, coarse: bool = False
) -> RidgePath | FoldedRidge:
    """A Laplace kernel: exact for few rows, and on Nyström features for many."""
    count = min(labelled, _COARSE_LANDMARKS) if coarse else _landmark_count(labelled)
    landmarks = dense[:count]
    reach = float(np.sqrt(squared_distances(landmarks[:300], landmarks).mean())) + 1e-9

    def similarity(rows: np.ndarray) -> np.ndarray:
        distances = np.sqrt(squared_distances(rows, landmarks.astype(rows.dtype, copy=False)))
        return np.exp(distances * (-1 / reach), out=distances)

    # In 32 bits, rounding among equal rows can leave this matrix indefinite.
    among = similarity(landmarks.astype(np.float64))
    np.fill_diagonal(among, 1.001)
    strengths = 0.02 * 2.5 ** np.arange(9)
    if count == len(dense) and folds is None:
        spectrum, vectors = np.linalg.eigh(among)
        basis = (vectors * np.sqrt(np.maximum(spectrum, 0))).astype(np.float32)
        return RidgePath(basis, spectrum, labelled, strengths)

    whitening = np.linalg.inv(np.linalg.cholesky(among)).T.astype(np.float32)
    features = np.empty((len(dense), count), np.float32)

    def fill(block: slice) -> None:
        features[block] = similarity(dense[block]) @ whitening

    list(thread_map(fill, blocks(len(dense), _BLOCK)))
    return _path(features, labelled, strengths, folds)


def _path(
    features: np.ndarray, labelled: int, strengths: np.ndarray, folds: list[Fold] | None
) -> RidgePath | FoldedRidge:
    if folds is None:
        return RidgePath.of_features(features, labelled, strengths)
    return FoldedRidge(features, labelled, strengths, folds)


def main_directions(centred: np.ndarray, count: int) -> np.ndarray:
    """Orthonormal columns that span about the `count` directions of most variance."""
    sample = centred[:_RATING_ROWS]
    directions = sample.T @ np.random.default_rng(0).standard_normal((len(sample), count), "f4")
    return np.linalg.qr(sample.T @ (sample @ np.linalg.qr(directions)[0]))[0]


def sketch_of(centred: np.ndarray) -> np.ndarray:
    """A few coordinates in which similar rows lie close."""
    return centred @ main_directions(centred, min(SKETCH_WIDTH, *centred.shape))


def _landmark_count(labelled: int) -> int:
    """More add little beside the other models. The cost is rows × landmarks²."""
    if labelled <= 450:
        return labelled
    return int(np.clip(min(6 * labelled**0.5, (7e9 / labelled) ** 0.5), 320, 640))

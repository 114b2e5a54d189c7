"""Ridge regression that leaves a whole fold out, for rows that come in groups.

The closed form would need a system of equations for each group and strength. An eigendecomposition
for each fold serves groups of any size.
"""

import numpy as np

from labelsift.common.parallel import thread_map
from labelsift.signals.folds import Fold

_RATING_ROWS = 400  # of each fold


class FoldedRidge:
    """It answers as a `RidgePath` does."""

    def __init__(
        self, features: np.ndarray, labelled: int, strengths: np.ndarray, folds: list[Fold]
    ) -> None:
        self._features, self._strengths = features, strengths.astype(np.float32)
        self._tests = [fold.test for fold in folds]
        self._known = [test[test < labelled] for test in self._tests]

        def gram(rows: np.ndarray) -> np.ndarray:
            part = features[rows]
            return (part.T @ part).astype(np.float64)

        def decompose(others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            spectrum, rotation = np.linalg.eigh(others)
            return spectrum.clip(0).astype(np.float32), rotation.astype(np.float32)

        grams = np.array(list(thread_map(gram, self._known)))
        self._decompositions = list(thread_map(decompose, grams.sum(axis=0) - grams))

    def predict(self, targets: np.ndarray, stiffer: tuple[int, ...] = (0,)) -> list[np.ndarray]:
        """Out-of-fold predictions at the best strength, or some steps stiffer than it."""
        features = self._features
        everything = features[: len(targets)].T @ targets
        totals = features[: len(targets)].sum(axis=0)
        means, moments = [], []
        for known, (_, rotation) in zip(self._known, self._decompositions, strict=True):
            held = features[known]
            mean = (targets.sum(axis=0) - targets[known].sum(axis=0)) / (len(targets) - len(known))
            products = everything - held.T @ targets[known]
            means.append(mean)
            moments.append(rotation.T @ (products - np.outer(totals - held.sum(axis=0), mean)))

        def fitted(k: int, rows: np.ndarray, strength: float) -> np.ndarray:
            spectrum, rotation = self._decompositions[k]
            slopes = rotation @ (moments[k] / (spectrum[:, None] + strength))
            return features[rows] @ slopes + means[k]

        def error(strength: float) -> float:
            rated = enumerate(known[:_RATING_ROWS] for known in self._known)
            return sum(np.square(fitted(k, r, strength) - targets[r]).sum() for k, r in rated)

        best = int(np.argmin([error(strength) for strength in self._strengths]))
        predictions = np.empty((len(stiffer), len(features), targets.shape[1]), np.float32)
        for prediction, extra in zip(predictions, stiffer, strict=True):
            strength = self._strengths[min(best + extra, len(self._strengths) - 1)]
            for k, test in enumerate(self._tests):
                prediction[test] = fitted(k, test, strength)
        return list(predictions)

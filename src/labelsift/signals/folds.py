"""Cross-validation folds."""

from typing import NamedTuple

import numpy as np


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def make_folds(labels: np.ndarray, rows: int, count: int) -> list[Fold]:
    """Stratified folds over rows that are already shuffled. Those past `labels` only ever test."""
    fold = np.arange(rows) % count
    fold[np.argsort(labels, kind="stable")] = fold[: len(labels)].copy()
    return [
        Fold(np.flatnonzero(fold[: len(labels)] != k), np.flatnonzero(fold == k))
        for k in range(count)
    ]

"""Cross-validation folds."""

from typing import NamedTuple

import numpy as np

FINE_FOLDS = 10
"""For the models that can afford it. Without groups, most of them leave one row out instead."""


class Fold(NamedTuple):
    train: np.ndarray
    test: np.ndarray


def make_folds(
    labels: np.ndarray, rows: int, count: int, groups: np.ndarray | None = None
) -> list[Fold]:
    """Stratified folds over rows that are already shuffled. Those past `labels` only ever test.

    A group stays in one fold, so there are no more folds than groups.
    """
    if groups is None:
        fold = _dealt(labels, rows, count)
    else:
        firsts = np.sort(np.unique(groups, return_index=True)[1])
        labelled = firsts[firsts < len(labels)]
        count = min(count, len(labelled))
        fold_of_group = np.empty(groups.max() + 1, np.intp)
        fold_of_group[groups[firsts]] = _dealt(labels[labelled], len(firsts), count)
        fold = fold_of_group[groups]
    return [
        Fold(np.flatnonzero(fold[: len(labels)] != k), np.flatnonzero(fold == k))
        for k in range(count)
    ]


def _dealt(labels: np.ndarray, rows: int, count: int) -> np.ndarray:
    fold = np.arange(rows) % count
    fold[np.argsort(labels, kind="stable")] = fold[: len(labels)].copy()
    return fold

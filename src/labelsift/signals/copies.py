"""Rows with identical inputs."""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import hash_rows
from labelsift.common.views import Views


class Copies(NamedTuple):
    kept: np.ndarray
    """The rows that the models see, shuffled, with the labelled ones first."""
    stand_in: np.ndarray
    """For each row, the position in `kept` of itself or of the copy that stands for it."""
    agreeing: np.ndarray
    """For each row, how many other rows have the same inputs and the same label."""
    conflicting: np.ndarray
    """For each row, how many have the same inputs and another label."""
    collapsed: bool
    """Whether equal rows count as copies, rather than as separate cases that look alike."""


def find_copies(views: Views, codes: np.ndarray) -> Copies:
    """Keep one row of each input and label, so that a row's copies cannot vouch for it.

    Where inputs are so coarse that equal rows are separate cases, all are kept.
    """
    inputs = views.dense if views.dense is not None else views.probs
    assert inputs is not None
    _, group = np.unique(hash_rows(inputs), return_inverse=True)
    pairs = group * (codes.max() + 2) + codes + 1
    _, first, pair, sizes = np.unique(pairs, True, True, True)
    labelled = codes >= 0
    agreeing = np.where(labelled, sizes[pair] - 1, 0)
    conflicting = np.where(labelled, np.bincount(group, labelled)[group] - sizes[pair], 0)

    distinct, count = len(np.unique(group[labelled])), labelled.sum()
    coarse = distinct < 50 or (distinct < count / 2 and (conflicting > 0).sum() > count / 20)
    collapsed = not coarse and views.dense is not None
    if not collapsed:
        first = pair = np.arange(len(codes))
    order = np.argsort(np.random.default_rng(0).random(len(first)) + ~labelled[first])
    stand_in = np.argsort(order)[pair]
    conflicting *= views.dense is not None  # equal probabilities are not equal rows
    return Copies(first[order], stand_in, agreeing, conflicting.astype(np.intp), collapsed)

"""Rows with identical inputs."""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import hash_rows
from labelsift.common.families import MOST_CONFLICTS, MOST_COUNTED, row_weights
from labelsift.common.parallel import blocks
from labelsift.common.views import Views

_MOST_GRID_COLUMNS = 40
_TOO_FEW_INPUTS, _FEW_INPUTS = 16, 50
_OUTSIZED = 10


class Copies(NamedTuple):
    kept: np.ndarray
    """The rows that the models see, shuffled, with the labelled ones first."""
    stand_in: np.ndarray
    """For each row, the position in `kept` of itself or of the copy that stands for it."""
    agreeing: np.ndarray
    """For each row, how many others have its inputs and its label."""
    opposing: np.ndarray
    """For each labelled row, how many have its inputs and another label."""
    distinct: int
    """The number of different inputs among the labelled rows."""
    collapsed: bool
    """Whether equal rows count as copies, rather than as separate cases that look alike."""

    @property
    def conflict(self) -> np.ndarray:
        return self.opposing > 0

    @property
    def contested(self) -> np.ndarray:
        """A mask of the rows whose inputs come many times with their label, and many without."""
        return np.minimum(self.agreeing, self.opposing) >= MOST_COUNTED


def view_keys(views: Views) -> np.ndarray:
    """A number for each row, which its copies share."""
    if views.dense is None:  # equal probabilities from a user's model do not make equal rows
        assert views.probs is not None
        return np.arange(len(views.probs))
    keys = np.concatenate([hash_rows(views.dense[b]) for b in blocks(len(views.dense), 50_000)])
    if views.sparse is not None:  # texts may differ past the part that the encoder reads
        probe = np.random.default_rng(0).random((views.sparse.shape[1], 2), np.float32)
        keys += hash_rows(views.sparse @ probe)
    if views.table is not None and views.blank is not None:  # empty rows are separate cases
        # Hashed, since samples are taken in the order of the keys.
        keys[views.blank] = hash_rows(np.flatnonzero(views.blank)[:, None])
    return keys


def find_copies(
    keys: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray | None = None,
    table: np.ndarray | None = None,
) -> Copies:
    """Keep one row of each input and label, so that a row's copies cannot vouch for it.

    Where inputs are so coarse that equal rows are separate cases, all are kept. Equal rows of
    different `groups` are separate cases too: one row could not stand outside all of them.
    """
    labelled, everyone = codes >= 0, np.arange(len(codes))
    inputs = np.unique(keys, False, True)[1]
    _, first, pair, sizes = np.unique(inputs * (codes.max() + 2) + codes + 1, True, True, True)
    agreeing = (sizes[pair] - 1).astype(np.int32)
    opposing = (labelled * (np.bincount(inputs, labelled)[inputs] - sizes[pair])).astype(np.int32)
    if groups is not None:
        _, first, pair = np.unique(pair * (int(groups.max()) + 1) + groups, True, True)

    distinct, count = int(np.count_nonzero(np.bincount(inputs[labelled]))), labelled.sum()
    # In a table, common rows with mixed labels are rather a sign of coarse columns, unless they
    # are far commoner than the rest.
    equals = agreeing + opposing + 1
    usual = table is not None and equals <= _OUTSIZED * np.median(equals[labelled])
    weights = labelled * np.where(usual, 1, row_weights(equals))
    conflicting = weights[opposing > 0].sum() > MOST_CONFLICTS * weights.sum()
    coarse = distinct < count / 2 and (distinct < _TOO_FEW_INPUTS or conflicting)
    if table is not None and conflicting and distinct < 0.75 * count:
        coarse = coarse or _fills_a_grid(table[np.unique(inputs, return_index=True)[1]])
    # With fewer repeats, two alike would pass for proof.
    if table is not None and distinct < count / (2 if distinct < _FEW_INPUTS else 5):
        coarse = coarse or _equal_by_chance(table[labelled], distinct)
    if coarse:
        first = pair = everyone
    order = np.argsort(np.random.default_rng(0).random(len(first)) + ~labelled[first])
    return Copies(first[order], np.argsort(order)[pair], agreeing, opposing, distinct, not coarse)


def _fills_a_grid(distinct: np.ndarray) -> bool:
    """Whether most of these rows differ from another in one cell only. Then so do some in none."""
    if distinct.shape[1] > _MOST_GRID_COLUMNS:
        return False
    near = np.zeros(len(distinct), bool)
    for column in range(distinct.shape[1]):
        _, others, sizes = np.unique(hash_rows(np.delete(distinct, column, 1)), False, True, True)
        near |= sizes[others] > 1
    return bool(near.mean() > 2 / 3)


def _equal_by_chance(table: np.ndarray, distinct: int) -> bool:
    """Whether shuffling each column leaves about as many equal rows. Pasted ones would part."""
    shuffled = np.random.default_rng(0).permuted(table, axis=0)
    own, by_chance = (len(np.unique(hash_rows(each))) for each in (table, shuffled))
    return own >= distinct and by_chance < 1.5 * own

"""Texts, images and vectors that are one item in several forms: retweeted, saved again, cropped."""

import numpy as np

from labelsift.common.arrays import squared_distances
from labelsift.common.views import Views
from labelsift.signals.neighbours import Neighbours, find_neighbours

_SAMPLE, _REACH = 128, 24
_LEAST_SHARE, _MOST_CONFLICTS = 0.03, 0.05
_LEAST_FAMILIES = 8
_GAP, _LOOSE_GAP, _LEVEL = 0.6, 0.85, 0.7


def with_near_copies(keys: np.ndarray, views: Views, codes: np.ndarray) -> np.ndarray:
    """`keys`, but equal for near copies too, where those seem to have inherited their labels.

    Near copies that often disagree were labelled afresh, and are the best evidence there is.
    """
    if (vectors := _embeddings(views)) is None or views.groups is not None:
        return keys
    _, first, distinct = np.unique(keys, return_index=True, return_inverse=True)
    labels, labelled = codes[first], codes[first] >= 0
    if len(first) <= 2 * _REACH or not _seem_inherited(vectors, first, labels):
        return keys
    neighbours = find_neighbours(vectors[first], len(first))
    # Where some are plainly copies, rotated or reworded ones may lie further from their original.
    for gap in (_LOOSE_GAP, _GAP):
        family = _families(neighbours, gap)
        pairs = np.unique(np.stack([family, labels])[:, labelled], axis=1)
        split = np.sum(np.bincount(pairs[0]) > 1)
        if split <= _MOST_CONFLICTS * np.sum(np.bincount(family[labelled]) > 1):
            # A class that is a few tight clusters, such as one person's portraits, needs all rows.
            scarce = np.bincount(pairs[1], minlength=codes.max() + 2) < _LEAST_FAMILIES
            return np.where(scarce[labels], len(first) + np.arange(len(first)), family)[distinct]
    return keys


def _embeddings(views: Views) -> np.ndarray | None:
    """Without the table's columns, which come first: a date or a channel makes no new item."""
    if views.table is None:
        return views.dense
    assert views.dense is not None and views.origin is not None
    return views.dense[:, np.sum(views.origin >= 0) :] if views.origin[-1] < 0 else None


def _seem_inherited(dense: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> bool:
    """A quick look at some of the rows, which spares most sets the search."""
    squares = squared_distances(dense[rows[:_SAMPLE]], dense)[:, rows]
    np.fill_diagonal(squares, np.inf)
    has_twin = _are_twins(np.sqrt(np.sort(np.partition(squares, _REACH)[:, :_REACH])))[:, 0]
    own, twins = labels[: len(squares)][has_twin], labels[squares[has_twin].argmin(axis=1)]
    conflicts = np.sum((own != twins) & (own >= 0) & (twins >= 0))
    return bool(has_twin.mean() >= _LEAST_SHARE and conflicts <= 2 * _MOST_CONFLICTS * len(own))


def _families(neighbours: Neighbours, gap: float) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, places = np.nonzero(_are_twins(neighbours.distances, gap))
    links = np.ones(len(rows), bool), (rows, neighbours.rows[rows, places])
    return connected_components(coo_array(links, (len(neighbours.rows),) * 2), False)[1]


def _are_twins(distances: np.ndarray, gap: float = _GAP) -> np.ndarray:
    """Of each row's neighbours, in order: those before a gap past which all are about as far."""
    near, beyond = distances[:, : _REACH // 2], distances[:, 1 : _REACH // 2 + 1]
    gaps = (near < gap * beyond) & (beyond > _LEVEL * distances[:, -1:])
    return np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]

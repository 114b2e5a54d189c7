"""Texts, images and vectors that are one item in several forms: retweeted, saved again, cropped."""

import numpy as np

from labelsift.common.arrays import squared_distances
from labelsift.common.views import Views
from labelsift.signals.neighbours import find_neighbours

_SAMPLE, _REACH = 128, 24
_LEAST_SHARE, _MOST_CONFLICTS = 0.03, 0.05
_LEAST_FAMILIES = 8
_GAP, _LEVEL = 0.6, 0.7


def with_near_copies(keys: np.ndarray, views: Views, codes: np.ndarray) -> np.ndarray:
    """`keys`, but equal for near copies too, where those seem to have inherited their labels.

    Near copies that often disagree were labelled afresh, and are the best evidence there is.
    """
    if views.dense is None or views.table is not None or views.groups is not None:
        return keys
    _, first, distinct = np.unique(keys, return_index=True, return_inverse=True)
    labels, labelled = codes[first], codes[first] >= 0
    if len(first) <= 2 * _REACH or not _seem_inherited(views.dense, first, labels):
        return keys
    family = _families(views.dense[first])
    pairs = np.unique(np.stack([family, labels])[:, labelled], axis=1)
    opinions = np.bincount(pairs[0])
    if np.sum(opinions > 1) > _MOST_CONFLICTS * np.sum(np.bincount(family[labelled]) > 1):
        return keys
    # A class that is a few tight clusters, such as one person's portraits, needs all its rows.
    scarce = np.bincount(pairs[1], minlength=codes.max() + 2) < _LEAST_FAMILIES
    return np.where(scarce[labels], len(first) + np.arange(len(first)), family)[distinct]


def _seem_inherited(dense: np.ndarray, rows: np.ndarray, labels: np.ndarray) -> bool:
    """A quick look at some of the rows, which spares most sets the search."""
    squares = squared_distances(dense[rows[:_SAMPLE]], dense)[:, rows]
    np.fill_diagonal(squares, np.inf)
    has_twin = _are_twins(np.sqrt(np.sort(np.partition(squares, _REACH)[:, :_REACH])))[:, 0]
    own, twins = labels[: len(squares)][has_twin], labels[squares[has_twin].argmin(axis=1)]
    conflicts = np.sum((own != twins) & (own >= 0) & (twins >= 0))
    return bool(has_twin.mean() >= _LEAST_SHARE and conflicts <= 2 * _MOST_CONFLICTS * len(own))


def _families(dense: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    neighbours = find_neighbours(dense, len(dense))
    rows, places = np.nonzero(_are_twins(neighbours.distances))
    links = np.ones(len(rows), bool), (rows, neighbours.rows[rows, places])
    return connected_components(coo_array(links, (len(dense),) * 2), directed=False)[1]


def _are_twins(distances: np.ndarray) -> np.ndarray:
    """Of each row's neighbours, in order: those before a gap past which all are about as far."""
    near, beyond = distances[:, : _REACH // 2], distances[:, 1 : _REACH // 2 + 1]
    gaps = (near < _GAP * beyond) & (beyond > _LEVEL * distances[:, -1:])
    return np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]

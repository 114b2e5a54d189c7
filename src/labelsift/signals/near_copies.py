"""Rows that are one item in several forms: retweeted, cropped, jittered, or measured again."""

from collections.abc import Iterator

import numpy as np

from labelsift.common.arrays import hash_rows, squared_distances
from labelsift.common.families import (
    MOST_CONFLICTS,
    dissolved,
    in_few_families,
    in_mixed_families,
    labelled_as_one,
    share_labels,
)
from labelsift.common.parallel import blocks, thread_map
from labelsift.common.views import Views
from labelsift.signals.neighbours import find_neighbours

_SAMPLE, _REACH, _NEXT = 128, 24, 3
_LARGEST_FAMILY, _LEAST_SHARE_IN_LARGE = 200, 0.25
_LEAST_SHARE, _LEAST_SHARE_IN_TABLES, _MOST = 0.03, 0.4, 0.5
_WORTH_THREADS = 10_000
_GAP, _LOOSE_GAP, _LEVEL = 0.6, 0.85, 0.7


def with_near_copies(keys: np.ndarray, views: Views, codes: np.ndarray) -> np.ndarray:
    """`keys` itself or, where near copies seem to have inherited their labels, keys that are equal
    for those too.

    Near copies that often disagree were labelled afresh, and are the best evidence there is.
    """
    if views.dense is None or views.groups is not None:
        return keys
    _, first, distinct = np.unique(keys, return_index=True, return_inverse=True)
    if len(first) <= 2 * _REACH:
        return keys
    labels = codes[first]
    for family in _candidates(views, first, labels):
        if share_labels(family, labels):
            # A class that is a few tight clusters, such as one person's portraits, needs all rows.
            alone = in_few_families(family, labels) | in_mixed_families(family, labels)
            return keys if alone.all() else dissolved(family, alone)[distinct]
    return keys


def _candidates(views: Views, rows: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Ways to number the rows' families. A quick look at a few spares most sets the search."""
    assert views.dense is not None
    vectors, least, links = views.dense, _LEAST_SHARE, []
    if views.table is not None and views.origin is not None:
        if views.origin[-1] < 0:  # a date or a channel makes no new item of a text
            vectors = views.embedding
            links += _equal(vectors[rows])
        else:
            least = _LEAST_SHARE_IN_TABLES
    some = rows[:_SAMPLE]
    nearest, around = _look_around(vectors, rows)
    distances = around[:, :_REACH]
    own, other = labels[: len(some)], labels[nearest]
    conflict = (own != other) & (own >= 0) & (other >= 0)

    def mostly_agree(close: np.ndarray, share: float) -> bool:
        return bool(close.mean() >= share and conflict[close].mean() <= 2 * MOST_CONFLICTS)

    if mostly_agree(np.abs(rows[nearest] - some) <= _NEXT, _LEAST_SHARE_IN_TABLES):
        order = np.argsort(rows)
        places = np.flatnonzero(_continues(vectors[rows[order]], labels[order]))
        links.append(np.stack([order[places], order[places + 1]]))
    in_large, radius = _large_families(around)
    large = least == _LEAST_SHARE and mostly_agree(in_large, _LEAST_SHARE_IN_LARGE)
    if large or mostly_agree(_are_twins(distances, _GAP)[:, 0], least):
        neighbours = find_neighbours(vectors[rows], len(rows))

        def families(twins: np.ndarray) -> np.ndarray:
            own, places = np.nonzero(twins)
            return _connected([*links, np.stack([own, neighbours.rows[own, places]])], len(rows))

        plain = families(twins := _are_twins(neighbours.distances, _GAP))
        if large and labelled_as_one(wide := families(neighbours.distances < radius), labels):
            yield wide
        # In a set that is made of copies, rotated or reworded ones may lie further off.
        if mostly_agree(_are_twins(distances, _LOOSE_GAP)[:, 0], _MOST) and share_labels(
            plain, labels
        ):
            alike = labels[neighbours.rows[:, : twins.shape[1]]] == labels[:, None]
            yield families(twins | (alike & _are_twins(neighbours.distances, _LOOSE_GAP)))
        yield plain
    if links:
        yield _connected(links, len(rows))


def _look_around(vectors: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For the first few rows: the nearest other one's place, and the distances to those around."""
    reach = min(_LARGEST_FAMILY, len(rows) - 1)

    def look(block: slice) -> tuple[np.ndarray, np.ndarray]:
        squares = squared_distances(vectors[rows[block]], vectors).take(rows, axis=1)
        np.fill_diagonal(squares[:, block], np.inf)
        nearest = squares.argmin(axis=1)
        squares.partition(reach)
        return nearest, np.sqrt(np.sort(squares[:, :reach]))

    size = _SAMPLE // 4 if len(rows) > _WORTH_THREADS else _SAMPLE
    nearest, distances = zip(*thread_map(look, blocks(min(len(rows), _SAMPLE), size)), strict=True)
    return np.concatenate(nearest), np.vstack(distances)


def _equal(vectors: np.ndarray) -> list[np.ndarray]:
    """Links from each row to the first with its embedding, unless few have one."""
    _, first, kind = np.unique(hash_rows(vectors), return_index=True, return_inverse=True)
    later = np.flatnonzero((first[kind] < np.arange(len(kind))) & vectors.any(axis=1))
    return [np.stack([later, first[kind[later]]])] * (len(later) >= _LEAST_SHARE * len(kind))


def _continues(vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each row but the first lies close to the one before, as sliding windows do.

    A new label starts a new stretch, unless it holds for one row only: that is a conflict.
    """
    steps = np.linalg.norm(np.diff(vectors, axis=0), axis=1)
    spread = vectors[:: 1 + len(vectors) // 1_000].var(axis=0).sum()
    changes = np.diff(labels) != 0
    alone = np.append(changes, False) & np.append(False, changes)
    return (steps < _GAP * np.sqrt(2 * spread)) & (~changes | alone[1:] | alone[:-1])


def _connected(links: list[np.ndarray], count: int) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.hstack(links)
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (count, count))
    return connected_components(graph, directed=False)[1]


def _large_families(distances: np.ndarray) -> tuple[np.ndarray, float]:
    """Which rows have a gap only past the reach of twins, as the frames of a clip do, and the
    distance within which rows are then of one family."""
    near, beyond = distances[:, _REACH // 2 : -1], distances[:, _REACH // 2 + 1 :]
    gaps = near < _GAP * beyond
    found, edges = gaps.any(axis=1), beyond[np.arange(len(gaps)), gaps.argmax(axis=1)]
    return found, _GAP * float(np.median(edges[found])) if found.any() else 0.0


def _are_twins(distances: np.ndarray, gap: float) -> np.ndarray:
    """Of each row's neighbours, in order: those before a gap past which all are about as far."""
    near, beyond = distances[:, : _REACH // 2], distances[:, 1 : _REACH // 2 + 1]
    gaps = (near < gap * beyond) & (beyond > _LEVEL * distances[:, -1:])
    return np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1]

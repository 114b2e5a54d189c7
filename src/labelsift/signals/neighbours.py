"""Each row's nearest labelled rows, and their votes."""

from typing import NamedTuple

import numpy as np

from labelsift.common.parallel import blocks, thread_map

_COUNT = 24
_EXACT_UP_TO = 8_000
_CELL = 200


class Neighbours(NamedTuple):
    rows: np.ndarray
    """(rows, k), nearest first. A row is never its own neighbour, nor is one of its group."""
    distances: np.ndarray

    def weights(self, reach: float) -> np.ndarray:
        """For the nearest few. They fall by e every `reach` places, and add up to 1."""
        weights = np.exp(-np.arange(self.rows.shape[1]) / reach).astype(np.float32)
        return weights[weights > 0.02] / weights[weights > 0.02].sum()

    def average(self, values: np.ndarray, reach: float) -> np.ndarray:
        """The neighbours' weighted mean of `values`."""
        total = np.zeros((len(self.rows), *values.shape[1:]), np.float32)
        for place, weight in enumerate(self.weights(reach)):
            total += weight * values.take(self.rows[:, place], axis=0)
        return total


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares = (-2 * rows) @ others.T
    squares += np.einsum("ij,ij->i", others, others)
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    return np.maximum(squares, 0, out=squares)


def find_neighbours(
    dense: np.ndarray, labelled: int, groups: np.ndarray | None = None
) -> Neighbours:
    """Exact for a few thousand rows. Past that, a row is compared with the cells around its own."""
    largest_group = 1 if groups is None else np.bincount(groups[:labelled]).max()
    count = min(_COUNT, labelled - largest_group)
    found = Neighbours(np.empty((len(dense), count), np.intp), np.empty((len(dense), count), "f4"))
    # With these two extra columns one product gives the squared distances.
    lengths = np.einsum("ij,ij->i", dense, dense)[:, None]
    targets = np.hstack([dense, lengths, np.ones_like(lengths)])[:labelled]
    targets[:, :-2] *= -2

    def search(job: tuple[np.ndarray, np.ndarray]) -> None:
        members, candidates = job
        pool = targets if len(candidates) == labelled else targets[candidates]
        for rows in (members[block] for block in blocks(len(members), 256)):
            ones = np.ones((len(rows), 1), np.float32)
            squares = np.hstack([dense[rows], ones, lengths[rows]]) @ pool.T
            place = np.minimum(np.searchsorted(candidates, rows), len(candidates) - 1)
            itself = candidates[place] == rows
            squares[itself, place[itself]] = np.inf
            if groups is not None:
                squares[groups[rows, None] == groups[candidates]] = np.inf
            nearest = _smallest(squares, count)
            found.rows[rows] = candidates[nearest]
            found.distances[rows] = np.sqrt(np.take_along_axis(squares, nearest, 1).clip(0))

    everyone = np.arange(len(dense))
    if labelled <= _EXACT_UP_TO:
        jobs = [(everyone[block], everyone[:labelled]) for block in blocks(len(dense), 1_024)]
    else:
        jobs = _cells(dense, labelled, groups)
    list(thread_map(search, jobs))
    return found


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` smallest values, in order."""
    columns = np.argpartition(values, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(values, columns, 1).argsort(axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)


def _cells(
    dense: np.ndarray, labelled: int, groups: np.ndarray | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Cluster the rows. For each cell: its members, and the labelled rows of the nearest cells."""
    centres = dense[: min(labelled // _CELL, 2_000)].copy()
    for rows in [dense[: 40 * len(centres)]] * 3 + [dense]:
        cell = _nearest_centres(rows, centres)
        members = np.split(np.argsort(cell, kind="stable"), np.bincount(cell).cumsum()[:-1])
        members = [inside for inside in members if len(inside)]
        centres = np.array([rows[inside].mean(axis=0) for inside in members])
    # Missing a tenth of the true neighbours costs the votes nothing measurable. In many
    # dimensions they scatter over more cells.
    wanted = 1_200 if dense.shape[1] < 200 else 3_000
    usable = [inside[inside < labelled][:wanted] for inside in members]
    sizes = np.array([len(inside) for inside in usable])
    jobs = []
    for inside, distances in zip(members, squared_distances(centres, centres), strict=True):
        order = distances.argsort()
        near = order[: 1 + np.searchsorted(sizes[order].cumsum(), wanted)]
        candidates = np.sort(np.concatenate([usable[c] for c in near]))
        if groups is not None and (crowd := _crowding_group(groups[candidates])) is not None:
            # Its rows look further afield, until they have enough rows of other groups.
            everyone = np.concatenate([members[c] for c in order])
            strangers = everyone[(everyone < labelled) & (groups[everyone] != crowd)]
            jobs.append((inside[groups[inside] == crowd], np.sort(strangers[:wanted])))
            inside = inside[groups[inside] != crowd]
        jobs.append((inside, candidates))
    return jobs


def _crowding_group(groups: np.ndarray) -> int | None:
    """The group that most of these rows belong to, if there is one."""
    names, sizes = np.unique(groups, return_counts=True)
    return names[sizes.argmax()] if 2 * sizes.max() > len(groups) else None


def _nearest_centres(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    def nearest(block: slice) -> np.ndarray:
        return squared_distances(rows[block], centres).argmin(axis=1)

    return np.concatenate(list(thread_map(nearest, blocks(len(rows), 2_048))))

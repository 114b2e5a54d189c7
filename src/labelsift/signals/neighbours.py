"""Each row's nearest labelled rows, and their votes."""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import squared_distances
from labelsift.common.parallel import blocks, thread_map
from labelsift.signals.cells import Cells, by_cell, make_cells, pools

_COUNT = 24
_EXACT_UP_TO = 8_000
_PROBED_FROM = 110_000
_PROBES = 16
_LARGEST_PROBE = 2_000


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


def find_neighbours(
    dense: np.ndarray, labelled: int, groups: np.ndarray | None = None
) -> Neighbours:
    """Exact for a few thousand rows. Past that, a row is compared with the cells around its own."""
    largest_group = 1 if groups is None else int(np.bincount(groups[:labelled]).max())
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

    if labelled <= _EXACT_UP_TO:
        everyone = np.arange(len(dense))
        jobs = [(everyone[block], everyone[:labelled]) for block in blocks(len(dense), 1_024)]
        list(thread_map(search, jobs))
        return found
    # In many dimensions a row's neighbours scatter over more cells.
    cells, wanted = make_cells(dense, labelled), 1_200 if dense.shape[1] < 200 else 3_000
    list(thread_map(search, pools(cells, labelled, wanted, groups)))
    if labelled >= _PROBED_FROM:  # among so many cells, those around its own miss too much
        _probe(found, dense, labelled, cells, groups)
    return found


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The columns of each row's `count` smallest values, in order."""
    # Floats sort as their bits do. With its column in the last few, each can be partitioned
    # without an array of places, which is three times as fast.
    spare = np.int32((1 << values.shape[1].bit_length()) - 1)
    packed = values.astype(np.float32, copy=False).view(np.int32) & ~spare
    packed |= np.arange(values.shape[1], dtype=np.int32)
    packed.partition(count - 1)
    columns = packed[:, :count] & spare
    order = np.take_along_axis(values, columns, 1).argsort(axis=1, kind="stable")
    return np.take_along_axis(columns, order, 1)


def _probe(
    found: Neighbours, dense: np.ndarray, labelled: int, cells: Cells, groups: np.ndarray | None
) -> None:
    """Improve `found` from the cells that are nearest to each row, rather than to its cell.

    Few of their rows beat the neighbours so far, and only those few are sorted.
    """
    usable = [inside[inside < labelled][:_LARGEST_PROBE] for inside in cells.members]
    probes, count = min(_PROBES, len(usable)), found.rows.shape[1]

    def improve(block: slice) -> None:
        rows, known, distances = dense[block], found.rows[block], found.distances[block]
        nearest = [
            np.argpartition(squared_distances(rows[b], cells.centres), probes - 1)[
                :, :probes
            ].ravel()
            for b in blocks(len(rows), 1_024)
        ]
        # Less the rounding error, or among equal rows every one would seem to be closer.
        bounds = np.square(distances[:, -1]) - 1e-5 * np.einsum("ij,ij->i", rows, rows)
        hits = [(np.arange(len(rows)).repeat(count), known.ravel(), distances.ravel())]
        for inside, places in zip(usable, by_cell(np.concatenate(nearest)), strict=False):
            asking = places[bounds[places // probes] > 0] // probes
            squares = squared_distances(rows[asking], dense[inside])
            if groups is not None:
                squares[groups[block][asking, None] == groups[inside]] = np.inf
            closer = np.flatnonzero(squares < bounds[asking, None])
            row, other = asking[closer // max(len(inside), 1)], inside[closer % max(len(inside), 1)]
            new = (other != row + block.start) & (known[row] != other[:, None]).all(axis=1)
            hits.append((row[new], other[new], np.sqrt(squares.take(closer[new]))))
        row, other, distance = map(np.concatenate, zip(*hits, strict=True))
        # The bits of a float that is not negative sort as it does.
        order = np.argsort(row << 32 | np.abs(distance).view(np.uint32))
        sizes = np.bincount(row)
        best = order[(sizes.cumsum() - sizes)[:, None] + np.arange(count)]
        known[:], distances[:] = other[best], distance[best]

    list(thread_map(improve, blocks(len(dense), 8_000)))

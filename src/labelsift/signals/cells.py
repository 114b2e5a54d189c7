"""Cluster rows into small cells, so that the search for neighbours can pass most of them by."""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import squared_distances
from labelsift.common.parallel import blocks, thread_map

_CELL = 200


class Cells(NamedTuple):
    members: list[np.ndarray]
    centres: np.ndarray


def make_cells(dense: np.ndarray, labelled: int) -> Cells:
    centres = dense[: min(labelled // _CELL, 2_000)].copy()
    for rows in [dense[: 40 * len(centres)]] * 3 + [dense]:
        members = [inside for inside in by_cell(_nearest_centres(rows, centres)) if len(inside)]
        centres = np.array([rows[inside].mean(axis=0) for inside in members])
    return Cells(members, centres)


def by_cell(cell: np.ndarray) -> list[np.ndarray]:
    """For each cell, the positions that name it."""
    return np.split(np.argsort(cell, kind="stable"), np.bincount(cell).cumsum()[:-1])


def pools(
    cells: Cells, labelled: int, wanted: int, groups: np.ndarray | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each cell: its members, and about `wanted` labelled rows of the nearest cells."""
    members, centres = cells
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
    halves = np.einsum("ij,ij->i", centres, centres) / 2

    def nearest(block: slice) -> np.ndarray:
        closeness = rows[block] @ centres.T
        closeness -= halves
        return closeness.argmax(axis=1)

    return np.concatenate(list(thread_map(nearest, blocks(len(rows), 2_048))))

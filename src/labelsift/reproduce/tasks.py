"""A public set with a cell's noisy labels, cut into training, validation and test rows."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsift import noise
from labelsift.common.errors import InputError
from labelsift.data.public import Part, PublicSet
from labelsift.deep.inputs import Images, Inputs, as_inputs
from labelsift.reproduce.cells import Cell

_SIMILAR = {
    "cifar10": noise.cifar10_map,
    "cifar100": noise.cifar100_blocks,
    "stl10": noise.stl10_map,
}
_MOST_HELD_OUT = 14_000


@dataclass(frozen=True)
class Task:
    inputs: Inputs
    labels: np.ndarray
    clean: np.ndarray | None
    """A mask of the right labels, where that is known. Only MeDe's source and the scores use it."""
    held_out: tuple[Inputs, np.ndarray] | None
    test: tuple[Inputs, np.ndarray]
    n_classes: int

    @classmethod
    def of(cls, data: PublicSet, cell: Cell, seed: int, held_share: float, side: int) -> Self:
        """`side` is for a set whose images are files."""

        def labelled(part: Part | None) -> tuple[Inputs, np.ndarray]:
            assert part is not None and part.labels is not None
            return _inputs(part.images, side), part.labels

        rng = np.random.default_rng([seed, zlib.crc32(f"{cell.data} {cell.noise}".encode())])
        labels, order = _noisy(data, cell, rng), rng.permutation(len(data.train))
        count = 0 if cell.clean_validation else min(round(len(order) * held_share), _MOST_HELD_OUT)
        held, rows = order[:count], np.sort(order[count:])
        held_out = (_inputs(data.train.images[held], side), labels[held]) if count else None
        return cls(
            _inputs(data.train.images[rows], side),
            labels[rows],
            None if data.train.labels is None else (labels == data.train.labels)[rows],
            labelled(data.validation) if cell.clean_validation else held_out,
            labelled(data.test),
            len(data.classes),
        )


def _inputs(images: np.ndarray, side: int) -> Inputs:
    return Images.from_files(images, side) if images.dtype == object else as_inputs(images)


def _noisy(data: PublicSet, cell: Cell, rng: np.random.Generator) -> np.ndarray:
    if cell.kind == "real":
        if cell.noise not in data.noisy:
            raise InputError(f"{data.source} has no CIFAR-N labels beside it. Add --download.")
        return data.noisy[cell.noise]
    if cell.kind == "a":
        matrix = _SIMILAR[cell.data](cell.rate)
    else:
        matrix = {"s": noise.symmetric, "p": noise.pair_flip}[cell.kind](
            len(data.classes), cell.rate
        )
    assert data.train.labels is not None
    return noise.corrupt(data.train.labels, matrix, rng).labels

"""Hash the inputs of each row, to recognise its copies, and the row itself in a later audit."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import numpy as np

from labelsift.common.parallel import blocks
from labelsift.data.dataset import Column
from labelsift.data.names import loose
from labelsift.data.pictures import picture_bytes


def row_keys(columns: Sequence[Column], rows: int) -> np.ndarray:
    """uint64, the same in every run, whatever the other rows and the order of rows and columns.

    With no columns, rows have only their position to tell them apart.
    """
    if not columns:
        return _mix(np.arange(1, rows + 1, dtype=np.uint64))
    keys = np.zeros(rows, np.uint64)
    for column in columns:
        keys += _mix(_cell_hashes(column) ^ np.uint64(_digest(loose(column.name).encode())))
    return keys


def _cell_hashes(column: Column) -> np.ndarray:
    values = column.values
    if column.kind in ("number", "date"):
        return _bits(values)
    if column.kind == "vector":
        return _dense_hashes(values) if isinstance(values, np.ndarray) else _sparse_hashes(values)
    if column.kind == "image":
        hashes = {cell: _digest(picture_bytes(cell) or _missing_name(cell)) for cell in set(values)}
    else:
        hashes = {cell: _digest((cell or "").encode(errors="replace")) for cell in set(values)}
    return np.fromiter(map(hashes.__getitem__, values), np.uint64, len(values))


def _missing_name(cell: Any) -> bytes:
    """Two images that are not there are no copies of each other."""
    return getattr(cell, "name", "").encode(errors="replace")


def _dense_hashes(matrix: np.ndarray) -> np.ndarray:
    weights, hashes = _weights(np.arange(matrix.shape[1])), np.empty(len(matrix), np.uint64)
    for block in blocks(len(matrix), 1 + 50_000 // max(matrix.shape[1], 1)):
        hashes[block] = (_mix(_bits(matrix[block])) * weights).sum(axis=1)
    return hashes


def _sparse_hashes(matrix: Any) -> np.ndarray:
    """Equal to those of the dense matrix, since a zero adds nothing."""
    terms = _mix(_bits(matrix.data)) * _weights(matrix.indices)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms, dtype=np.uint64)])
    return np.diff(totals[matrix.indptr])


def _weights(positions: np.ndarray) -> np.ndarray:
    return _mix(positions.astype(np.uint64) + np.uint64(1)) | np.uint64(1)


def _bits(numbers: np.ndarray) -> np.ndarray:
    numbers = np.add(numbers, 0.0, dtype=np.float64)  # -0.0 becomes 0.0
    numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns
    return numbers.view(np.uint64)


def _mix(bits: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _digest(content: bytes) -> int:
    return int.from_bytes(blake2b(content, digest_size=8).digest())

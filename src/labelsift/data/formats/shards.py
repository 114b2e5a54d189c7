"""A folder of Parquet files that are one table, as Hugging Face, Spark and Dask write them."""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from labelsift.common.errors import InputError
from labelsift.data import arrow, frames
from labelsift.data.edits import Edits, Written, relabelled
from labelsift.data.formats import parquet
from labelsift.data.limits import check_shape
from labelsift.data.names import column_names
from labelsift.data.partitions import is_split_name, splits_of_files
from labelsift.data.table import Request, Table
from labelsift.data.tree import walk

_INDEX = "_metadata"
_SHARD_NUMBER = re.compile(r"-[0-9]+-of-[0-9]+.*|[-_.]?(part)?[-_.]?[0-9]+$")


def read(path: Path, request: Request) -> Table:
    names = _names(path)
    sizes = [parquet.describe(path / name) for name in names]
    check_shape(sum(size.num_rows for size in sizes), sizes[0].num_columns, path.name)
    parts = {name: with_keys(parquet.load(path / name), name) for name in names}
    table = frames.from_parts(parts, path.name)
    table.splits = shard_splits(names, [size.num_rows for size in sizes])
    return table


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """A new folder, in which each row stays in its file. Files without a change are copied."""
    names = _names(path)
    if any(edits.column in _keys(name) for name in names):
        raise InputError(
            f"{path.name} is divided into folders by its label {edits.column!r}, so a row cannot "
            "change in its file. Load it as a table, and use labelsift.fix_table."
        )
    table = read(path, request)
    cells, rows = table.cells[edits.column], table.rows
    labels = relabelled(cells, edits, table.class_names.get(edits.column))
    del table, cells
    stays, changed = edits.kept(rows), ~edits.kept(rows)
    changed[list(edits.relabel)] = True

    # It says where each file's bytes lie, and would make a reader fail on a changed one.
    stale = _INDEX if changed.any() and (path / _INDEX).is_file() else None
    for name in walk(path):
        if name != stale and (path / name).is_file():
            (out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path / name, out / name)
    start = 0
    for name in names:
        stored = parquet.describe(path / name)
        own, start = slice(start, start + stored.num_rows), start + stored.num_rows
        if changed[own].any():
            data = _with_labels(parquet.load(path / name), edits.column, labels[own])
            parquet.save(arrow.filter_rows(data, stays[own]), stored, out / name)
    return Written([f"The copy has no {stale}, which would be out of date."] if stale else [])


def _names(folder: Path) -> list[str]:
    return [file.relative_to(folder).as_posix() for file in parquet.shard_files(folder)]


def shard_splits(names: list[str], rows: list[int]) -> np.ndarray | None:
    """Each row's split, where the names of the files give it."""
    splits = [_split_of(name) for name in names]
    return splits_of_files(splits, rows) if any(map(is_split_name, splits)) else None


def _split_of(name: str) -> str:
    """From train/0000.parquet or train-00000-of-00004.parquet."""
    *folders, stem = name.rpartition(".")[0].split("/")
    return next(filter(is_split_name, folders[::-1]), _SHARD_NUMBER.sub("", stem))


def _keys(name: str) -> dict[str, str | None]:
    """The columns that stand in the names of folders, as in year=2024/part-0.parquet."""
    pairs = [part.split("=", 1) for part in name.split("/")[:-1] if "=" in part]
    return {k: None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for k, v in pairs}


def with_keys(data: pa.Table, name: str) -> pa.Table:
    for key, value in _keys(name).items():
        if key not in data.schema.names:
            data = data.append_column(key, pa.repeat(arrow.from_texts([value])[0], len(data)))
    return data


def _with_labels(data: pa.Table, column: str, labels: pa.ChunkedArray) -> pa.Table:
    """A test split may have no column of labels yet, or an empty one that has no type."""
    names = column_names(data.schema.names, "")
    if column not in names:
        return data if labels.null_count == len(labels) else data.append_column(column, labels)
    field = data.field(position := names.index(column))
    field = field.with_type(labels.type) if pa.types.is_null(field.type) else field
    return data.set_column(position, field, labels.cast(field.type))

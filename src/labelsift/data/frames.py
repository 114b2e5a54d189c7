"""Data that are handed over in memory: data frames, matrices and lists."""

import json
import sys
from collections.abc import Mapping
from io import IOBase
from os import PathLike
from pathlib import PurePath
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.common.errors import InputError
from labelsift.data import arrow, hugging_face
from labelsift.data.dataset import Column
from labelsift.data.names import column_names, listing
from labelsift.data.table import Table

NAME = "The data"
LIST_COLUMN = "input"


def backend_of(data: Any) -> str:
    """The library that the user's table or series belongs to."""
    homes = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next((name for name in ("polars", "pyarrow") if name in homes), "pandas")


def is_path(data: Any) -> bool:
    return isinstance(data, str | PathLike)


def is_frame(data: Any) -> bool:
    return hasattr(type(data), "columns")


def is_sparse(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(data)


def pandas_index(data: Any) -> Any:
    return data.index if hasattr(data, "iloc") else None


def check_order(data: Any, values: Any, name: str) -> None:
    """Rows are paired by position, which a pandas user may not expect."""
    ours, theirs = pandas_index(data), pandas_index(values)
    if ours is None or theirs is None or ours.equals(theirs):
        return
    if ours.is_unique and len(ours) == len(theirs) and ours.isin(theirs).all():
        raise InputError(
            f"The data and {name} have the same index in different orders. Reorder it with "
            ".loc[data.index], or use .to_numpy() to pair them by position."
        )


def from_memory(data: Any) -> Table:
    if hugging_face.is_hugging_face(data):
        parts = hugging_face.split_tables(data)
        table = from_parts(parts, NAME)
        if len(parts) > 1:
            table.splits = np.repeat(arrow.objects(list(parts)), list(map(len, parts.values())))
        return table
    if isinstance(data, pa.Table | pa.RecordBatch):
        return from_arrow(data, NAME)
    if hasattr(data, "collect") and backend_of(data) == "polars":
        data = data.collect()
    if is_frame(data) and backend_of(data) == "polars":
        return from_arrow(data.to_arrow(), NAME)
    if is_frame(data) and hasattr(data, "iloc"):
        return _from_columns(list(data.items()))
    if isinstance(data, Mapping):
        return _from_columns(list(data.items()))
    if is_sparse(data):
        return _from_matrix(data.tocsr())
    return _from_array(data)


def from_arrow(data: pa.Table, name: str) -> Table:
    table = Table(name, data.num_rows)
    names = column_names(data.schema.names, name)
    table.cells.update(zip(names, data.columns, strict=True))
    described = _hugging_face_features(data.schema)
    for tidied, given in zip(names, data.schema.names, strict=True):
        feature = described.get(given)
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            table.class_names[tidied] = [str(name) for name in feature.get("names", [])]
    if len(table.class_names) == 1:
        table.label = next(iter(table.class_names))
    return table


def from_parts(parts: Mapping[str, pa.Table], name: str) -> Table:
    """Splits or shards, one below the other. Some may lack columns, as a test split its labels."""
    if not parts:
        raise InputError(f"{name} has no splits.")
    widest = max(parts, key=lambda part: parts[part].num_columns)
    class_names = from_arrow(parts[widest], name).class_names
    for part, data in parts.items():
        own = from_arrow(data, name).class_names
        if set(data.schema.names) - set(parts[widest].schema.names) or any(
            class_names.get(column) != names for column, names in own.items()
        ):
            raise InputError(
                f"{name}: {listing([widest, part])} have different columns or class names. "
                "Give only parts of one table."
            )
    try:
        joined = pa.concat_tables(parts.values(), promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name}: the parts differ in a column's type. {cause}") from error
    return from_arrow(joined.replace_schema_metadata(parts[widest].schema.metadata), name)


def _hugging_face_features(schema: pa.Schema) -> dict[str, Any]:
    try:
        return dict(json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"])
    except KeyError, ValueError, TypeError:
        return {}


def add_sequence(table: Table, name: str, values: Any) -> None:
    """Add a series, a one-dimensional array or a list."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        table.cells[name] = values
    elif backend_of(values) == "polars":
        table.cells[name] = values.to_arrow()
    elif isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf":
        table.cells[name] = arrow.from_numpy(values)
    elif hasattr(values, "detach"):
        add_sequence(table, name, as_array(values, name))
    elif hasattr(values, "iloc") and (cells := _from_series(values)) is not None:
        table.cells[name] = cells
    else:
        table.add_values(name, list(values))


def _from_series(series: Any) -> pa.Array | None:
    """None for what only pandas understands: mixed objects, periods, bins and sparse columns."""
    try:
        cells = None if series.dtype == object else pa.array(series)
    except pa.ArrowException, TypeError:
        return None
    return cells if cells is not None and arrow.is_simple(cells.type) else None


def _from_columns(columns: list[tuple[Any, Any]]) -> Table:
    if any(isinstance(values, str) or not hasattr(values, "__len__") for _, values in columns):
        raise InputError("A dict has a list of cells for each column. Put a single row in a list.")
    if len(lengths := {len(values) for _, values in columns}) != 1:
        raise InputError("The data need one or more columns, all of the same length.")
    table = Table(NAME, lengths.pop())
    names = column_names([str(name) for name, _ in columns], NAME)
    for name, (_, values) in zip(names, columns, strict=True):
        add_sequence(table, name, values)
    return table


def as_array(data: Any, name: str) -> np.ndarray:
    """Lists become object arrays, since NumPy would turn mixed values into text."""
    if not np.iterable(data) or isinstance(data, str | bytes | set | Mapping | IOBase):
        raise InputError(
            f"{name} cannot be of type {type(data).__name__}. Give a table or an array."
        )
    if hasattr(data, "detach"):
        data = data.detach().cpu()
    if hasattr(data, "filled") and data.dtype.kind in "biuf":  # a masked array
        data = data.astype(np.float64).filled(np.nan)
    if hasattr(data, "__array__"):
        return np.asarray(data)
    if hasattr(data, "__getitem__") and any(
        kind.__module__.startswith("torch.") for kind in type(data).__mro__
    ):
        raise InputError(f"{name} cannot be a torch data set. Give its table, array or folder.")
    rows = list(data)
    nested = all(isinstance(row, list | tuple | np.ndarray) for row in rows)
    if not rows or not nested or len(set(map(len, rows))) > 1:
        return arrow.objects(rows)
    return matrix if (matrix := np.array(rows)).dtype.kind in "biuf" else np.array(rows, object)


def _from_array(data: Any) -> Table:
    array = as_array(data, NAME)
    if array.dtype.names:
        return _from_columns([(name, array[name]) for name in array.dtype.names])
    if array.dtype.kind in "biuf" and len(array):
        return _from_matrix(array.reshape(len(array), -1))
    if array.ndim == 2:
        return _from_columns([(number, cells) for number, cells in enumerate(array.T)])
    if array.ndim != 1:
        raise InputError(f"The data have the shape {array.shape}. Give one row for each label.")
    if len(array) and all(isinstance(row, Mapping) and "bytes" not in row for row in array):
        names = dict.fromkeys(name for row in array for name in row)
        table = _from_columns([(name, [row.get(name) for row in array]) for name in names])
        table.keyed = True
        return table
    if any(isinstance(row, list | tuple | np.ndarray) for row in array):
        table = _from_columns([(LIST_COLUMN, array)])
        if not isinstance(table.cells[LIST_COLUMN], Column):
            raise InputError("The rows of the data differ in length. Give rows of one length.")
        return table
    if odd := [row for row in array if hasattr(row, "getpixel")]:
        raise InputError(f"The data hold {type(odd[0]).__name__} objects. Give the images' paths.")
    return _from_columns([(LIST_COLUMN, [str(v) if isinstance(v, PurePath) else v for v in array])])


def _from_matrix(matrix: Any) -> Table:
    if matrix.dtype not in (np.float32, np.float64):
        matrix = matrix.astype(np.float32 if matrix.dtype.itemsize <= 2 else np.float64)
    table = Table(NAME, matrix.shape[0])
    if matrix.shape[1]:
        table.cells[LIST_COLUMN] = Column(LIST_COLUMN, "vector", matrix)
    return table

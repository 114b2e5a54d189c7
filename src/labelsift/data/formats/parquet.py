"""Parquet, with the images and class names of Hugging Face data sets."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.edits import Edits, Written, edit_arrow
from labelsift.data.frames import from_arrow
from labelsift.data.limits import check_shape
from labelsift.data.table import Request, Table
from labelsift.data.tree import is_shard_name, walk


def read(path: Path, request: Request) -> Table:
    return from_arrow(load(path), path.name)


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    table = from_arrow(data := load(path), path.name)
    position = list(table.cells).index(edits.column)
    data = _with_index_column(data) if edits.drop else data
    save(
        edit_arrow(data, position, edits, table.class_names.get(edits.column)), describe(path), out
    )
    return Written()


def _with_index_column(data: pa.Table) -> pa.Table:
    """pandas stores an index such as 1000, 1001, … as its range alone, which a gap would spoil."""
    about = data.schema.pandas_metadata or {}
    match about.get("index_columns"):
        case [{"kind": "range", "name": name, "start": start, "stop": stop, "step": step}]:
            index = np.arange(start, stop, step)
        case _:
            return data
    if (name, start, step) == (None, 0, 1) or len(index) != len(data):
        return data
    field = "__index_level_0__" if name is None or name in data.column_names else str(name)
    about["index_columns"] = [field]
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    about["columns"].append({"name": name, "field_name": field} | types)
    metadata = data.schema.metadata | {b"pandas": json.dumps(about)}
    return data.append_column(field, arrow.from_numpy(index)).replace_schema_metadata(metadata)


def shard_files(folder: Path) -> list[Path]:
    """The Parquet files in and below a folder, in the order of their rows: part-2, then part-10.

    Names that start with a dot or an underscore are the writers' own records.
    """
    if (folder / "_delta_log").is_dir():
        raise InputError(
            f"{folder.name} is a Delta table, whose files also hold deleted rows. "
            "Export it as plain Parquet."
        )

    def in_order(name: str) -> list[str | int]:
        return [int(p) if at % 2 else p for at, p in enumerate(re.split(r"([0-9]+)", name))]

    names = [name for name in walk(folder) if is_shard_name(name)]
    return [folder / name for name in sorted(names, key=in_order)]


def describe(path: Path) -> pq.FileMetaData:
    with opened(path) as file:
        return file.metadata


def load(path: Path) -> pa.Table:
    with opened(path) as file:
        check_shape(file.metadata.num_rows, file.metadata.num_columns, path.name)
        data = file.read()
        if all(column.physical_type != "INT96" for column in file.schema):
            return data
    # Spark's time stamps. As nanoseconds, a year such as 9999 would overflow.
    with opened(path, coerce_int96_timestamp_unit="us") as file:
        coarse = file.read()
    return data if coarse.equals(data.cast(coarse.schema, safe=False)) else coarse


def save(data: pa.Table, stored: pq.FileMetaData, out: Path) -> None:
    """The schema, its metadata, the compression and the size of row groups stay as `stored`."""
    group = stored.row_group(0)
    columns = [group.column(number) for number in range(group.num_columns)]
    codec = columns[0].compression
    pq.write_table(
        data,
        out,
        row_group_size=group.num_rows or None,
        compression=codec if codec in ("SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4") else "NONE",
        use_deprecated_int96_timestamps=any(each.physical_type == "INT96" for each in columns),
        use_compliant_nested_type=not any(".list.item" in each.path_in_schema for each in columns),
    )


@contextmanager
def opened(path: Path, **options: str) -> Iterator[pq.ParquetFile]:
    try:
        # `pq.read_table` would import pandas, and reading ahead would hold the file twice.
        with pq.ParquetFile(path, pre_buffer=False, **options) as file:
            yield file
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path.name} cannot be read as Parquet: {cause}") from error

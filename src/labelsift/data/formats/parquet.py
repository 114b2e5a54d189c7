"""Parquet, with the images and class names of Hugging Face data sets."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from labelsift.common.errors import InputError
from labelsift.data.edits import Edits, Written, edit_arrow
from labelsift.data.frames import from_arrow
from labelsift.data.limits import check_shape
from labelsift.data.table import Request, Table
from labelsift.data.tree import is_shard_name, walk


def read(path: Path, request: Request) -> Table:
    return from_arrow(_load(path)[0], path.name)


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """The schema, its metadata, the compression and the size of row groups stay."""
    data, stored = _load(path)
    table = from_arrow(data, path.name)
    position = list(table.cells).index(edits.column)
    group = stored.row_group(0)
    columns = [group.column(number) for number in range(group.num_columns)]
    codec = columns[0].compression
    pq.write_table(
        edit_arrow(data, position, edits, table.class_names.get(edits.column)),
        out,
        row_group_size=group.num_rows or None,
        compression=codec if codec in ("SNAPPY", "GZIP", "BROTLI", "ZSTD", "LZ4") else "NONE",
        use_deprecated_int96_timestamps=any(each.physical_type == "INT96" for each in columns),
        use_compliant_nested_type=not any(".list.item" in each.path_in_schema for each in columns),
    )
    return Written()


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


def _load(path: Path) -> tuple[pa.Table, pq.FileMetaData]:
    try:
        with pq.ParquetFile(path) as file:  # `pq.read_table` would import pandas
            check_shape(file.metadata.num_rows, file.metadata.num_columns, path.name)
            return file.read(), file.metadata
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path.name} cannot be read as Parquet: {cause}") from error

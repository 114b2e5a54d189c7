"""Parquet, with the images and class names of Hugging Face data sets."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from labelsift.common.errors import InputError
from labelsift.data.frames import from_arrow
from labelsift.data.limits import check_shape
from labelsift.data.table import Request, Table


def read(path: Path, request: Request) -> Table:
    return from_arrow(_load(path)[0], path.name)


def _load(path: Path) -> tuple[pa.Table, pq.FileMetaData]:
    try:
        with pq.ParquetFile(path) as file:  # `pq.read_table` would import pandas
            check_shape(file.metadata.num_rows, file.metadata.num_columns, path.name)
            return file.read(), file.metadata
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path.name} cannot be read as Parquet: {cause}") from error

"""The `Dataset` and `DatasetDict` of Hugging Face's `datasets`, which is never imported here."""

import secrets
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.edits import Edits, relabelled
from labelsift.data.names import column_names

_JOINABLE_BYTES = 1 << 30


def is_hugging_face(data: Any) -> bool:
    kinds = {
        kind.__name__ for kind in type(data).__mro__ if kind.__module__.startswith("datasets.")
    }
    if kinds & {"IterableDataset", "IterableDatasetDict"}:
        raise InputError(
            "A streamed data set cannot be read. Load it without streaming=True, or give "
            "Dataset.from_list(list(stream.take(100_000)))."
        )
    return bool(kinds & {"Dataset", "DatasetDict"})


def split_tables(data: Any) -> dict[str, pa.Table]:
    """The rows of each split, with images still encoded and the features in the metadata."""
    splits = data if isinstance(data, Mapping) else {"": data}
    return {str(name): _rows(split) for name, split in splits.items()}


def fixed_dataset(data: Any, edits: Edits, labels: Any, class_names: list[str] | None) -> Any:
    """Of the same type, features and format. `labels` are the cells of all the splits."""
    labels, stays = relabelled(labels, edits, class_names), edits.kept(len(labels))
    fixed, start, kind = {}, 0, type(data)
    for name, split in (data if isinstance(data, Mapping) else {"": data}).items():
        own, start = slice(start, start + len(split)), start + len(split)
        rows = _rows(split)
        if edits.column in (names := column_names(rows.schema.names, name)):
            field = rows.field(position := names.index(edits.column))
            rows = rows.set_column(position, field, labels[own].cast(field.type))
        elif labels[own].null_count < len(split):
            raise InputError(f"The split {name!r} has no column {edits.column!r}. Add it first.")
        rows = arrow.filter_rows(rows, stays[own])
        # With the old fingerprint, `map` would answer from its cache with the old labels.
        fixed[name] = type(split)(rows, split.info, split.split, fingerprint=secrets.token_hex(8))
        form = split.format
        fixed[name].set_format(
            form["type"], form["columns"], form["output_all_columns"], **form["format_kwargs"]
        )
    return kind(fixed) if isinstance(data, Mapping) else fixed[""]


def _rows(split: Any) -> pa.Table:
    rows = split.data.table
    # `select`, `shuffle` and `filter` only list rows. The public ways to apply that list go row
    # by row, or write into the user's cache folder.
    if split._indices is not None:
        chosen = arrow.to_numpy(split._indices.column(0), np.int64)
        rows = pa.table([_take(cells, chosen) for cells in rows.columns], schema=rows.schema)
    return rows.replace_schema_metadata(split.features.arrow_schema.metadata)


def _take(cells: pa.ChunkedArray, rows: np.ndarray) -> pa.ChunkedArray:
    """Arrow's own `take` joins the chunks first, which fails past 2 GB of images or text."""
    if cells.nbytes < _JOINABLE_BYTES or not len(rows):
        return cells.take(arrow.from_numpy(rows))
    pieces = [cells.slice(row, 1).chunk(0) for row in rows.tolist()]
    return pa.chunked_array(pieces, cells.type)

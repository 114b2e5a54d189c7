"""Read new rows for a trained model, which knows the columns and their kinds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data import arrow, frames
from labelsift.data.columns import make_column
from labelsift.data.dataset import Column, DateOrder, Kind
from labelsift.data.formats import format_name
from labelsift.data.names import find_name, listing
from labelsift.data.pictures import is_picture_name
from labelsift.data.reading import as_path, read_table
from labelsift.data.table import Request, Table


def read_inputs(
    data: Any,
    schema: Sequence[tuple[str, Kind]],
    orders: Mapping[str, DateOrder] | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> list[Column]:
    """Just the columns of `schema`, of its kinds and in its order: new rows for a trained model.

    `orders` are the `date_orders` of the rows that it was trained on.
    """
    if (path := as_path(data)) and is_picture_name(path.name) and path.is_file():
        data = [path]
    table = read_table(data, Request([name for name, _ in schema], sheet, encoding))
    if not table.rows:
        raise InputError(f"{table.name} has no rows.")
    lone = len(table.cells) == 1 and frames.LIST_COLUMN in (*table.cells, schema[0][0])
    if table.files is not None or (
        lone and (schema[0][1] != "vector" or frames.LIST_COLUMN in table.cells)
    ):
        table = _name_bare_input(table, schema)
    elif [kind for _, kind in schema] == ["vector"] and schema[0][0] not in table.cells:
        table = _as_matrix(table, schema[0][0])
    names = [find_name(name, table.cells, table.name) for name, _ in schema]
    columns = []
    for found, (name, kind) in zip(names, schema, strict=True):
        table.date_orders[found] = (orders or {}).get(name)
        if column := make_column(table, found, kind):
            columns.append(replace(column, name=name))
    if doubtful := [column.name for column in columns if column.date_order == "either"]:
        raise InputError(
            f"{table.name}: the dates in {listing(doubtful)} could have the day or the month "
            "first, and the training rows were spelt another way. Write them as 2024-01-31."
        )
    return columns


def date_orders(columns: Iterable[Column]) -> dict[str, DateOrder]:
    """How these columns' dates were read, for new rows whose own dates leave it open."""
    return {
        column.name: "month first" if column.date_order == "month first" else "day first"
        for column in columns
        if column.date_order
    }


def input_files(data: Any) -> list[str] | None:
    """For a folder, the file of each row, relative to it. None for any other input."""
    from labelsift.data.formats.folder import row_files

    return row_files(path) if (path := as_path(data)) and format_name(path) == "folder" else None


def _name_bare_input(table: Table, schema: Sequence[tuple[str, Kind]]) -> Table:
    """A folder, list or matrix has no column names, so that its place must stand for them."""
    cells = next(iter(table.cells.values()))
    is_matrix = isinstance(cells, Column) and cells.kind == "vector"
    if is_matrix and all(kind == "number" for _, kind in schema):
        if cells.values.shape[1] != len(schema):
            raise InputError(
                f"The data have {cells.values.shape[1]} columns, but the model has {len(schema)}."
            )
        dense = cells.values.toarray() if frames.is_sparse(cells.values) else cells.values
        named = {name: arrow.from_numpy(dense[:, at]) for at, (name, _) in enumerate(schema)}
        return replace(table, cells=named)
    if len(schema) > 1:
        raise InputError(f"The model needs a table with {listing(name for name, _ in schema)}.")
    return replace(table, cells={schema[0][0]: cells})


def _as_matrix(table: Table, name: str) -> Table:
    """A table of numbers, for a model that was given a matrix."""
    if name != frames.LIST_COLUMN:
        return table
    columns = [make_column(table, each, "number") for each in table.cells]
    matrix = np.stack([column.values for column in columns if column], axis=1)
    return replace(table, cells={name: Column(name, "vector", matrix)})

"""Read new rows for a trained model, which knows the columns and their kinds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data import arrow, frames
from labelsift.data.columns import as_matrix, guess_note, judged_column, make_column
from labelsift.data.dataset import CLOCK_UNITS, Column, Kind, Style
from labelsift.data.formats import format_name
from labelsift.data.names import find_name, listing, loose, outer_names
from labelsift.data.nested import unnest_to
from labelsift.data.pictures import is_picture_name
from labelsift.data.reading import as_path, read_table
from labelsift.data.spelling import contradicts
from labelsift.data.table import Request, Table
from labelsift.data.units import Span, converted

_OFTEN, _LEAST_CHANCE = 0.05, 1e-4


def read_inputs(
    data: Any,
    schema: Sequence[tuple[str, Kind]],
    styles: Mapping[str, Style] | None = None,
    spans: Mapping[str, Span] | None = None,
    gaps: Mapping[str, float] | None = None,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    on_note: Callable[[str], object] | None = None,
) -> list[Column]:
    """Just the columns of `schema`, of its kinds and in its order: new rows for a trained model.

    `styles`, `spans` and `gaps` are those of the rows that it was trained on. `on_note` is called
    with each sentence about the reading that the user should see.
    """
    if (path := as_path(data)) and is_picture_name(path.name) and path.is_file():
        data = [path]
    names = [name for name, _ in schema]
    table = read_table(data, Request(names, sheet, encoding, new_rows=True))
    if not table.rows:
        raise InputError(f"{table.name} has no rows.")
    unnest_to(table, names)
    _add_absent_keys(table, gaps or {})
    lone = len(table.cells) == 1 and frames.LIST_COLUMN in (*table.cells, schema[0][0])
    if table.files is not None or (
        lone and (schema[0][1] != "vector" or frames.LIST_COLUMN in table.cells)
    ):
        table = _name_bare_input(table, schema)
    elif list(schema) == [("image", "image")] and "image" not in map(loose, table.cells):
        table = _name_only_images(table)
    elif list(schema) == [(name := frames.LIST_COLUMN, "vector")] and name not in table.cells:
        table = replace(table, cells={name: Column(name, "vector", as_matrix(table))})
    columns = _in_styles(table, schema, styles or {})
    guessed = [column for column in columns if column.guessed]
    if dates := [column.name for column in guessed if column.kind == "date"]:
        raise InputError(
            f"{table.name}: the dates in {listing(dates)} could have the day or the month "
            "first, and the training rows were spelt another way. Write them as 2024-01-31."
        )
    notes = [*table.notes, *map(guess_note, guessed)]
    for place, (name, _) in enumerate(schema):
        column, note = converted(columns[place], (spans or {}).get(name))
        columns[place] = replace(column, name=name)
        notes += [note] if note else []
    if on_note:
        for note in dict.fromkeys(notes):
            on_note(note)
    return columns


def column_styles(columns: Iterable[Column]) -> dict[str, Style]:
    """How these columns' dates and numbers were read, for new rows that leave it open."""
    return {column.name: column.style for column in columns if column.style}


def gap_shares(columns: Iterable[Column]) -> dict[str, float]:
    """For the columns that have empty cells, their share."""
    shares = {
        column.name: np.mean(
            np.equal(cells, None) if (cells := column.values).dtype == object else np.isnan(cells)
        )
        for column in columns
        if column.kind not in ("image", "vector")
    }
    return {name: float(share) for name, share in shares.items() if share}


def _add_absent_keys(table: Table, gaps: Mapping[str, float]) -> None:
    """As empty columns, if so few objects might all lack them by chance."""
    present = set(map(loose, table.cells))
    for name, share in gaps.items():
        keyed = table.keyed or not present.isdisjoint(map(loose, outer_names(name)))
        likely = share >= _OFTEN and share**table.rows > _LEAST_CHANCE
        if keyed and likely and loose(name) not in present:
            table.add_values(name, [None] * table.rows)


def _in_styles(
    table: Table, schema: Sequence[tuple[str, Kind]], styles: Mapping[str, Style]
) -> list[Column]:
    """The styles settle doubts, unless some column proves that this table is spelt otherwise."""
    found = {name: find_name(name, table.cells, table.name) for name, _ in schema}
    columns = {n: make_column(table, found[n], kind, styles.get(n)) for n, kind in schema}
    respelt = {
        column.kind
        for name, column in columns.items()
        if not column.guessed
        and column.unit not in CLOCK_UNITS  # a clock has only the style of its file
        and contradicts(column.style, styles.get(name))
    }
    return [make_column(table, found[n], k) if k in respelt else columns[n] for n, k in schema]


def input_files(data: Any) -> list[str] | None:
    """For a folder, the file of each row, relative to it. None for any other input."""
    from labelsift.data.formats.folder import row_files

    return row_files(path) if (path := as_path(data)) and format_name(path) == "folder" else None


def _name_only_images(table: Table) -> Table:
    """For a model that learnt from a folder, whose user never named the column."""
    found = (judged_column(replace(table, notes=[]), name) for name in list(table.cells))
    images = [column for column in found if column and column.kind == "image"]
    return replace(table, cells={"image": images[0]}) if len(images) == 1 else table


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

"""Read new rows for a trained model, which knows the columns and their kinds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from labelsift.common.errors import InputError
from labelsift.data import arrow, frames
from labelsift.data.columns import as_matrix, guess_note, judged_column, make_column
from labelsift.data.dataset import CLOCK_UNITS, Column, Kind, Style
from labelsift.data.formats import format_name
from labelsift.data.names import find_name, listing, loose, outer_names
from labelsift.data.nested import unnest_to
from labelsift.data.pictures import is_picture_name
from labelsift.data.reading import as_path, read_table
from labelsift.data.schema import Schema, vector_widths
from labelsift.data.spelling import contradicts
from labelsift.data.table import Request, Table
from labelsift.data.units import converted

_OFTEN, _LEAST_CHANCE = 0.05, 1e-4


def read_inputs(
    data: Any,
    schema: Schema,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    on_note: Callable[[str], object] | None = None,
) -> list[Column]:
    """Just the columns of `schema`, of its kinds and in its order: new rows for a trained model.

    `on_note` is called with each sentence about the reading that the user should see.
    """
    if (path := as_path(data)) and is_picture_name(path.name) and path.is_file():
        data = [path]
    names = list(schema.kinds)
    table = read_table(data, Request(names, sheet, encoding, new_rows=True))
    if not table.rows:
        raise InputError(f"{table.name} has no rows.")
    unnest_to(table, names)
    _add_absent_keys(table, schema.gaps)
    table = _named(table, schema.kinds)
    columns = _in_styles(table, schema.kinds, schema.styles)
    guessed = [column for column in columns if column.guessed]
    if dates := [column.name for column in guessed if column.kind == "date"]:
        raise InputError(
            f"{table.name}: the dates in {listing(dates)} could have the day or the month "
            "first, and the training rows were spelt another way. Write them as 2024-01-31."
        )
    notes = [*table.notes, *map(guess_note, guessed)]
    for place, name in enumerate(names):
        column, note = converted(columns[place], schema.spans.get(name))
        columns[place] = replace(column, name=name)
        notes += [note] if note else []
    if on_note:
        for note in dict.fromkeys(notes):
            on_note(note)
    for name, width in vector_widths(columns).items():
        if width != (needed := schema.widths.get(name, width)):
            raise InputError(
                f"The model needs {needed:,} numbers a row in {name!r}, "
                f"but the data have {width:,}."
            )
    return columns


def _add_absent_keys(table: Table, gaps: Mapping[str, float]) -> None:
    """As empty columns, if so few objects might all lack them by chance."""
    present = set(map(loose, table.cells))
    for name, share in gaps.items():
        keyed = table.keyed or not present.isdisjoint(map(loose, outer_names(name)))
        likely = share >= _OFTEN and share**table.rows > _LEAST_CHANCE
        if keyed and likely and loose(name) not in present:
            table.add_values(name, [None] * table.rows)


def _in_styles(table: Table, kinds: dict[str, Kind], styles: Mapping[str, Style]) -> list[Column]:
    """The styles settle doubts, unless some column proves that this table is spelt otherwise."""
    found = {name: find_name(name, table.cells, table.name) for name in kinds}
    columns = {n: make_column(table, found[n], kind, styles.get(n)) for n, kind in kinds.items()}
    respelt = {
        column.kind
        for name, column in columns.items()
        if not column.guessed
        and column.unit not in CLOCK_UNITS  # a clock has only the style of its file
        and contradicts(column.style, styles.get(name))
    }
    return [
        make_column(table, found[n], k) if k in respelt else columns[n] for n, k in kinds.items()
    ]


def input_files(data: Any) -> list[str] | None:
    """For a folder, the file of each row, relative to it. None for any other input."""
    from labelsift.data.formats.folder import row_files

    return row_files(path) if (path := as_path(data)) and format_name(path) == "folder" else None


def _named(table: Table, kinds: dict[str, Kind]) -> Table:
    """With the model's names, where the new rows or the training rows had none."""
    first, bare = next(iter(kinds)), frames.LIST_COLUMN
    learnt_from_a_list = first == bare and kinds[first] != "vector"
    lone = len(table.cells) == 1 and (bare in table.cells or learnt_from_a_list)
    if table.files is not None or lone:
        return _name_bare_input(table, kinds)
    if kinds == {"image": "image"} and "image" not in map(loose, table.cells):
        return _name_only_images(table)
    if kinds == {bare: "vector"} and bare not in table.cells:
        return replace(table, cells={bare: Column(bare, "vector", as_matrix(table))})
    return table


def _name_only_images(table: Table) -> Table:
    """For a model that learnt from a folder, whose user never named the column."""
    found = (judged_column(replace(table, notes=[]), name) for name in list(table.cells))
    images = [column for column in found if column and column.kind == "image"]
    return replace(table, cells={"image": images[0]}) if len(images) == 1 else table


def _name_bare_input(table: Table, kinds: dict[str, Kind]) -> Table:
    """A folder, list or matrix has no column names, so that its place must stand for them."""
    cells = next(iter(table.cells.values()))
    is_matrix = isinstance(cells, Column) and cells.kind == "vector"
    if is_matrix and all(kind == "number" for kind in kinds.values()):
        if cells.values.shape[1] != len(kinds):
            raise InputError(
                f"The data have {cells.values.shape[1]} columns, but the model has {len(kinds)}."
            )
        dense = cells.values.toarray() if frames.is_sparse(cells.values) else cells.values
        named = {name: arrow.from_numpy(dense[:, at]) for at, name in enumerate(kinds)}
        return replace(table, cells=named)
    if len(kinds) > 1:
        raise InputError(f"The model needs a table with {listing(kinds)}.")
    return replace(table, cells=dict.fromkeys(kinds, cells))

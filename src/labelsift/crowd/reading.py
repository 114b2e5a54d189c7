"""Read the votes, and the inputs of the items that they are on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from labelsift.common.errors import InputError
from labelsift.crowd.votes import (
    Votes,
    find_columns,
    idle_abstentions,
    ids,
    votes_in_columns,
    votes_in_rows,
    with_items,
)
from labelsift.data import Column, arrow, frames
from labelsift.data.choosing import Names, is_kept
from labelsift.data.columns import judged_column
from labelsift.data.formats.label_studio import BY_MAJORITY
from labelsift.data.names import find_name, listing, loose
from labelsift.data.reading import read_table
from labelsift.data.row_order import plain_columns, reordered_column
from labelsift.data.table import Request, Table


@dataclass(frozen=True)
class Layout:
    """With a `label` there is a row for each vote, and one column that names the annotator."""

    annotators: Sequence[str]
    item: str | None = None
    label: str | None = None
    abstain: Sequence[str] = ()
    keep: Names = ()
    """A column of votes among these insists that its numbers are classes."""


def read_votes(data: Any, layout: Layout, request: Request) -> tuple[Votes, Table]:
    """The votes, and the table's other columns with a row for each item."""
    named = [*layout.annotators, layout.item, layout.label]
    table = read_table(data, replace(request, wanted=[str(n) for n in named if n is not None]))
    names = find_columns(table, layout.annotators)
    item, label = (
        None if name is None else find_name(name, table.cells, table.name)
        for name in (layout.item, layout.label)
    )
    with_votes = [label] if label else names
    as_classes = any(is_kept(name, layout.keep) for name in with_votes)
    idle = idle_abstentions(table, with_votes, layout.abstain)
    if label is None:
        if len(names) < 2:
            raise InputError(
                "Name each annotator's column with --annotator. For a table with a row for each "
                "vote, give --item, --annotator and --label."
            )
        votes = votes_in_columns(table, names, layout.abstain, as_classes)
        if item is not None:
            votes = replace(votes, items=_unique_ids(table, item))
    elif item is None or len(names) != 1:
        raise InputError(
            "With --label the table has a row for each vote, so give --item and one --annotator."
        )
    else:
        votes = votes_in_rows(table, item, names[0], label, layout.abstain, as_classes)
        table = _by_item(table, ids(table, item)[0])
    notes = [*votes.notes, *idle]
    item = None if item and _is_an_input(table, item) else item
    return replace(votes, notes=notes), _without(table, [*names, item, label])


def join_inputs(
    votes: Votes, beside: Table, inputs: Any, item: str | None, request: Request
) -> tuple[Votes, Table]:
    """The table of `inputs`, and the votes as on its rows. `beside` has their other columns."""
    has_names = frames.is_path(inputs) or frames.is_frame(inputs)
    by_position = item is None or loose(str(item)) == "row"
    table = _read_inputs(inputs, replace(request, wanted=[] if by_position else [str(item)]))
    key = next((name for name in table.cells if loose(name) == loose(str(item))), None)
    if item is None:
        if table.rows != len(votes.items):
            raise InputError(
                f"The votes have {len(votes.items):,} rows, but the inputs have {table.rows:,}. "
                "Join them by a column with --item."
            )
        if telling := reordered_column(table, plain_columns(table), beside):
            raise InputError(
                f"The inputs have their rows in another order than the votes, as {telling!r} "
                "shows. Join them by their ids with --item."
            )
        items: Sequence[Any] = votes.items
    elif key is not None:
        items = _unique_ids(table, key)
    elif by_position or not has_names:
        items = _ids_by_place(inputs, table.rows, str(item), votes.items)
    elif table.files is not None:
        items = table.files
    else:
        raise InputError(
            f"The inputs have no column {item!r} to join the votes by. Add it, or, if the items "
            "are positions from 0, name the votes' column 'row'."
        )
    folder_names = "label" if table.files is not None else None
    return with_items(votes, items, "the inputs"), _without(table, [key, folder_names])


def _ids_by_place(inputs: Any, rows: int, item: str, named: Sequence[Any]) -> Sequence[Any]:
    """Positions, unless a pandas index has the name of the items or may be meant."""
    index = frames.pandas_index(inputs)
    if index is None or not index.is_unique or (own := index.tolist()) == list(range(rows)):
        return range(rows)
    if loose(str(index.name)) == loose(item):
        return own
    if set(map(str, named)) <= set(map(str, own)):
        raise InputError(
            f"The votes' {item!r} could be positions in the inputs, or labels of their index. Give "
            f"inputs.reset_index(names={item!r}) for the labels, or drop=True for positions."
        )
    return range(rows)


def _read_inputs(inputs: Any, request: Request) -> Table:
    """Advice on reading them names their own options."""
    own = partial(re.sub, r"--(sheet|encoding)\b", r"--inputs-\1")
    try:
        table = read_table(inputs, request)
    except InputError as error:
        raise InputError(own(str(error))) from error
    return replace(table, notes=list(map(own, table.notes)))


def _is_an_input(table: Table, item: str) -> bool:
    """Items may be named by their texts, or by the paths of their images."""
    column = judged_column(replace(table, notes=[]), item)
    return column is not None and column.kind in ("text", "image")


def _unique_ids(table: Table, name: str) -> list[Any]:
    places, items = ids(table, name)
    if (places < 0).any():
        raise InputError(f"{table.name}: row {places.argmin()} has no {name!r}. Fill it in.")
    if len(items) < table.rows:
        twice = [items[place] for place in np.flatnonzero(np.bincount(places) > 1)[:2]]
        raise InputError(
            f"{table.name}: {name!r} must name each row once, but repeats {listing(twice)}."
        )
    return items


def _by_item(table: Table, item: np.ndarray) -> Table:
    """Each item's first row, without the columns that describe a vote, such as its time."""
    rows = np.flatnonzero(item >= 0)
    first = rows[np.unique(item[rows], return_index=True)[1]]
    cells, left_out = {}, dict(table.left_out)
    for name, column in table.cells.items():
        if isinstance(column, Column):
            cells[name] = replace(column, values=column.values[first])
            continue
        if arrow.is_text(column.type):
            column = column.cast(arrow.TEXT)
        cells[name] = column.take(arrow.from_numpy(first))
        if arrow.is_simple(column.type):
            values = arrow.factorize(column)[0]
            if (values[rows] != values[first][item[rows]]).any():
                left_out[name] = "it differs between the votes on one item"
    splits = None if table.splits is None else table.splits[first]
    return replace(
        table, rows=len(first), cells=cells, originals={}, left_out=left_out, splits=splits
    )


def _without(table: Table, names: Sequence[str | None]) -> Table:
    cells = {name: each for name, each in table.cells.items() if name not in names}
    left_out = table.left_out | ({table.label: "it holds labels"} if table.label else {})
    notes = [note for note in table.notes if BY_MAJORITY not in note]  # not so here
    return replace(table, cells=cells, left_out=left_out, notes=notes)

"""Read several annotators' labels: a column for each annotator, or a row for each vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.common.arrays import distinct_pairs
from labelsift.common.errors import InputError
from labelsift.crowd.odd_annotators import odd_annotators
from labelsift.data import arrow
from labelsift.data.dataset import Column, Labels
from labelsift.data.labels import MAY_MEAN_NO_LABEL, class_key, labels_from_column, merge_notes
from labelsift.data.names import find_name, id_key, listing, matching
from labelsift.data.table import Table

_MAY_MEAN_NO_VOTE = MAY_MEAN_NO_LABEL | {"none", "-", "-1"}


@dataclass(frozen=True)
class Votes:
    """The arrays have an entry for each vote. An annotator has at most one on an item."""

    item: np.ndarray
    """A position in `items`."""
    annotator: np.ndarray
    """A position in `annotators`."""
    labels: Labels
    items: Sequence[Any]
    """Each item's id as given, or its row. Some may have no vote."""
    annotators: Sequence[Any]
    notes: Sequence[str] = ()

    @property
    def code(self) -> np.ndarray:
        return self.labels.codes


def votes_in_columns(
    table: Table, names: Sequence[str], abstain: Sequence[Any] = (), as_classes: bool = False
) -> Votes:
    """A row for each item. `names` are columns of `table`, and an empty cell is no vote."""
    if len(set(names)) < len(names):
        raise InputError("An annotator's column is named twice. Give each --annotator once.")
    cast = [_cast_votes(table, name, abstain) for name in names]
    rows = [rows for rows, _ in cast]
    annotator = np.repeat(np.arange(len(names)), list(map(len, rows)))
    values = [value for _, own in cast for value in own]
    labels = _labels(values, names[0], as_classes, "The set of votes")
    return _votes(np.concatenate(rows), annotator, labels, range(table.rows), names)


def votes_in_rows(
    table: Table,
    item: str,
    annotator: str,
    label: str,
    abstain: Sequence[Any] = (),
    as_classes: bool = False,
) -> Votes:
    """A row for each vote. Items and annotators are in order of first appearance."""
    if len({item, annotator, label}) < 3:
        raise InputError("--item, --annotator and --label must be three different columns.")
    rows, values = _cast_votes(table, label, abstain)
    (item_of, items), (annotator_of, annotators) = ids(table, item), ids(table, annotator)
    for name, places in ((item, item_of), (annotator, annotator_of)):
        if len(empty := rows[places[rows] < 0]):
            raise InputError(f"Row {empty[0]} has a label but no {name!r}. Fill it in or drop it.")
    labels = _labels(values, label, as_classes, f"Column {label!r}")
    who, annotators = _in_any_case(annotator_of[rows], annotators, item_of[rows])
    return _votes(item_of[rows], who, labels, items, annotators)


def _in_any_case(who: np.ndarray, names: list[Any], item: np.ndarray) -> tuple[np.ndarray, list]:
    """`ann` and `Ann` are one person, unless they have voted on the same item."""
    _, person = np.unique([str(name).casefold() for name in names], return_inverse=True)
    if person.max() + 1 == len(names):
        return who, names
    own, on = distinct_pairs(who, item)
    pairs, counts = np.unique(np.stack([person[own], on]), axis=1, return_counts=True)
    person = np.where(np.isin(person, pairs[0, counts > 1]), -1 - np.arange(len(names)), person)
    _, first, person = np.unique(person, return_index=True, return_inverse=True)
    return first.argsort().argsort()[person][who], [names[place] for place in np.sort(first)]


def ids(table: Table, name: str) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among a column's distinct ids, or -1 if it has none, and those ids."""
    positions, values = _distinct(table, name)
    first: dict[str, tuple[int, Any]] = {}
    places = np.full(len(values) + 1, -1)
    for position in dict.fromkeys(positions[positions >= 0].tolist()):
        if key := id_key(value := values[position]):
            value = value if isinstance(value, str | int | float) else str(value)
            places[position] = first.setdefault(key, (len(first), value))[0]
    return places[positions], [value for _, value in first.values()]


def with_items(votes: Votes, items: Sequence[Any], where: str) -> Votes:
    """The same votes, on the items of another table and in its order."""
    row_of = {id_key(item): row for row, item in enumerate(items)}
    rows = np.array([row_of.get(id_key(item), -1) for item in votes.items])
    if len(lost := np.unique(votes.item[rows[votes.item] < 0])):
        raise InputError(
            f"{len(lost):,} items that have votes are not in {where}, such as "
            f"{listing((votes.items[item] for item in lost[:3]), 3)}. Add them, or drop the votes."
        )
    return replace(votes, item=rows[votes.item], items=items)


def find_columns(table: Table, wanted: Sequence[Any]) -> list[str]:
    """A name with a `*` that is no column's stands for all that match it."""
    names = []
    for name in map(str, wanted):
        names += matching(name, table.cells) or [find_name(name, table.cells, table.name)]
    return names


def _distinct(table: Table, name: str) -> tuple[np.ndarray, list[Any]]:
    """Each row's position among the column's distinct values, or -1, and those values."""
    cells = table.cells[name]
    values = table.originals.get(name, ())
    if isinstance(cells, Column) or not arrow.is_simple(cells.type) or list in map(type, values):
        raise InputError(f"Column {name!r} has several values in a cell. Give one for each vote.")
    if pa.types.is_null(cells.type):
        return np.full(table.rows, -1), []
    positions, distinct = arrow.factorize(
        cells.cast(arrow.TEXT) if arrow.is_text(cells.type) else cells
    )
    if len(values):  # of mixed types, which Arrow holds as text
        codes, first = np.unique(positions, return_index=True)
        return positions, [values[row] for row in first[codes >= 0]]
    return positions, distinct.to_pylist()


def idle_abstentions(table: Table, names: Sequence[str], abstain: Sequence[Any]) -> list[str]:
    """A note on the words for no vote that none of these columns has: they may be misspelt."""
    if not abstain:
        return []
    # Where classes have names, their number -1 is no vote in any case.
    present = {"", "-1" * bool(table.class_names)}
    present |= {class_key(value) for name in names for value in _named_values(table, name)[1]}
    idle = [str(word) for word in abstain if class_key(word) not in present]
    return [f"No vote is {listing(idle)}. Check the spelling of --abstain."] if idle else []


def _named_values(table: Table, name: str) -> tuple[np.ndarray, list[Any]]:
    positions, values = _distinct(table, name)
    if names := table.class_names.get(name):
        name_of: dict[Any, Any] = {-1: None, **dict(enumerate(names))}
        values = [name_of.get(number, number) for number in values]
    return positions, values


def _cast_votes(table: Table, name: str, abstain: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """The rows of a column that hold a vote, and those votes."""
    positions, values = _named_values(table, name)
    silent = {"", *map(class_key, abstain)}
    counts = [bool(id_key(value)) and class_key(value) not in silent for value in values]
    rows = np.flatnonzero(np.array([*counts, False])[positions])
    return rows, arrow.objects(values)[positions[rows]].tolist()


def _labels(values: list[Any], name: str, as_classes: bool, where: str) -> Labels:
    """All votes as one column, so that their spellings are merged as any labels' are."""
    table = Table(where, len(values))
    table.add_values(name, values)
    return labels_from_column(table, name, as_classes, where)


def _votes(
    item: np.ndarray,
    annotator: np.ndarray,
    labels: Labels,
    items: Sequence[Any],
    annotators: Sequence[Any],
) -> Votes:
    notes = merge_notes(labels)
    pairs = item.astype(np.int64) * len(annotators) + annotator
    latest = len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]
    if repeats := len(pairs) - len(latest):
        notes.append(
            f"Where an annotator labelled an item again, the last vote counts: {repeats:,} earlier "
            "ones were left out."
        )
    if odd := [name for name in labels.classes if class_key(name) in _MAY_MEAN_NO_VOTE]:
        notes.append(f"{odd[0]!r} was read as a class. If it means no vote, give it to --abstain.")
    notes += odd_annotators(item, annotator, labels, annotators)
    labels = replace(labels, codes=labels.codes[latest], given=labels.given[latest])
    return Votes(item[latest], annotator[latest], labels, items, annotators, notes)

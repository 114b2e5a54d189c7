"""Choose a table's column of labels, and the columns that are inputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow.compute as pc

from labelsift.common.errors import InputError
from labelsift.common.parallel import thread_map
from labelsift.data import arrow, frames
from labelsift.data.columns import judged_column, make_column
from labelsift.data.compound import few_tags
from labelsift.data.dataset import Column, Kind, Labels
from labelsift.data.label_copies import LABEL_WORDS
from labelsift.data.names import find_name, listing, loose, name_words
from labelsift.data.screening import ID, LINK, STAMP, TELLING_LINK, reason_to_ignore
from labelsift.data.suspects import doubts_about
from labelsift.data.table import Table

Names = Sequence[str] | str

PARTITIONS = {"group": "it names the groups", "split": "it names the splits"}
_OPTIONS = ("keep", "text", "images", "ignore", *PARTITIONS)
_MANY_ROWS = 100_000
_ASKED_OUT = {"ignore": "you asked to leave it out", **PARTITIONS}


def as_list(names: Any) -> list[str]:
    """From none, one or several."""
    several = np.iterable(names) and not isinstance(names, str)
    return [] if names is None else [str(name) for name in (names if several else [names])]


def column_options(**chosen: Names | None) -> dict[str, Any]:
    """The options that name columns, such as `ignore`, in the form that an audit stores."""
    return {option: names for option, given in chosen.items() if (names := as_list(given))}


def named_columns(options: Mapping[str, Any], among: Sequence[str] = _OPTIONS) -> list[str]:
    """Groups and splits may also be given as a value for each row, which names none."""
    given = {key: options.get(key) for key in among}
    naming = (each for key, each in given.items() if key not in PARTITIONS or isinstance(each, str))
    return [name for each in naming for name in as_list(each)]


def asked_out(ignored: Mapping[str, str]) -> dict[str, Any]:
    """The options by which the user left out some of these columns, from their reasons."""
    named = {
        key: [name for name in ignored if ignored[name] == why] for key, why in _ASKED_OUT.items()
    }
    return {key: names[0] if key in PARTITIONS else names for key, names in named.items() if names}


def is_kept(column: str, keep: Names | None) -> bool:
    """`--keep` with the label's own name insists that its numbers are classes."""
    return loose(column) in map(loose, as_list(keep))


def label_column(table: Table, label: str | None) -> str:
    if table.files is not None:
        if label not in (None, "label"):
            raise InputError("In a folder, the names of its folders are the labels. Omit --label.")
        if table.cells["label"].null_count == table.rows:  # type: ignore[union-attr]
            raise InputError(
                f"{table.name} has no class folders. Put each class in its own folder."
            )
        return "label"
    if label is not None:
        return find_name(label, table.cells, table.name)
    if table.label is not None:
        return table.label
    if list(table.cells) == [frames.LIST_COLUMN]:
        raise InputError("The labels are missing. Give them as y, one for each row.")
    raise InputError(
        f"Name the column of labels with --label (label= in Python). "
        f"Likely ones: {listing(_likely_labels(table)[:5])}."
    )


def _likely_labels(table: Table) -> list[str]:
    """Those named like a label come first, then those with few values, from the right."""

    def few_values(cells: Any) -> bool:
        if isinstance(cells, Column) or not arrow.is_simple(cells.type):
            return False
        return 1 < len(pc.unique(cells[:5000])) <= min(table.rows / 3, 200)

    names = list(table.cells)[::-1][:1000]
    named = [name for name in names if not LABEL_WORDS.isdisjoint(name_words(name))]
    return list(dict.fromkeys(named + [n for n in names if few_values(table.cells[n])])) or names


def choose_columns(
    table: Table, label: str | None, labels: Labels, options: dict[str, Any]
) -> tuple[list[Column], dict[str, str]]:
    """The inputs, which are taken out of the table, and the reason for each column left out."""
    asked = {
        find_name(name, table.cells, table.name): option
        for option in _OPTIONS
        for name in as_list(options.get(option))
    }
    if label in asked and asked[label] != "keep":
        raise InputError(f"{label!r} is the label, so it cannot be given to --{asked[label]}.")
    forced: dict[str | None, Kind] = {"text": "text", "images": "image"}
    names = [name for name in table.cells if name != label]

    stamps: dict[str, Column] = {}
    links: dict[str, Column] = {}

    def prepare(name: str) -> Column | str:
        if asked.get(name) in _ASKED_OUT:
            return _ASKED_OUT[asked[name]]
        if name in table.left_out and name not in asked:
            return table.left_out[name]
        kind = forced.get(asked.get(name))
        column = make_column(table, name, kind) if kind else judged_column(table, name)
        del table.cells[name]  # or a large table would be in memory twice
        if table.rows > _MANY_ROWS:
            arrow.release_unused()
        if column is None:
            return "its type cannot be used"
        if name in asked or table.files is not None:
            return column
        if names == [frames.LIST_COLUMN] and column.kind == "category":  # a bare list of strings
            column = replace(column, kind="text")
            if not str(reason_to_ignore(column, labels, "")).startswith("it holds file names"):
                return column
        reason = reason_to_ignore(column, labels, label or "")
        if reason == STAMP and column.kind == "date":
            stamps[name] = column
        elif reason in (LINK, TELLING_LINK):
            links[name] = column
        elif reason in (ID, STAMP):
            table.notes += doubts_about(column, reason, labels.codes)
        return reason or column

    prepared = dict(zip(names, thread_map(prepare, names), strict=True))
    nothing_else = all(isinstance(each, str) for each in prepared.values())
    for name, column in links.items():
        if not nothing_else:
            table.notes += doubts_about(column, str(prepared[name]), labels.codes)
            continue
        if prepared[name] == TELLING_LINK:
            table.notes.append(f"Only {name!r} is left to judge by, and {TELLING_LINK}.")
        prepared[name] = replace(column, kind="text")
    found = [stamps.get(name, each) for name, each in prepared.items()]
    dates = [each for each in found if isinstance(each, Column) and each.kind == "date"]
    for stamp in stamps.values():
        table.notes += doubts_about(stamp, STAMP, labels.codes, dates)
    columns = [each for each in prepared.values() if isinstance(each, Column)]
    if len(columns) == 1 and columns[0].name not in asked and _are_phrases(columns[0]):
        columns = [replace(columns[0], kind="text")]
    return columns, {name: each for name, each in prepared.items() if isinstance(each, str)}


def _are_phrases(column: Column) -> bool:
    """Like queries that repeat. As the only input and a category, each would vouch for itself."""
    levels = set(filter(None, column.values)) if column.kind == "category" else set()
    worded = sum(bool(re.search(r"[^\W\d] [^\W\d]", level)) for level in levels)
    return len(levels) > 50 and worded > len(levels) / 3 and not few_tags(sorted(levels)[:2_000])

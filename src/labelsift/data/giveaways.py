"""Name the inputs that nearly give the label away. Only the user knows whether that is fair."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from labelsift.common.families import labelled_as_one
from labelsift.data.dataset import Column
from labelsift.data.label_copies import factorize, unexplained

_SAMPLE, _MOST_COLUMNS, _LEAST_ROWS = 2_000, 200, 50
_MOST_UNEXPLAINED = 0.4
_LEAST_FAMILIES = 16
_MIRROR = (
    "{} mostly mirrors the label, so rows in which the two part will look mislabelled. If they may "
    "rightly differ, or new rows will lack that column, leave it out with --ignore."
)
_VOUCHING = (
    "Rows with the same {} share their label, so they vouch for each other. If they were labelled "
    "as one, give that column to --group."
)


def giveaway_notes(columns: Sequence[Column], codes: np.ndarray, grouped: bool) -> list[str]:
    """At most one of each kind."""
    found: dict[str, str] = {}
    if len(columns) > 1:
        for note, name in _giveaways(columns, codes, grouped):
            found.setdefault(note, name)
    return [note.format(repr(name)) for note, name in found.items()]


def _giveaways(
    columns: Sequence[Column], codes: np.ndarray, grouped: bool
) -> Iterator[tuple[str, str]]:
    rows = np.flatnonzero(codes >= 0)[:: 1 + len(codes) // _SAMPLE]
    for column in [c for c in columns if c.kind in ("category", "number")][:_MOST_COLUMNS]:
        values, distinct = factorize(replace(column, values=column.values[rows]))
        known = values >= 0
        if known.sum() < max(_LEAST_ROWS, len(rows) / 2):
            continue
        values, classes = values[known], codes[rows[known]]
        misses = unexplained(values, classes)
        if len(distinct) <= 2 * (classes.max() + 1):
            if max(misses, unexplained(classes, values)) <= _MOST_UNEXPLAINED:
                yield _MIRROR, column.name
        elif not grouped and misses < 0.05 and _names_families(column, distinct, codes):
            yield _VOUCHING, column.name


def _names_families(column: Column, some: np.ndarray, codes: np.ndarray) -> bool:
    """Like the number of a cow or a plot, whose rows were labelled as one."""
    if len(some) < _LEAST_FAMILIES or (column.kind == "number" and (some != some.round()).any()):
        return False
    family, distinct = factorize(column)
    known = family >= 0
    return len(distinct) <= known.sum() / 3 and labelled_as_one(family[known], codes[known])

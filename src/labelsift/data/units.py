"""Bring new rows to the unit of the training rows, where only their spelling differs.

12% is 12 in a CSV file and 0.12 in a workbook. 13:45 may be 13:45:00 or 0:13:45, and the year 55
may be in either century. The training rows' range tells which.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelsift.data.dataset import DAY, Column, Unit

_SAMPLE = 2_000
_CENTURY = 36_525 * DAY
_FACTORS: dict[tuple[Unit | None, Unit | None], tuple[float, float]] = {
    ("%", None): (100, 1),
    (None, "%"): (1, 1 / 100),
    ("h:mm", "h:mm:ss"): (1, 1 / 60),
    ("h:mm:ss", "h:mm"): (60, 1),
}
"""By the old and the new unit. The first is taken where both fit."""


class Span(NamedTuple):
    """A training column's unit and range, without outliers. Numbers count by size, but for 0."""

    unit: Unit | None
    low: float
    high: float


def column_spans(columns: Iterable[Column]) -> dict[str, Span]:
    spans = {}
    for column in (column for column in columns if column.kind in ("number", "date")):
        if len(known := np.sort(_telling(column))):
            outliers = len(known) // 100
            spans[column.name] = Span(column.unit, *known[[outliers, -1 - outliers]].tolist())
    return spans


def converted(column: Column, span: Span | None) -> tuple[Column, str | None]:
    """The column in the unit of `span`, and a sentence if that changed it."""
    if span is None or span.unit == column.unit:
        return column, None
    if column.kind == "date":
        values, what = _in_century(column, span), "years were moved by a century"
    elif (factor := _factor(column, span)) != 1:
        # Rounded, or 7% would fall beside 0.07 and on the other side of a tree's threshold.
        values = np.round(column.values * factor, 12)
        verb = "multiplied" if factor > 1 else "divided"
        what = f"numbers were {verb} by {max(factor, 1 / factor):.0f}"
    else:
        return column, None
    if np.array_equal(values, column.values, equal_nan=True):
        return column, None
    note = f"In {column.name!r}, which the training rows spelt another way, {what} to match them."
    return replace(column, values=values), note


def _telling(column: Column) -> np.ndarray:
    sample = column.values[:: 1 + len(column.values) // _SAMPLE]
    known = sample[np.isfinite(sample)]
    return known if column.kind == "date" else np.abs(known[known != 0])


def _factor(column: Column, span: Span) -> float:
    known = _telling(column)

    def misfit(factor: float) -> float:
        sizes = known * factor
        return np.abs(np.log(sizes / sizes.clip(span.low, span.high))).sum()

    return min(_FACTORS.get((span.unit, column.unit), [1]), key=misfit)


def _in_century(column: Column, span: Span) -> np.ndarray:
    """A full year moves only where the training rows' short ones were taken for that century."""
    centuries = np.round(((span.low + span.high) / 2 - column.values) / _CENTURY).clip(-1, 1)
    moved = column.values + centuries * _CENTURY
    before, after = ((span.low <= each) & (each <= span.high) for each in (column.values, moved))
    return np.where(~before & (after | bool(column.unit)), moved, column.values)

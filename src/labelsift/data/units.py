"""Bring new rows to the unit of the training rows, where only their spelling differs.

12% is 12 in a CSV file and 0.12 in a workbook. 13:45 may be 13:45:00 or 0:13:45, and the year 55
may be in either century. The training rows' range tells which.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelsift.data.dataset import Column, Unit

_SAMPLE = 2_000
_CENTURY = 36_525 * 86_400
_ROOM = 3  # times the usual largest size
_FACTORS: dict[tuple[Unit | None, Unit | None], tuple[float, float]] = {
    ("%", None): (100, 1),
    (None, "%"): (1, 1 / 100),
    ("h:mm", "h:mm:ss"): (1, 1 / 60),
    ("h:mm:ss", "h:mm"): (60, 1),
}
"""By the old and the new unit, the larger first."""


class Span(NamedTuple):
    """A training column's unit, and the range of all but its outliers."""

    unit: Unit | None
    low: float
    high: float


def column_spans(columns: Iterable[Column]) -> dict[str, Span]:
    spans = {}
    for column in (column for column in columns if column.kind in ("number", "date")):
        sample = column.values[:: 1 + len(column.values) // _SAMPLE]
        if len(known := np.sort(sample[np.isfinite(sample)])):
            outliers = len(known) // 100
            spans[column.name] = Span(column.unit, *known[[outliers, -1 - outliers]].tolist())
    return spans


def converted(column: Column, span: Span | None) -> tuple[Column, str | None]:
    """The column in the unit of `span`, and a sentence if that changed it."""
    if span is None or span.unit == column.unit:
        return column, None
    values = column.values
    if column.kind == "date":
        centuries = np.round(((span.low + span.high) / 2 - values) / _CENTURY).clip(-1, 1)
        centuries[(span.low <= values) & (values <= span.high)] = 0
        values = values + centuries * _CENTURY
        what = "years were moved by a century"
    else:
        larger, smaller = _FACTORS.get((span.unit, column.unit), (1, 1))
        too_large = np.abs(values) * larger > _ROOM * max(abs(span.low), abs(span.high))
        factor = smaller if too_large.sum() > np.isfinite(values).sum() / 20 else larger
        # Rounded, or 7% would fall beside 0.07 and on the other side of a tree's threshold.
        values = values if factor == 1 else np.round(values * factor, 12)
        what = "numbers were " + (
            f"multiplied by {factor:.0f}" if factor > 1 else f"divided by {1 / factor:.0f}"
        )
    if np.array_equal(values, column.values, equal_nan=True):
        return column, None
    note = f"In {column.name!r}, which the training rows spelt another way, {what} to match them."
    return replace(column, values=values), note

"""Pick the cells of a table's row that tell its label from another class, and word them."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from labelsift.data.dataset import CLOCK_UNITS, DAY, Column, Dataset

MAX_VECTOR_WIDTH = 64  # the coordinates of anything wider mean nothing to a reader
_CLASS_SAMPLE = 200
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class _Profile(NamedTuple):
    """What is usual in one class."""

    quartiles: np.ndarray
    """(3, numeric columns)"""
    counts: list[Counter]
    """For each categorical column."""
    size: int


class Cells:
    """Columns are numbered with the numeric ones first."""

    def __init__(self, dataset: Dataset) -> None:
        self._codes = dataset.labels.codes
        self._numeric = [part for column in dataset.columns for part in _numeric_parts(column)]
        self._categorical = [column for column in dataset.columns if column.kind == "category"]
        self.columns = self._numeric + self._categorical
        self._profiles: dict[int, _Profile] = {}

    def ranked(self, row: int, given: int, other: int) -> tuple[np.ndarray, np.ndarray]:
        """The columns, most telling first, and by how much each speaks for `other`."""
        evidence = self._fit(row, other)
        if given >= 0:
            evidence = np.nan_to_num(evidence - self._fit(row, given))
        order = np.argsort(-np.nan_to_num(evidence, nan=-np.inf), kind="stable")
        return order, evidence[order] if given >= 0 else np.zeros(len(order))

    def value(self, column: int, row: int) -> str:
        return _worded(self.columns[column], self.columns[column].values[row])

    def usual(self, column: int, code: int) -> str:
        """The middle half of a class's numbers, or its commonest category."""
        profile = self._profile(code)
        if column < len(self._numeric):
            low, high = (_worded(self.columns[column], v) for v in profile.quartiles[::2, column])
            return low if low == high else f"{low} to {high}"
        for value, count in profile.counts[column - len(self._numeric)].most_common(1):
            return f"{_worded(self.columns[column], value)} ({count / profile.size:.0%})"
        return "–"

    def _fit(self, row: int, code: int) -> np.ndarray:
        """Roughly the log-likelihood of each of the row's cells in a class."""
        profile = self._profile(code)
        numbers = np.array([column.values[row] for column in self._numeric], float)
        low, middle, high = profile.quartiles
        with np.errstate(all="ignore"):
            spread = high - low + self._smallest_spread()
            distance = np.abs(numbers - middle) / spread
            numeric = -np.log(spread) - 2 * np.log1p(distance**2)
        shares = [
            (counts[column.values[row]] + 1) / (profile.size + 2)
            for column, counts in zip(self._categorical, profile.counts, strict=True)
        ]
        return np.concatenate([np.where(np.isfinite(numeric), numeric, np.nan), np.log(shares)])

    def _smallest_spread(self) -> np.ndarray:
        low, _, high = self._profile(None).quartiles
        return np.where(high > low, (high - low) / 5, 1.0)

    def _profile(self, code: Any) -> _Profile:
        """Of one class, or with None of all rows."""
        if code not in self._profiles:
            rows = np.flatnonzero(self._codes == code if code is not None else self._codes >= -1)
            rows = rows[:: 1 + len(rows) // _CLASS_SAMPLE]
            self._profiles[code] = _Profile(
                _quartiles([column.values[rows] for column in self._numeric], len(rows)),
                [Counter(column.values[rows].tolist()) for column in self._categorical],
                len(rows),
            )
        return self._profiles[code]


def _quartiles(columns: Sequence[np.ndarray], rows: int) -> np.ndarray:
    """Values that occur, ignoring gaps. `np.nanquantile` loops over columns, 50 times slower."""
    if not rows or not columns:
        return np.full((3, len(columns)), np.nan)
    ordered = np.sort(np.array(columns, float).T, axis=0)
    last = (~np.isnan(ordered)).sum(axis=0).clip(1) - 1
    return np.take_along_axis(ordered, np.outer([0.25, 0.5, 0.75], last).round().astype(int), 0)


def readable(column: Column) -> bool:
    """Whether a person can make anything of the column."""
    if column.kind != "vector":
        return True
    return isinstance(column.values, np.ndarray) and column.values.shape[1] <= MAX_VECTOR_WIDTH


def _numeric_parts(column: Column) -> list[Column]:
    if column.kind == "vector" and readable(column):
        return [Column(f"{column.name}[{i}]", "number", v) for i, v in enumerate(column.values.T)]
    return [column] if column.kind in ("number", "date") else []


def _worded(column: Column, value: Any) -> str:
    if value is None or (column.kind != "category" and np.isnan(value)):
        return "–"
    if column.kind == "category":
        return str(value)
    if column.kind == "date" and abs(value) < 6e10:
        moment = _EPOCH + timedelta(seconds=float(value))
        return moment.strftime("%Y-%m-%d %H:%M" if value % DAY else "%Y-%m-%d")
    if column.unit in CLOCK_UNITS and 0 <= value < 1e15 and not value % 1:
        above, last = divmod(int(value), 60)
        start = above if column.unit == "h:mm" else f"{above // 60}:{above % 60:02}"
        return f"{start}:{last:02}"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"

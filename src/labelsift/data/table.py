"""What every reader gives: named columns of cells whose meaning is not yet judged."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.data import arrow
from labelsift.data.dataset import Column, Style


@dataclass(frozen=True)
class Request:
    """What a reader is asked for."""

    wanted: Sequence[str] = ()
    """Columns that should be there. They show which row is the header, and which sheet is meant."""
    sheet: str | None = None
    encoding: str | None = None
    as_text: Sequence[str] | None = None
    """Columns whose spelling matters even if they hold numbers; None for all."""
    found: Sequence[str] | None = None
    """For an input that was read before, its `Table.found`, so that the rows stay the same."""
    folder: Path = field(default_factory=Path.cwd)
    """Where the input lies."""
    new_rows: bool = False
    """Whether they are rows to predict, or predictions: one would do, and none may go missing."""

    def may_find(self, peculiarity: str) -> bool:
        return self.found is None or peculiarity in self.found


@dataclass
class Table:
    name: str
    """How messages refer to it."""
    rows: int
    cells: dict[str, pa.Array | pa.ChunkedArray | Column] = field(default_factory=dict)
    """A `Column` where the kind is beyond doubt."""
    originals: dict[str, Sequence[Any]] = field(default_factory=dict)
    """The user's own values of the columns that Arrow holds only as text."""
    class_names: dict[str, list[str]] = field(default_factory=dict)
    """For columns of Hugging Face class numbers, the name of each number."""
    label: str | None = None
    """The column of labels, where the data themselves say which it is."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Columns that the format knows to be no inputs, each with the reason."""
    found: list[str] = field(default_factory=list)
    """The peculiarities that the reader recognised, such as a row of units."""
    folder: Path = field(default_factory=Path.cwd)
    """Where relative image paths start."""
    decimal_comma: bool = False
    """How to read a number such as 1,234 when its own column does not tell."""
    styles: dict[str, Style] = field(default_factory=dict)
    """For the columns that the reader has already turned into numbers, how they were spelt."""
    excerpt: bool = False
    """Whether these are some rows of a larger table, so that a column may have no usable cell."""
    keyed: bool = False
    """Whether the rows were objects, which leave out the keys that they have no value for."""
    sheet: str | None = None
    files: Sequence[str] | None = None
    """For a folder, each row's file, relative to it."""
    splits: np.ndarray | None = None
    """Each row's split, where the names of folders or files give it."""
    notes: list[str] = field(default_factory=list)

    def add_values(self, name: str, values: Sequence[Any]) -> None:
        """Add a column of Python values, which may be of mixed types."""
        values = [_plain(value) for value in values]
        types = {type(value) for value in values} - {type(None)}
        known = np.array([value is not None for value in values], bool)
        if types <= {str}:
            self.cells[name] = arrow.from_texts(values)
            return
        self.originals[name] = values
        if types <= {int, float} and all(abs(v) < 2**63 for v in values if type(v) is int):
            dtype = np.int64 if types == {int} else np.float64
            self.cells[name] = arrow.from_numpy(np.array([v or 0 for v in values], dtype), known)
        elif types == {bytes}:
            self.cells[name] = pa.array(values, pa.large_binary())
        elif types == {list} and (matrix := _matrix(values, known)) is not None:
            self.cells[name] = Column(name, "vector", matrix)
        elif types == {dict} and all(_is_file(value) for value in values if value):
            self.cells[name] = pa.array(values)
        else:
            self.cells[name] = arrow.from_texts([as_text(value) for value in values])


def _plain(value: Any) -> Any:
    """A built-in value, with None for every kind of missing one."""
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, np.datetime64):
        return None if np.isnat(value) else str(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Real) and not isinstance(value, Integral):
        return None if value != value else float(value)
    return list(value) if isinstance(value, tuple | set) else value


def _is_file(value: dict) -> bool:
    """As Hugging Face holds an image, and unlike the size of a request in a log."""
    return isinstance(value.get("bytes", ""), bytes | None)


def _matrix(lists: Sequence[Any], known: np.ndarray) -> np.ndarray | None:
    """Lists of numbers, all of one length, as the rows of a matrix."""
    present = [row for row in lists if row is not None]
    if not present[0] or isinstance(present[0][0], str):
        return None
    try:
        numbers = np.array(present, np.float64).reshape(len(present), -1)
    except ValueError, TypeError, OverflowError:
        return None
    matrix = np.full((len(lists), numbers.shape[1]), np.nan)
    matrix[known] = numbers
    return matrix


def as_text(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return " ".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return value.isoformat() if isinstance(value, date) else str(value)

"""A user's data in memory, whatever it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

Kind = Literal["number", "date", "category", "text", "image", "vector"]
Style = Literal[
    "day first", "month first", "month first, no dots", "0.5", "0,5", "1,000.5", "1.000,5"
]
"""How a column spells its dates, or its numbers: an example that has the marks which it uses."""
Unit = Literal["%", "h:mm", "h:mm:ss", "two-digit years"]
"""A spelling that leaves the scale of the values open."""
CLOCK_UNITS = ("h:mm", "h:mm:ss")
UNLABELLED = -1
DAY = 86_400
"""In seconds, the unit of dates."""


@dataclass(frozen=True)
class Column:
    """One input. `values` has an entry for each row, and its form depends on `kind`.

    number: float64, NaN where missing. date: float64 seconds since 1970, NaN where missing.
    category, text: an object array of str, None where missing.
    image: an object array of `pathlib.Path` or encoded `bytes`, None where missing.
    vector: a (rows, width) NumPy array or SciPy CSR matrix.
    """

    name: str
    kind: Kind
    values: Any
    style: Style | None = None
    """How its cells were read, if they are dates like 03/04/2024 or numbers with a mark."""
    guessed: bool = False
    """Whether they would fit another style as well."""
    unit: Unit | None = None

    def gaps(self) -> np.ndarray:
        """A mask of the missing values, unless they are a sparse matrix."""
        return np.equal(self.values, None) if self.values.dtype == object else np.isnan(self.values)


@dataclass(frozen=True)
class Labels:
    codes: np.ndarray
    """For each row its position in `classes`, or UNLABELLED."""
    classes: Sequence[str]
    """Each class as text, in its commonest spelling."""
    values: Sequence[Any]
    """Each class as the user's own value (str, int, float or bool), beside `classes`."""
    given: np.ndarray
    """An object array of each row's own value, exactly as given; None where unlabelled."""
    merged: dict[str, list[str]] = field(default_factory=dict)
    """For a class that was spelt in several ways, the other spellings."""
    column: str | None = None
    """The name of the column or series that held them."""
    numbered: Sequence[str] = ()
    """The classes in the order of their numbers, where the data declare one."""

    def name(self, row: int) -> str | None:
        """The row's class, if it has one."""
        return self.classes[code] if (code := self.codes[row]) >= 0 else None


@dataclass(frozen=True)
class Source:
    """Where the data lie on disk, and enough to read them again in the same way."""

    path: str
    """Absolute."""
    fingerprint: str
    """Changes when the content does."""
    label: str | None = None
    sheet: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """Any other reading options, as JSON values."""


@dataclass(frozen=True)
class Dataset:
    columns: Sequence[Column]
    """The inputs that a model may use: neither the label nor the ignored columns."""
    labels: Labels
    ignored: dict[str, str] = field(default_factory=dict)
    """Each column that was left out, with the reason."""
    source: Source | None = None
    """None for data that were handed over in memory."""
    backend: str = "pandas"
    """The library whose tables the user gets back: pandas, polars or pyarrow."""
    index: Any = None
    """The pandas index of the input, if it had one."""
    notes: Sequence[str] = ()
    """Sentences about the reading that the user should see."""
    files: Sequence[str] | None = None
    """For a folder, each row's file, relative to it."""
    groups: np.ndarray | None = None
    """For each row the number, from 0, of its patient, user or document."""
    splits: np.ndarray | None = None
    """An object array of each row's split, such as "train"; None where a row has none."""

    def __len__(self) -> int:
        return len(self.labels.codes)

"""The rows of a data set as numbers: what `features` makes and `signals` reads."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

_TELLING_ODDS, _FEW = 10, 3


@dataclass(frozen=True)
class Views:
    """Several views of the same rows. Any may be absent, but not all."""

    dense: np.ndarray | None = None
    """(rows, d) float32 with no gaps, scaled so that distances mean something."""
    table: np.ndarray | None = None
    """(rows, columns) float32 for trees: raw numbers and category codes, NaN where missing."""
    sparse: Any = None
    """SciPy CSR rows of unit length: n-grams, or the user's own sparse matrix."""
    probs: np.ndarray | None = None
    """(rows, classes) out-of-sample probabilities from the user's model."""
    categorical: tuple[int, ...] = ()
    """The columns of `table` that hold category codes."""
    origin: np.ndarray | None = None
    """For each column of `dense`, the column of `table` that it came from, or -1."""
    blank: np.ndarray | None = None
    """A mask of rows with nothing to judge by: only gaps, empty texts and unreadable images."""
    unread: np.ndarray | None = None
    """A mask of the rows with an image that is missing or cannot be read."""
    groups: np.ndarray | None = None
    """A number for each row. Rows that share one must not vouch for each other."""

    def without_input(self, codes: np.ndarray) -> np.ndarray:
        """`blank`, but for a table's classes whose rows are far more often empty than the others':
        for those, being empty is what tells. Among tick boxes it then does for every class."""
        if self.blank is None or self.table is None:
            return np.zeros(len(codes), bool) if self.blank is None else self.blank
        labelled, size = codes >= 0, codes.max() + 2  # the last place is for unlabelled rows
        empty = np.bincount(codes[labelled & self.blank], minlength=size)
        filled = np.bincount(codes[labelled & ~self.blank], minlength=size)
        other_odds = (empty.sum() - empty + 0.5) / (filled.sum() - filled + 0.5)
        telling = (empty > _FEW) & (empty / (filled + 0.5) > _TELLING_ODDS * other_odds)
        boxes = len(self.categorical) == self.table.shape[1]
        return self.blank & ~(telling.any() if boxes else telling[codes])

    @property
    def plain_table(self) -> np.ndarray | None:
        """The table, unless there is an embedding beside it."""
        return None if self.origin is not None and self.origin.min() < 0 else self.table

    @property
    def embedding(self) -> np.ndarray:
        """The columns of `dense` that follow the table's."""
        assert self.dense is not None and self.origin is not None
        return self.dense[:, np.sum(self.origin >= 0) :]

    def take(self, rows: np.ndarray | slice) -> Self:
        """The same views of some of the rows."""
        names = ("dense", "table", "sparse", "probs", "blank", "unread", "groups")
        by_row = {name: getattr(self, name) for name in names}
        return replace(self, **{name: v[rows] for name, v in by_row.items() if v is not None})

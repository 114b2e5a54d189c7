"""What CSV files and worksheets share: rows and columns that only look like data."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow
from labelsift.data.table import Table


def fill_table(
    table: Table, header: Sequence[str], names: Sequence[str], columns: Sequence[pa.Array]
) -> np.ndarray:
    """Put the columns in, less empty rows, repeats of the header and nameless empty columns.

    Returns the positions of the rows that stay.
    """
    count = len(columns[0])
    empty, repeats = np.arange(count), np.arange(count if len(columns) > 1 else 0)
    for title, column in zip(header, columns, strict=True):
        if len(empty):
            empty = empty[_holds(column, empty, "")]
        if len(repeats):
            repeats = repeats[_holds(column, repeats, title)]
    if len(repeats):
        table.notes.append(f"Skipped {len(repeats):,} repeats of the header in {table.name}.")
    stays = np.ones(count, bool)
    stays[empty] = stays[repeats] = False
    for title, name, column in zip(header, names, columns, strict=True):
        if title.strip() or not _holds(column, np.arange(count), "").all():
            table.cells[name] = column if stays.all() else column.filter(arrow.from_numpy(stays))
    table.rows = int(stays.sum())
    return np.flatnonzero(stays)


def _holds(column: pa.Array, rows: np.ndarray, text: str) -> np.ndarray:
    cells, text = column.take(arrow.from_numpy(rows)), text.strip()
    same = np.zeros(len(rows), bool) if text else arrow.mask(cells.is_null())
    if arrow.is_text(cells.type):
        trimmed = pc.utf8_trim(cells, " \t\r\n\xa0\ufeff\x1a")
        same |= arrow.mask(pc.equal(trimmed, arrow.from_texts([text])[0]))
    return same

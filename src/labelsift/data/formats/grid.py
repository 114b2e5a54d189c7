"""What CSV files and worksheets share: rows and columns that only look like data."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow
from labelsift.data.table import Table

_TOTAL = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totale|totaal|合計|合计|总计):?")
_REMARK = re.compile(r"(?i)```|#|\(\d+ rows?|(source|notes?|exported|generated)\b")


def fill_table(
    table: Table,
    header: Sequence[str],
    names: Sequence[str],
    columns: Sequence[pa.Array],
    titles: int,
) -> np.ndarray:
    """Put the columns in, less empty rows, repeats of the header, footers and nameless blanks.

    Returns the positions of the rows that stay.
    """
    count = len(columns[0])
    empty, repeats = np.arange(count), np.arange(count if len(columns) > 1 else 0)
    for title, column in zip(header, columns, strict=True):
        if len(empty):
            empty = empty[_holds(column, empty, "")]
        if len(repeats):
            repeats = repeats[_holds(column, repeats, title)]
    stays = np.ones(count, bool)
    stays[empty] = stays[repeats] = False
    footers = _footers(columns, np.flatnonzero(stays))
    stays[footers] = False
    skipped = {
        "above the header": titles,
        "repeating the header": len(repeats),
        "of totals or remarks at the end": len(footers),
    }
    if counts := [f"{count:,} {where}" for where, count in skipped.items() if count]:
        table.notes.append(f"Lines of {table.name} that are not rows: {', '.join(counts)}.")
    for title, name, column in zip(header, names, columns, strict=True):
        if title.strip() or not _holds(column, np.arange(count), "").all():
            table.cells[name] = column if stays.all() else column.filter(arrow.from_numpy(stays))
    table.rows = int(stays.sum())
    return np.flatnonzero(stays)


def _footers(columns: Sequence[pa.Array], rows: np.ndarray) -> list[int]:
    """The last rows, where they are a total or a remark: no row like them stands above."""
    footers = []
    for row in rows[:-6:-1].tolist():
        cells = [(column, text.strip()) for column in columns if (text := column[row].as_py())]
        column, text = cells[0]
        total = _TOTAL.fullmatch(text) and not any(
            re.search(r"[^\W\d]{4}", t) for _, t in cells[1:]
        )
        footer = _REMARK.match(text) if len(cells) == 1 else total
        if len(columns) < 3 or not footer or _holds(column, rows, text).sum() > 1:
            break
        footers.append(row)
    return footers


def _holds(column: pa.Array, rows: np.ndarray, text: str) -> np.ndarray:
    cells, text = column.take(arrow.from_numpy(rows)), text.strip()
    same = np.zeros(len(rows), bool) if text else arrow.mask(cells.is_null())
    if arrow.is_text(cells.type):
        trimmed = pc.utf8_trim(cells, " \t\r\n\xa0\ufeff\x1a")
        same |= arrow.mask(pc.equal(trimmed, arrow.from_texts([text])[0]))
    return same

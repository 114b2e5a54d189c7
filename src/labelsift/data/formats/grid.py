"""What CSV files and worksheets share: rows and columns that only look like data."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow, spelling
from labelsift.data.table import Request, Table

_TOTAL = re.compile(
    r"(?i)((grand )?totals?|sum|average|summe|gesamt(ergebnis)?|totale|totaal|合計|合计|总计):?"
)
_REMARK = re.compile(r"(?i)```|#|\(\d+ rows?|(source|notes?|exported|generated)\b")
_NO_UNIT = re.compile(r"[-–—]*|\[.{0,20}\]|\(.{0,20}\)")
_UNIT = re.compile(r"(1/|[^\d\s.,+-]).{0,19}")
_MEASURE = re.compile(r"[-+(]?[\d.,][-+\d.,:/ eE]*")
_UNITS = "a row of units"


def fill_table(
    table: Table,
    header: Sequence[str],
    names: Sequence[str],
    columns: list[pa.Array],
    titles: int,
    request: Request,
) -> np.ndarray:
    """Move the columns in, less the lines that are no rows and the blanks that have no name.

    Returns the positions of the rows that stay.
    """
    count = len(columns[0])
    empty, repeats = np.arange(count), np.arange(count if len(columns) > 1 else 0)
    for title, column in zip(header, columns, strict=True):
        if len(empty):
            empty = empty[_holds(column, empty, "")]
        if len(repeats):
            repeats = repeats[_holds(column, repeats, title)]
    if request.new_rows and len(columns) == 1 and table.sheet is None:
        # The parser has dropped blank lines. What is left was written as "", to keep its place.
        empty = empty[arrow.mask(columns[0].is_valid())[empty]]
    stays = np.ones(count, bool)
    stays[empty] = stays[repeats] = False
    footers = _footers(columns, np.flatnonzero(stays), request.new_rows)
    stays[footers] = False
    if units := request.may_find(_UNITS) and _starts_with_units(columns, np.flatnonzero(stays)):
        stays[stays.argmax()] = False
        table.found.append(_UNITS)
    kept = np.flatnonzero(stays)
    skipped = {
        "above the header": titles,
        "of units": int(units),
        # Those after the last row shift no other's number.
        "empty": int((empty < kept.max(initial=0)).sum()),
        "repeating the header": len(repeats),
        "of totals or remarks at the end": len(footers),
    }
    if counts := [f"{count:,} {where}" for where, count in skipped.items() if count]:
        table.notes.append(f"Lines of {table.name} that are not rows: {', '.join(counts)}.")
    for title, name in zip(header, names, strict=True):
        column = columns.pop(0)  # so that a filtered copy takes its place in memory
        if title.strip() or not _holds(column, np.arange(count), "").all():
            table.cells[name] = column if stays.all() else column.filter(arrow.from_numpy(stays))
    table.rows = len(kept)
    return kept


def _footers(columns: Sequence[pa.Array], rows: np.ndarray, new_rows: bool) -> list[int]:
    """The last rows, where they are a total or a remark: no row like them stands above."""
    if len(columns) < 3:
        return []
    footers = []
    for row in rows[:-6:-1].tolist():
        cells = [
            (c, str(cell).strip()) for c in columns if (cell := c[row].as_py()) not in (None, "")
        ]
        column, text = cells[0]
        total = _TOTAL.fullmatch(text) and not any(
            re.search(r"[^\W\d]{4}", t) for _, t in cells[1:]
        )
        footer = _REMARK.match(text) if len(cells) == 1 else total
        if not footer or _holds(column, rows, text).sum() > 1:
            break
        footers.append((row, text))
    if new_rows and footers and footers[-1][1].casefold() == "average":
        footers.pop()  # among few rows, a grade may come only once
    return [row for row, _ in footers]


def _starts_with_units(columns: Sequence[pa.Array], rows: np.ndarray) -> bool:
    """Whether the first row has words such as kg above numbers, and says nothing elsewhere."""
    if len(rows) < 5:
        return False
    top, units = arrow.from_numpy(rows[:20]), 0
    for column in columns:
        if not arrow.is_text(column.type) and column[rows[0]].is_valid:
            return False
        if not (cell := (column[rows[0]].as_py() or "").strip()):
            continue
        below = spelling.without_missing(column.take(top)[1:]).drop_null().to_pylist()
        numeric = bool(below) and all(_MEASURE.fullmatch(text.strip()) for text in below)
        missing = spelling.without_missing(arrow.from_texts([cell])).null_count
        if not (_NO_UNIT.fullmatch(cell) or (numeric and _UNIT.fullmatch(cell) and not missing)):
            return False
        units += numeric
    return units > 0


def _holds(column: pa.Array, rows: np.ndarray, text: str) -> np.ndarray:
    cells, text = column.take(arrow.from_numpy(rows)), text.strip()
    same = np.zeros(len(rows), bool) if text else arrow.mask(cells.is_null())
    if text or arrow.is_text(cells.type):
        trimmed = pc.utf8_trim(cells.cast(arrow.TEXT), " \t\r\n\xa0\ufeff\x1a")
        same |= arrow.mask(pc.equal(trimmed, arrow.from_texts([text])[0]))
    return same

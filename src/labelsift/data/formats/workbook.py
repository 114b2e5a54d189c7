"""Workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.edits import Edits, Written
from labelsift.data.formats import BY_SUFFIX, sheet_xml, workbook_trial
from labelsift.data.formats.grid import fill_table
from labelsift.data.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, MIN_ROWS, check_limit
from labelsift.data.names import (
    HEADER_SAMPLE,
    column_names,
    count_wanted,
    find_header,
    find_name,
    listing,
)
from labelsift.data.table import Request, Table

_DAMAGE = (zipfile.BadZipFile, zlib.error, fastexcel.FastExcelError)


@dataclass(frozen=True)
class _Sheet:
    name: str
    cells: list[pa.Array]
    """Every column as text, from the sheet's first row."""
    left: int
    """How many empty columns come before those."""
    top: int
    """How many rows come before the header."""
    header: list[str]
    titles: int
    """How many of the rows before the header have content."""

    def names(self, path: Path) -> list[str]:
        return column_names(self.header, f"{path.name}, sheet {self.name!r}, row {self.top + 1}")


def read(path: Path, request: Request) -> Table:
    with _opened(path) as book:
        sheet = _choose_sheet(book, path, request)
        numbers = _load(book, sheet.name, "float")[0]
    cells = [_in_full(*pair) for pair in zip(sheet.cells, numbers, strict=True)]
    return _table(sheet, cells, path, request)[0]


def all_cells(path: Path) -> Iterator[tuple[str, int, list[pa.Array], list[pa.Array]]]:
    """Each sheet's name, how many empty columns come first, its columns as text, and columns that
    are null wherever a cell is neither a number nor a truth value."""
    with _opened(path) as book:
        for name in book.sheet_names:
            texts, left = _texts(book, path, name)
            pairs = zip(texts, _load(book, name, "float")[0], strict=True)
            yield name, left, [_in_full(*pair) for pair in pairs], _load(book, name, "boolean")[0]


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """The sheet's XML is edited in place, so formats, charts and formula results all stay."""
    with _opened(path) as book:
        sheet = _choose_sheet(book, path, request)
    rows = (_table(sheet, sheet.cells, path, request)[1] + sheet.top + 2).tolist()
    relabel = {
        rows[row]: replace(new, like=None if new.like is None else rows[new.like])
        for row, new in edits.relabel.items()
    }
    by_address = Edits(edits.column, relabel, {rows[row] for row in edits.drop})
    column = sheet.left + sheet.names(path).index(edits.column) + 1
    return Written(sheet_xml.copy_edited(path, sheet.name, column, by_address, out))


@contextmanager
def _opened(path: Path) -> Iterator[fastexcel.ExcelReader]:
    damaged = InputError(
        f"{path.name} is damaged or too large, has a password or is no workbook. "
        "Save it again as .xlsx."
    )
    try:
        suffix = path.suffix.lower()
        if suffix != ".xls" or zipfile.is_zipfile(path):  # an xls file is not packed
            _check_size(path)
        # Only an xlsx file's sheets can be measured without reading them.
        if BY_SUFFIX[suffix] != "workbook" and not workbook_trial.can_be_read(path):
            raise damaged
        yield fastexcel.read_excel(path)
    except BaseException as error:
        # A file that is cut short can make the Rust reader panic, with a class that has no home.
        if not isinstance(error, _DAMAGE) and type(error).__name__ != "PanicException":
            raise
        raise damaged from error


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        check_limit(size, MAX_WORKBOOK_BYTES, "bytes when unpacked", path.name)
        for part in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part):
                area = sheet_xml.used_area(archive, part, MAX_WORKBOOK_CELLS)
                check_limit(area, MAX_WORKBOOK_CELLS, "cells up to its last one", path.name)


def _load(
    book: fastexcel.ExcelReader, name: str, dtype: Literal["string", "float", "boolean", "duration"]
) -> tuple[list[pa.Array], int]:
    """Left to guess types, fastexcel would take a class named NA for an empty cell."""
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
    if not sheet.width:
        return [], 0
    return sheet.to_arrow().columns, sheet.available_columns()[0].absolute_index


def _texts(book: fastexcel.ExcelReader, path: Path, name: str) -> tuple[list[pa.Array], int]:
    texts, left = _load(book, name, "string")
    if path.suffix.lower() == ".ods":  # its times come only as durations
        for place, spans in enumerate(_load(book, name, "duration")[0]):
            clocks = pc.strftime(spans.cast(pa.int64()).cast(pa.timestamp("ms")), "%H:%M:%S")
            clocks = pc.replace_substring(clocks, ".000", "")
            texts[place] = pc.coalesce(texts[place], clocks.cast(texts[place].type))
    return texts, left


def _choose_sheet(book: fastexcel.ExcelReader, path: Path, request: Request) -> _Sheet:
    names = book.sheet_names
    if request.sheet is not None:
        names = [find_name(request.sheet, names, path.name, "sheet")]
    sheets = [sheet for name in names if (sheet := _with_header(book, path, name, request))]
    if not sheets:
        raise InputError(
            f"{path.name} is empty" + (f" in sheet {names[0]!r}." if request.sheet else ".")
        )
    named = {sheet.name: count_wanted(sheet.header, request.wanted) for sheet in sheets}
    most = max(named.values())
    largest = max(sheets, key=lambda s: (named[s.name], len(s.cells[0]) * len(s.cells)))

    def is_rival(sheet: _Sheet) -> bool:
        rows = len(sheet.cells[0]) - sheet.top - 1
        if request.new_rows:  # new rows that lack a column must not lose to the training rows
            return rows > 0 and named[sheet.name] > most / 2
        # A legend or a pivot table repeats the label's name, but is too short to be the data.
        return rows >= MIN_ROWS and named[sheet.name] == most

    rivals = [sheet for sheet in sheets if sheet is largest or is_rival(sheet)]
    if most and len(rivals) > 1:
        raise InputError(
            f"{path.name} has {listing(request.wanted, 2)} in several sheets: "
            f"{listing(sheet.name for sheet in rivals)}. Choose one with --sheet."
        )
    return largest


def _with_header(
    book: fastexcel.ExcelReader, path: Path, name: str, request: Request
) -> _Sheet | None:
    cells, left = _texts(book, path, name)
    columns = ([cell or "" for cell in column[:HEADER_SAMPLE].to_pylist()] for column in cells)
    rows = list(zip(*columns, strict=True))
    top = find_header(rows, request.wanted)
    if top is None:
        return None
    return _Sheet(name, cells, left, top, list(rows[top]), sum(map(any, rows[:top])))


def _in_full(texts: pa.Array, numbers: pa.Array) -> pa.Array:
    """fastexcel rounds numbers to nine decimals when it makes them text; this undoes that."""
    decimal = arrow.blank_out(texts, pc.invert(pc.match_substring_regex(texts, r"^-?\d+(\.\d+)?$")))
    rounded = pc.not_equal(decimal.cast(pa.float64()), numbers)
    return pc.if_else(arrow.from_numpy(arrow.mask(rounded)), numbers.cast(texts.type), texts)


def _table(
    sheet: _Sheet, cells: list[pa.Array], path: Path, request: Request
) -> tuple[Table, np.ndarray]:
    table = Table(path.name, 0, sheet=sheet.name)
    body = [column[sheet.top + 1 :] for column in cells]
    return table, fill_table(table, sheet.header, sheet.names(path), body, sheet.titles, request)

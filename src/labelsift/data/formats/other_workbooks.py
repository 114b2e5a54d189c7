"""xls, xlsb and ods workbooks. They cannot be written, so the fixed copy is an xlsx of values."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from labelsift.data.edits import Edits, Written
from labelsift.data.formats import workbook
from labelsift.data.table import Request

read = workbook.read

_MOMENT = re.compile(r"(?a)(19\d\d|[2-9]\d{3})-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{3})?)?")
_TIME = re.compile(r"(?a)(?:1899-12-31 )?(\d\d:\d\d:\d\d(\.\d{3})?)")


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    from openpyxl import Workbook

    book, chosen = Workbook(write_only=True), None
    for name, left, texts, typed in workbook.all_cells(path):
        sheet = book.create_sheet(name)
        chosen = sheet.title if name == request.sheet else chosen
        columns = [
            zip(own.to_pylist(), is_typed.is_valid().to_pylist(), strict=True)
            for own, is_typed in zip(texts, typed, strict=True)
        ]
        for row in zip(*columns, strict=True):
            sheet.append([None] * left + [_cell(sheet, *cell) for cell in row])
    with TemporaryDirectory(prefix="labelsift-") as folder:
        book.save(values := Path(folder, f"{path.stem}.xlsx"))
        workbook.write(values, Request(request.wanted, chosen, found=request.found), edits, out)
    return Written(
        [
            f"The copy has the values of {path.name}, without its formats and formulas. "
            "To keep those, save it as .xlsx and audit that."
        ]
    )


def _cell(sheet: Any, text: str | None, typed: bool) -> Any:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    if not text:
        return None
    if typed:
        return text == "true" if text in ("true", "false") else float(text)
    with suppress(ValueError):
        if _MOMENT.fullmatch(text):
            return datetime.fromisoformat(text) if ":" in text else date.fromisoformat(text)
        if clock := _TIME.fullmatch(text):
            return time.fromisoformat(clock[1])
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", text))
    cell.data_type = "s"  # or a text that starts with = would become a formula
    return cell

"""xls, xlsb and ods workbooks. They cannot be written, so the fixed copy is an xlsx of values."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from labelsift.data.edits import Edits, Written
from labelsift.data.formats import workbook
from labelsift.data.table import Request

read = workbook.read

_MOMENT = re.compile(r"(19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}")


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
    if _MOMENT.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", text))
    cell.data_type = "s"  # or a text that starts with = would become a formula
    return cell

"""Write labelsift's own CSV files, in which users' text stays text in a spreadsheet."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.common.atomic import atomic
from labelsift.common.parallel import blocks

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_HARMLESS = re.compile(r"\s*([+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?%?|[+-]+|[=@])\s*")
_NEEDS_QUOTES = re.compile(r'[,;"\r\n\t]')


def csv_cell(text: str) -> str:
    """With an apostrophe before what a spreadsheet would run as a formula. Numbers stay."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_csv(path: Path | str, header: Sequence[str], columns: Sequence[Any]) -> None:
    """Columns are arrays or lists of one length. None and NaN become empty cells.

    Floats are written in full, so round them first.
    """
    with (
        atomic(Path(path)) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        file.write(",".join(map(_field, header)) + "\n")
        for block in blocks(len(columns[0]), 50_000):
            rows = zip(*(_fields(column[block]) for column in columns), strict=True)
            file.write("\n".join(",".join(row) or '""' for row in rows) + "\n")


def _fields(values: Any) -> list[str]:
    if isinstance(values, np.ndarray) and values.dtype.kind in "biu":
        return list(map(str, values.tolist()))
    if isinstance(values, np.ndarray) and values.dtype == np.float64:
        return ["" if text == "nan" else text for text in map(repr, values.tolist())]
    texts = {value: _field(value) for value in set(values) if isinstance(value, str)}
    return [texts.get(value) or _field(value) for value in values]


def _field(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None or value != value else _field(str(value))
    text = csv_cell(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text

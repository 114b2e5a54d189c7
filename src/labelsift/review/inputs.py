"""Get at the rows behind a stored audit: its input again, or a copy of what was in memory."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from labelsift.auditing.assessment import Assessment
from labelsift.auditing.folder import ROWS
from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError
from labelsift.data import Column, Dataset, reread
from labelsift.review.cells import readable
from labelsift.review.matching import RowFinder

FORMAT_VERSION = 1


def keep_inputs(assessment: Assessment, dataset: Dataset, folder: Path) -> None:
    """Copy the readable columns of data that have no file."""
    columns = [column for column in dataset.columns if readable(column)]
    arrays: dict = {}
    for number, column in enumerate(columns):
        if column.kind in ("text", "category", "image"):
            arrays[f"values {number}"], arrays[f"ends {number}"] = _packed(column.values)
        else:
            arrays[f"values {number}"] = column.values
    about = {"version": FORMAT_VERSION, "columns": [[c.name, c.kind] for c in columns]}
    about["keys"] = RowFinder(assessment).edition.keys
    with atomic(folder / ROWS) as draft:
        np.savez(draft, about=json.dumps(about), **arrays)


def find_inputs(assessment: Assessment, folder: Path | None) -> tuple[Dataset | None, str]:
    """The audited rows, or None and a sentence that says why not."""
    try:
        if assessment.source is not None:
            return replace(reread(assessment.source), labels=assessment.labels), ""
        if folder is None or not (folder / ROWS).exists():
            raise InputError("The audited data were in memory, and this folder has no copy.")
        return _read_copy(folder / ROWS, assessment), ""
    except InputError as error:
        return None, f"{error} Rows are shown by number and label only."


def _read_copy(path: Path, assessment: Assessment) -> Dataset:
    from zipfile import BadZipFile

    try:
        with np.load(path, allow_pickle=False) as arrays:
            about = json.loads(str(arrays["about"]))
            if about["version"] > FORMAT_VERSION:
                raise ValueError("a later format")
            if about.get("keys") not in (None, RowFinder(assessment).edition.keys):
                raise ValueError("it is of another audit")
            columns = []
            for number, (name, kind) in enumerate(about["columns"]):
                values = arrays[f"values {number}"]
                if f"ends {number}" in arrays:
                    values = _unpacked(values.tobytes(), arrays[f"ends {number}"].tolist())
                if len(values) != len(assessment.labels.codes):
                    raise ValueError("it has other rows than the audit")
                columns.append(Column(name, kind, values))
    except (ValueError, KeyError, TypeError, EOFError, OSError, BadZipFile) as error:
        raise InputError(f"{path.name} is damaged, or is from another audit or release.") from error
    return Dataset(columns, assessment.labels)


def _packed(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cells of any length end to end, each after a byte for its type; NumPy would pickle them."""
    parts = [_encoded(cell) for cell in cells]
    return np.frombuffer(b"".join(parts), np.uint8), np.cumsum([len(part) for part in parts])


def _encoded(cell: str | bytes | Path | None) -> bytes:
    if isinstance(cell, str):
        return b"s" + cell.encode(errors="surrogatepass")
    if isinstance(cell, Path):
        return b"p" + str(cell.absolute()).encode(errors="surrogatepass")
    return b"" if cell is None else b"b" + cell


def _unpacked(content: bytes, ends: list[int]) -> np.ndarray:
    cells = np.full(len(ends), None, object)
    for row, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if start < end:
            kind, cell = content[start : start + 1], content[start + 1 : end]
            text = "" if kind == b"b" else cell.decode(errors="surrogatepass")
            cells[row] = cell if kind == b"b" else Path(text) if kind == b"p" else text
    return cells

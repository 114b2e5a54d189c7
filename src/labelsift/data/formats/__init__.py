"""One module a file format. Each has `read(path, request)` and `write(path, request, edits, out)`.

They are imported on use, so that a CSV file never pays for the libraries of the others.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from labelsift.common.errors import InputError

_BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".data", ""], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm"], "workbook"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
}


def format_name(path: Path) -> str | None:
    return "folder" if path.is_dir() else _BY_SUFFIX.get(path.suffix.lower())


def format_of(path: Path) -> ModuleType:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if (name := format_name(path)) is None:
        raise InputError(
            f"{path.name}: {path.suffix} files cannot be read. "
            "Give a CSV, TSV, xlsx, Parquet or JSONL file, or a folder of class folders."
        )
    return import_module(f"{__name__}.{name}")

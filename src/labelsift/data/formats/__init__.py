"""One module a file format. Each has `read(path, request)` and `write(path, request, edits, out)`.

They are imported on use, so that a CSV file never pays for the libraries of the others.
"""

from importlib import import_module
from pathlib import Path
from types import ModuleType

from labelsift.common.errors import InputError
from labelsift.data.tree import holds_shards

BY_SUFFIX = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".data", ""], "delimited"),
    **dict.fromkeys([".xlsx", ".xlsm"], "workbook"),
    **dict.fromkeys([".xls", ".xlsb", ".ods"], "other_workbooks"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".gz", ".zip"], "packed"),
}


def format_name(path: Path) -> str | None:
    if path.is_dir():
        return "shards" if holds_shards(path) else "folder"
    return BY_SUFFIX.get(path.suffix.lower())


def format_of(path: Path) -> ModuleType:
    if not path.exists():
        raise InputError(f"There is no file or folder {path}.")
    if (name := format_name(path)) is None:
        raise InputError(
            f"{path.name}: {path.suffix} files cannot be read. "
            "Give a CSV, TSV, workbook, Parquet or JSON file, or a folder of class folders."
        )
    return import_module(f"{__name__}.{name}")


def fixed_suffixes(path: Path) -> list[str]:
    """How the name of a file's fixed copy may end, with the usual ending first."""
    if format_name(path) == "other_workbooks":
        return [".xlsx"]
    inner = Path(path.stem).suffix
    if path.suffix.lower() == ".gz" and inner.lower() in BY_SUFFIX:
        return [inner + path.suffix, path.suffix, inner]
    return [path.suffix]

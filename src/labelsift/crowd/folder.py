"""The folder that `labelsift consensus` writes. Nothing in it is read back."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.common.atomic import atomic_files
from labelsift.common.destination import check_folder
from labelsift.crowd.tables import Columns
from labelsift.data import Column, Dataset, arrow, write_csv

LABEL = "label"
SUMMARY, LABELLED = "consensus.json", "labelled.parquet"
TABLES = ("consensus.csv", "label_again.csv", "annotators.csv", "confusions.csv")


def check_destination(folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse a folder in which the results would overwrite the user's own files."""
    names = (*TABLES, SUMMARY, LABELLED)
    ours = names if (folder / SUMMARY).exists() else ()
    check_folder(folder, "a consensus", replaced=names, ours=ours, inputs=inputs)


def save_consensus(
    folder: Path, tables: Sequence[Columns], summary: Mapping[str, Any], labelled: pa.Table | None
) -> None:
    """`tables` are in the order of TABLES."""
    from pyarrow import parquet

    with atomic_files(folder) as draft:
        for name, table in zip(TABLES, tables, strict=True):
            columns = [each.round(4) if each.dtype == float else each for each in table.values()]
            write_csv(draft / name, list(table), columns)
        text = json.dumps(summary, indent=2, ensure_ascii=False)
        (draft / SUMMARY).write_text(text + "\n", encoding="utf-8", errors="replace")
        if labelled is not None:
            parquet.write_table(labelled, draft / LABELLED)
    if labelled is None:
        (folder / LABELLED).unlink(missing_ok=True)


def labelled_table(items: Dataset, groups: Column | None = None) -> pa.Table | None:
    """The inputs, any groups and splits, and the consensus: nothing that could give it away.

    None without inputs, or with a sparse matrix, which a table cannot hold.
    """
    columns, labels = items.columns, items.labels
    if not columns or not all(isinstance(column.values, np.ndarray) for column in columns):
        return None
    of_one_type = len(set(map(type, labels.values))) == 1
    names = pa.array(labels.values if of_one_type else labels.classes)
    label = names.take(arrow.from_numpy(labels.codes, labels.codes >= 0))
    cells = {column.name: _cells(column) for column in columns}
    if groups:
        cells[groups.name] = _cells(groups)
    if items.splits is not None:
        cells.setdefault("split", arrow.from_texts(items.splits.tolist()))
    return pa.table(cells | {LABEL: label})


def _cells(column: Column) -> pa.Array:
    values = column.values
    match column.kind:
        case "number":
            return arrow.from_numpy(values, ~np.isnan(values))
        case "date":
            moments = np.nan_to_num(values * 1e3).round().astype(np.int64)
            return arrow.from_numpy(moments, ~np.isnan(values)).cast(pa.timestamp("ms"))
        case "category":
            return arrow.from_texts(values).dictionary_encode()
        case "text":
            return arrow.from_texts(values)
        case "vector":
            flat = arrow.from_numpy(values.ravel())
            return pa.FixedSizeListArray.from_arrays(flat, values.shape[1])
    pictures = [
        {"path": str(cell.absolute())} if isinstance(cell, Path) else cell and {"bytes": cell}
        for cell in values
    ]
    kind = pa.struct({"bytes": pa.large_binary(), "path": pa.string()})
    return pa.array([each or None for each in pictures], kind)

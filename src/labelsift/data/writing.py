"""Write a fixed copy of the user's data, in the form that it came in."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.common.atomic import atomic
from labelsift.common.destination import refuse_overlap, require_empty
from labelsift.common.errors import InputError
from labelsift.data import frames, hugging_face
from labelsift.data.dataset import Source
from labelsift.data.edits import Edits, Written, edit_arrow
from labelsift.data.formats import fixed_suffixes, format_of
from labelsift.data.names import find_name
from labelsift.data.source import unchanged_path
from labelsift.data.table import Request


def check_output(source: Source, out: Path) -> None:
    """Refuse an output that would touch the input, or that is named as another format."""
    path = Path(source.path)
    refuse_overlap(path, out)
    if path.is_dir():
        require_empty(out)
    elif out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file name, as {default_output(path)}.")
    elif out.suffix.lower() not in map(str.lower, suffixes := fixed_suffixes(path)):
        form = f"the format of {path.name}" if path.suffix in suffixes else "to be an xlsx workbook"
        name = default_output(path) if out.stem == path.stem else out.stem + suffixes[0]
        raise InputError(f"The fixed file has {form}. Name it {name}, not {out.name}.")


def default_output(path: Path) -> Path:
    if path.is_dir():
        return Path(f"{path.name}.fixed")
    suffix = fixed_suffixes(path)[0]
    stem = path.name.removesuffix(suffix) if path.name.endswith(suffix) else path.stem
    return Path(f"{stem}.fixed{suffix}")


def write_fixed(source: Source, edits: Edits, out: Path) -> Written:
    check_output(source, out)
    path = unchanged_path(source)
    encoding, found = source.options.get("encoding"), source.options.get("found", ())
    request = Request([edits.column], source.sheet, encoding, [edits.column], found, path.parent)
    with atomic(out) as draft:
        return format_of(path).write(path, request, edits, draft)


def fixed_frame(data: Any, edits: Edits) -> Any:
    """A table or Hugging Face data set of the same type, with the same index and column types."""
    if frames.backend_of(data) == "polars" and hasattr(data, "collect"):
        return fixed_frame(data.collect(), edits).lazy()
    if isinstance(data, pa.RecordBatch):
        return fixed_frame(pa.table(data), edits).combine_chunks().to_batches()[0]
    table = frames.from_memory(data)
    name = find_name(edits.column, table.cells, table.name)
    position = list(table.cells).index(name)
    if hugging_face.is_hugging_face(data):
        edits = replace(edits, column=name)
        return hugging_face.fixed_dataset(
            data, edits, table.cells[name], table.class_names.get(name)
        )
    if isinstance(data, pa.Table):
        return edit_arrow(data, position, edits, table.class_names.get(name))
    if frames.backend_of(data) == "polars" and hasattr(data, "to_series"):
        import polars

        old = data.to_series(position)
        values = _relabelled(old.to_list(), edits)
        new = polars.Series(old.name, values, old.dtype)
        return data.with_columns(new).filter(polars.Series(edits.kept(len(data))))
    if hasattr(data, "iloc"):
        return _fixed_pandas(data, position, edits)
    raise InputError(
        f"A {type(data).__name__} cannot be fixed. Give a pandas, polars or pyarrow table, "
        "or a Hugging Face data set."
    )


def _fixed_pandas(data: Any, position: int, edits: Edits) -> Any:
    import pandas

    old = data.iloc[:, position]
    values, dtype = _relabelled(old.tolist(), edits), old.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        unseen = {new.value for new in edits.relabel.values() if new.like is None}
        dtype = old.cat.add_categories(sorted(unseen - set(dtype.categories))).dtype
    fixed = data.copy(deep=False)  # the last line copies
    fixed.isetitem(position, pandas.Series(values, data.index, dtype))
    return fixed.iloc[np.flatnonzero(edits.kept(len(data)))]


def _relabelled(values: list[Any], edits: Edits) -> list[Any]:
    new = {
        row: to.value if to.like is None else values[to.like] for row, to in edits.relabel.items()
    }
    return [new.get(row, value) for row, value in enumerate(values)]

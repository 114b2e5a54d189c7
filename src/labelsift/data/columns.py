"""Turn a table's cells into a `Column` of a given kind."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.common.errors import InputError
from labelsift.data import arrow, spelling
from labelsift.data.dataset import Column, Kind, Style, Unit
from labelsift.data.kinds import holds_chats, judge_kind
from labelsift.data.limits import MAX_CELL_BYTES, check_limit
from labelsift.data.names import clean_text, listing, plain
from labelsift.data.pictures import picture_path
from labelsift.data.table import Table, as_text

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def judged_column(table: Table, name: str) -> Column | None:
    """Of the kind that its cells show. None for a type that cannot be used."""
    cells = table.cells[name]
    if isinstance(cells, Column):
        return cells
    table.cells[name] = cells = _whole(cells)  # so that it is put together only once
    kind = "category" if name in table.class_names else judge_kind(cells, table)
    return make_column(table, name, kind) if kind else None


def make_column(table: Table, name: str, kind: Kind, usual: Style | None = None) -> Column:
    """`usual` is the style of the same column elsewhere, for cells that have two readings."""
    cells = table.cells[name]
    if isinstance(cells, Column):
        if kind == cells.kind:
            return cells
        if kind not in ("text", "category") or name not in table.originals:
            raise _wrong_kind(table, name, kind)
        # These few lists only happen to be of one length.
        cells = arrow.from_texts([*map(as_text, table.originals[name])])
    cells = _whole(cells)
    if kind == "number" and pa.types.is_time(cells.type):
        cells = cells.cast(arrow.TEXT)
    if name in table.class_names:
        cells = _class_names(cells, table.class_names[name])
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary.cast(_large(cells.type.value_type)).take(cells.indices)
    if cells.type == arrow.TEXT:
        longest = pc.max(pc.binary_length(cells)).as_py() or 0
        check_limit(longest, MAX_CELL_BYTES, "bytes in one cell", f"Column {name!r}")
        if kind in ("number", "date"):
            return _parsed(cells, table, name, kind, usual)
    try:
        values = _CONVERTERS[kind](cells, table, name)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        raise _wrong_kind(table, name, kind) from error
    unit: Unit | None = "h:mm:ss" if pa.types.is_duration(cells.type) else None
    return Column(name, kind, values, table.styles.get(name), unit=unit)


def as_matrix(table: Table) -> np.ndarray:
    """All the columns, read as numbers."""
    return np.stack([make_column(table, name, "number").values for name in table.cells], axis=1)


def _whole(cells: pa.Array | pa.ChunkedArray) -> pa.Array:
    large = _large(cells.type)
    cells = arrow.whole(cells if large == cells.type else cells.cast(large))
    return cells.storage if isinstance(cells.type, pa.FixedShapeTensorType) else cells


def _large(kind: pa.DataType) -> pa.DataType:
    """The type that can hold more than 2 GB in one piece."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_large(field.type)) for field in kind])
    if arrow.is_binary(kind):
        return pa.large_binary()
    return arrow.TEXT if arrow.is_text(kind) else kind


def _wrong_kind(table: Table, name: str, kind: Kind) -> InputError:
    return InputError(f"{table.name}: column {name!r} cannot be read as {kind}. Check its values.")


def _class_names(cells: pa.Array, names: list[str]) -> pa.Array:
    numbers = arrow.to_numpy(cells, np.int64, -1)
    known = (numbers >= 0) & (numbers < len(names))
    return arrow.from_texts(names).take(arrow.from_numpy(numbers, known))


def _parsed(cells: pa.Array, table: Table, name: str, kind: Kind, usual: Style | None) -> Column:
    if kind == "date":
        parsed = spelling.parse_dates(pc.utf8_trim_whitespace(cells), usual)
    else:
        if table.sheet and spelling.plain_numbers(cells) is not None:
            usual = "0.5"  # as a workbook's real numbers come, whatever its language
        parsed = spelling.parse_numbers(cells, table.decimal_comma, usual)
        if np.isnan(parsed.values).all():
            codes, words = _strings(spelling.without_missing(cells))
            if not np.isnan(truths := list(map(spelling.truth_value, words))).any():
                parsed = spelling.Parsed(np.append(truths, np.nan)[codes])
    column = Column(name, kind, *parsed)
    # An audit is the same if all of a column's numbers are a thousand times too large.
    if column.guessed and (kind == "date" or spelling.mixes_scales(cells)):
        table.notes.append(guess_note(column))
    _note_unread(cells, column.values, table, name, kind)
    return column


def guess_note(column: Column) -> str:
    if column.kind == "date":
        return (
            f"The dates in {column.name!r} were read as day/month/year. "
            "If the month comes first, write them as 2024-01-31."
        )
    style = column.style or "0.5"
    mark, meaning = style[1], "thousands" if "000" in style else "decimals"
    return (
        f"In {column.name!r}, the {mark!r} of numbers like 1{mark}234 was taken to set off "
        f"{meaning}. If that is wrong, save the column without thousands separators."
    )


def _numbers(cells: pa.Array, table: Table, name: str) -> np.ndarray:
    return _seconds(cells) if pa.types.is_duration(cells.type) else arrow.to_floats(cells)


def _dates(cells: pa.Array, table: Table, name: str) -> np.ndarray:
    if arrow.is_number(cells.type):  # pandas writes dates to JSON as milliseconds
        numbers = arrow.to_floats(cells)
        sizes = np.abs(known := numbers[~np.isnan(numbers)])
        if len(known) and not 1e10 < np.median(sizes) < 1e13:
            raise InputError(
                f"{table.name}: column {name!r} should hold dates, not {known[0]:.15g}."
            )
        return numbers / 1e3
    return _seconds(cells if pa.types.is_timestamp(cells.type) else cells.cast(pa.timestamp("ms")))


def _seconds(cells: pa.Array) -> np.ndarray:
    return arrow.to_numpy(cells.cast(pa.int64()), np.float64, np.nan) / _PER_SECOND[cells.type.unit]


def _note_unread(cells: pa.Array, values: np.ndarray, table: Table, name: str, kind: Kind) -> None:
    if np.isnan(values).sum() == cells.null_count:
        return
    gaps = pc.utf8_trim_whitespace(cells.filter(arrow.from_numpy(np.isnan(values))))
    if not len(unread := spelling.without_missing(gaps).drop_null()):
        return
    examples = listing(pc.unique(unread)[:3].to_pylist())
    lone_word = len(pc.unique(unread)) == 1 and spelling.is_placeholder(unread[0].as_py())
    if np.isnan(values).all() and not (table.excerpt or lone_word):
        raise InputError(f"{table.name}: column {name!r} should hold {kind}s, not {examples}.")
    table.notes.append(
        f"In {name!r}, cells that are not {kind}s count as missing: {len(unread):,}, as {examples}."
    )


def _strings(cells: pa.Array, joint: str = " ") -> tuple[np.ndarray, list[str]]:
    if holds_chats(cells.type):
        cells = arrow.from_texts(list(map(as_text, cells.to_pylist())))
    elif arrow.is_list(cells.type):
        cells = pc.binary_join(cells.cast(pa.large_list(arrow.TEXT)), arrow.from_texts([joint])[0])
    if pa.types.is_floating(cells.type):
        cells = arrow.blank_out(cells, pc.is_nan(cells))
    codes, distinct = arrow.factorize(cells.cast(arrow.TEXT))
    return codes, distinct.to_pylist()


def _categories(cells: pa.Array, table: Table, name: str) -> np.ndarray:
    codes, levels = _strings(cells, ", ")
    levels = [
        text.lower() if text.lower() in ("true", "false") else text for text in map(plain, levels)
    ]
    return arrow.objects([*(level or None for level in levels), None])[codes]


def _texts(cells: pa.Array, table: Table, name: str) -> np.ndarray:
    codes, texts = _strings(cells)
    return arrow.objects([*map(clean_text, texts), None])[codes]


def _images(cells: pa.Array, table: Table, name: str) -> np.ndarray:
    def picture(cell: Any) -> Any:
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, str):
            return picture_path(cell.strip(), table.folder) if cell.strip() else None
        if cell is None or isinstance(cell, bytes):
            return cell
        raise _wrong_kind(table, name, "image")

    return arrow.objects([picture(cell) for cell in cells.to_pylist()])


def _vectors(cells: pa.Array, table: Table, name: str) -> np.ndarray:
    if cells.type == arrow.TEXT and (cells := spelling.parse_lists(cells)) is None:
        raise _wrong_kind(table, name, "vector")
    widths = pc.unique(pc.list_value_length(cells).drop_null()).to_pylist()
    if len(widths) != 1:
        raise _wrong_kind(table, name, "vector")
    dtype = np.float64 if cells.type.value_type.bit_width > 32 else np.float32
    known = arrow.mask(cells.is_valid())
    rows = arrow.to_numpy(cells.flatten(), dtype, np.nan).reshape(known.sum(), widths[0])
    if known.all():
        return rows
    matrix = np.full((len(cells), widths[0]), np.nan, dtype)
    matrix[known] = rows
    return matrix


_CONVERTERS = {
    "number": _numbers,
    "date": _dates,
    "category": _categories,
    "text": _texts,
    "image": _images,
    "vector": _vectors,
}

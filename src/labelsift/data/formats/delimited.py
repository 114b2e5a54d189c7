"""CSV and TSV."""

import csv
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.edits import Edits, Written, splice
from labelsift.data.encoding import TextFile, read_text_file
from labelsift.data.formats.csv_layout import Dialect, Layout, find_layout
from labelsift.data.formats.grid import fill_table
from labelsift.data.limits import MAX_CELL_BYTES, check_limit
from labelsift.data.table import Request, Table


def read(path: Path, request: Request) -> Table:
    file = read_text_file(path, request.encoding)
    return _read(file, find_layout(file, request.wanted))[0]


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """Every byte stays but those of the changed labels and the dropped rows."""
    file = read_text_file(path, request.encoding)
    layout = find_layout(file, request.wanted)
    positions = _read(file, layout)[1]
    changed = {int(positions[row]): row for row in (*edits.relabel, *edits.drop)}
    column, parts = layout.names.index(edits.column), []
    for position, record in enumerate(_body_records(file, layout)):
        if (row := changed.get(position)) is None:
            continue
        if row in edits.drop:
            parts.append((*record.span(), b""))
        else:
            label = str(edits.relabel[row].value)
            parts.append((*record.span(1), _relabel(record[1], column, label, layout, file)))
    out.write_bytes(file.restore(splice(file.content, parts)))
    return Written()


def _relabel(record: bytes, column: int, label: str, layout: Layout, file: TextFile) -> bytes:
    dialect, new = layout.dialect, label.encode()
    record += dialect.separator * (column + 1 - len(dialect.spans(record)))
    start, end = dialect.spans(record)[column]
    old = record[start:end]
    padding = old[: len(old) - len(old.lstrip(b" "))] if dialect.padded else b""
    splits_row = any(mark in new for mark in (dialect.separator, b"\r", b"\n"))
    if splits_row and not dialect.quoted:
        raise InputError(
            f"The label {label!r} cannot be written in {file.name}, which has no quoting."
        )
    if dialect.quoted and old.startswith(padding + b'"'):
        new = padding + _in_quotes(new)
    elif dialect.quoted and (splits_row or b'"' in new):
        new = _in_quotes(new)
    elif padding and not new.startswith(b" ") and record.count(dialect.separator + b" ") > 1:
        new = padding + new
    return record[:start] + new + record[end:]


def _in_quotes(text: bytes) -> bytes:
    return b'"' + text.replace(b'"', b'""') + b'"'


def _read(file: TextFile, layout: Layout) -> tuple[Table, np.ndarray]:
    """The table, and for each of its rows the position among the file's lines with content."""
    columns = None
    if layout.regular:
        columns = _parse(_body(file, layout), layout.dialect, layout, 1 << 23)
    if columns is None:
        evened = _copy_for_arrow(_evened_out(file, layout))
        columns = _parse(evened, Dialect(b",", True), layout, 4 * MAX_CELL_BYTES)
    if columns is None:
        raise InputError(f"{file.name} cannot be read as CSV. Save it again as CSV in UTF-8.")
    table = Table(file.name, 0, decimal_comma=layout.decimal_comma, notes=file.notes)
    return table, fill_table(table, layout.header, layout.names, columns, layout.titles)


def _body(file: TextFile, layout: Layout) -> pa.NativeFile:
    if file.encoding != "utf-8":
        return _copy_for_arrow(file.content[layout.body :])
    stream = pa.OSFile(os.fsencode(file.path))  # saves a copy in memory
    stream.seek(len(file.mark) + layout.body)
    return stream


def _copy_for_arrow(content: bytes) -> pa.NativeFile:
    """If one of Arrow's threads lets go of Python's bytes as Python exits, the process aborts."""
    stream = pa.BufferOutputStream()
    stream.write(content)
    return pa.BufferReader(stream.getvalue())


def _parse(
    body: pa.NativeFile, dialect: Dialect, layout: Layout, block: int
) -> list[pa.Array] | None:
    """Every cell as text, or None if the rows are not all as wide as the header.

    Blocks of `block` bytes are parsed side by side, and a row must fit into one.
    """
    if body.tell() == body.size():
        return [arrow.from_texts([]) for _ in layout.names]
    try:
        return pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=layout.names, block_size=block),
            pyarrow.csv.ParseOptions(
                delimiter=dialect.separator.decode(),
                quote_char='"' if dialect.quoted else False,
                newlines_in_values=dialect.quoted,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(layout.names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        ).columns
    except pa.ArrowInvalid:
        return None


def _body_records(file: TextFile, layout: Layout) -> Iterator[re.Match[bytes]]:
    return (record for record in layout.dialect.records(file.content, layout.body) if record[1])


def _evened_out(file: TextFile, layout: Layout) -> bytes:
    """The rows as plain CSV, each as wide as the header. Only empty cells are added or removed."""
    width, text = len(layout.names), io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for record in _body_records(file, layout):
        cells = layout.dialect.split(record[1])
        check_limit(max(map(len, cells)), MAX_CELL_BYTES, "bytes in one cell", file.name)
        if "".join(cells[width:]).strip():
            raise InputError(
                f"{file.name}, line {file.line_at(record.start())}: {len(cells)} cells, but the "
                f"header has {width}. Put quotes around a cell that holds "
                f"{layout.dialect.separator.decode()!r}."
            )
        if len(cells) < width and not layout.dialect.quoted and b'"' in record[1]:
            raise InputError(
                f"{file.name}, line {file.line_at(record.start())}: too few cells, in a file whose "
                'quotes do not pair up. Inside a quoted cell, write each quote twice ("").'
            )
        writer.writerow(cells[:width] + [""] * (width - len(cells)))
    return text.getvalue().encode()

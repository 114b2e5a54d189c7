"""CSV and TSV."""

from pathlib import Path

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data import arrow
from labelsift.data.edits import Edits, Written, splice
from labelsift.data.encoding import TextFile
from labelsift.data.formats.csv_cells import body_records, read_columns
from labelsift.data.formats.csv_layout import Layout
from labelsift.data.formats.csv_pieces import Pieces, open_pieces
from labelsift.data.formats.grid import fill_table
from labelsift.data.spelling import plain_style
from labelsift.data.table import Request, Table


def read(path: Path, request: Request) -> Table:
    return _read(open_pieces(path, request), request)[0]


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """Every byte stays but those of the changed labels and the dropped rows."""
    pieces = open_pieces(path, request)
    positions, counts = _read(pieces, request)[1:]
    changed = {int(positions[row]): row for row in (*edits.relabel, *edits.drop)}
    column = pieces.layout.names.index(edits.column)
    with out.open("wb") as copy:
        for number in range(len(pieces)):
            (file, layout), parts = pieces.piece(number), []
            for position, record in enumerate(body_records(file, layout), sum(counts[:number])):
                if (row := changed.get(position)) is None:
                    continue
                if row in edits.drop:
                    parts.append((*record.span(), b""))
                else:
                    new = _relabel(record[1], column, str(edits.relabel[row].value), layout, file)
                    parts.append((*record.span(1), new))
            copy.write(file.restore(splice(file.content, parts)))
    return Written()


def _read(pieces: Pieces, request: Request) -> tuple[Table, np.ndarray, list[int]]:
    """The table, each row's position among the lines with content, and how many each piece has."""
    file, layout = pieces.first, pieces.layout
    columns, counts = read_columns(pieces, request.as_text)
    table = Table(file.name, 0, decimal_comma=layout.decimal_comma, notes=file.notes)
    for name, cells in zip(layout.names, columns, strict=True):
        if arrow.is_number(cells.type) and (
            style := plain_style(arrow.to_floats(cells), layout.decimal_comma)
        ):
            table.styles[name] = style
    positions = fill_table(table, layout.header, layout.names, columns, layout.titles, request)
    return table, positions, counts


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

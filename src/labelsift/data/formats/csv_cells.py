"""Parse a delimited file's rows into columns."""

import csv
import io
import re
from collections.abc import Collection, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from labelsift.common.errors import InputError
from labelsift.common.parallel import thread_map
from labelsift.data import arrow, spelling
from labelsift.data.encoding import TextFile
from labelsift.data.formats.csv_layout import Dialect, Layout
from labelsift.data.formats.csv_pieces import Pieces
from labelsift.data.limits import MAX_CELL_BYTES, check_limit
from labelsift.data.names import loose


def read_columns(
    pieces: Pieces, as_text: Collection[str] | None
) -> tuple[list[pa.Array], list[int]]:
    """The columns, and the number of rows in each piece.

    They are text, but in a file of several pieces plain numbers become numbers at once: as text
    they would take two or three times the room. `as_text` names exceptions, and None means all.
    """
    first, comma = _texts(*pieces.piece(0)), pieces.layout.decimal_comma
    if len(pieces) == 1:
        return first, [len(first[0])]
    spelt = set(map(loose, pieces.layout.names if as_text is None else as_text))
    numeric = {
        at
        for at, name in enumerate(pieces.layout.names)
        if loose(name) not in spelt and _starts_with_numbers(first[at], comma)
    }
    columns, counts = _gather(pieces, range(len(first)), numeric)
    if spoilt := numeric - columns.keys():
        columns |= _gather(pieces, spoilt, set())[0]
    return [columns[at] for at in range(len(first))], counts


def body_records(file: TextFile, layout: Layout) -> Iterator[re.Match[bytes]]:
    return (record for record in layout.dialect.records(file.content, layout.body) if record[1])


def _starts_with_numbers(texts: pa.Array, comma: bool) -> bool:
    numbers = spelling.sure_numbers(texts, comma)
    if numbers is None or np.isnan(numbers).all():
        return False
    if any(cell and not cell.strip("-–—") for cell in texts[:5].to_pylist()):
        return False  # a dash may belong to a row of units
    return not spelling.mixes_scales(texts)


def _gather(
    pieces: Pieces, wanted: Collection[int], numeric: set[int]
) -> tuple[dict[int, pa.Array], list[int]]:
    """Without the `numeric` columns that turn out to hold something else."""

    def parse(number: int) -> tuple[int, dict, dict]:
        cells, comma = _texts(*pieces.piece(number)), pieces.layout.decimal_comma
        numbers = {
            at: (spelling.sure_numbers(cells[at], comma), arrow.mask(cells[at].is_null()))
            for at in numeric
        }
        return len(cells[0]), numbers, {at: cells[at] for at in wanted if at not in numeric}

    # Pages that are never written take no memory.
    stores = {at: (np.empty(pieces.most_rows), np.zeros(pieces.most_rows, bool)) for at in numeric}
    chunks: dict[int, list] = {at: [] for at in wanted if at not in numeric}
    counts, done = [], 0
    for count, numbers, texts in thread_map(parse, range(len(pieces))):
        for at, (values, empty) in numbers.items():
            if values is None:
                stores.pop(at, None)
            elif at in stores:
                stores[at][0][done : done + count] = values
                stores[at][1][done + np.flatnonzero(empty)] = True
        for at, cells in texts.items():
            chunks[at] += cells.chunks
        counts.append(count)
        done += count
    columns = {at: pa.chunked_array(parts, pa.string()) for at, parts in chunks.items()}
    for at, (values, empty) in stores.items():
        columns[at] = arrow.from_numpy(values[:done], ~empty[:done] if empty.any() else None)
    return columns, counts


def _texts(file: TextFile, layout: Layout) -> list[pa.ChunkedArray]:
    columns = None
    if layout.regular:
        columns = _parse(memoryview(file.content)[layout.body :], layout.dialect, layout, 1 << 22)
    if columns is None:
        columns = _parse(_evened_out(file, layout), Dialect(b",", True), layout, 4 * MAX_CELL_BYTES)
    if columns is None:
        raise InputError(f"{file.name} cannot be read as CSV. Save it again as CSV in UTF-8.")
    return columns


def _parse(
    body: bytes | memoryview, dialect: Dialect, layout: Layout, block: int
) -> list[pa.ChunkedArray] | None:
    """Every cell as text, or None if the rows are not all as wide as the header.

    Blocks of `block` bytes are parsed side by side, and a row must fit into one.
    """
    if not body:
        return [pa.chunked_array([arrow.from_texts([]).cast(pa.string())]) for _ in layout.names]
    # A copy: if one of Arrow's threads lets go of Python's bytes as Python exits, it aborts.
    copy = pa.allocate_buffer(len(body))
    pa.FixedSizeBufferWriter(copy).write(body)
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(copy),
            pyarrow.csv.ReadOptions(
                column_names=layout.names, block_size=block, use_threads=len(body) > block
            ),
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


def _evened_out(file: TextFile, layout: Layout) -> bytes:
    """The rows as plain CSV, each as wide as the header. Only empty cells are added or removed."""
    width, text = len(layout.names), io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    for record in body_records(file, layout):
        if len(record[1]) > MAX_CELL_BYTES:
            longest = max(end - start for start, end in layout.dialect.spans(record[1]))
            check_limit(longest, MAX_CELL_BYTES, "bytes in one cell", file.name)
        cells = layout.dialect.split(record[1])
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

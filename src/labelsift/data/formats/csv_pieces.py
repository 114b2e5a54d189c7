"""Cut a large delimited file between its rows, so that it is never in memory whole."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

from labelsift.common.errors import InputError
from labelsift.data.encoding import TextFile, as_text_file, read_text_file
from labelsift.data.formats.csv_layout import Layout, find_layout, is_regular
from labelsift.data.limits import MAX_CELL_BYTES, MAX_CELLS, MAX_ROWS, check_limit
from labelsift.data.table import Request

PIECE_BYTES = 1 << 23


class Span(NamedTuple):
    start: int
    size: int
    lines_before: int


@dataclass(frozen=True)
class Pieces:
    first: TextFile
    """All of a file that is small, not in UTF-8, or not regular in its quoting."""
    layout: Layout
    others: list[Span] = field(default_factory=list)
    most_rows: int = 0
    """Of a file in several pieces."""

    def __len__(self) -> int:
        return 1 + len(self.others)

    def piece(self, number: int) -> tuple[TextFile, Layout]:
        if not number:
            return self.first, self.layout
        span = self.others[number - 1]
        with self.first.path.open("rb") as file:
            file.seek(span.start)
            content = file.read(span.size)
        piece = replace(self.first, content=content, mark=b"", lines_before=span.lines_before)
        return piece, replace(self.layout, body=0)


def open_pieces(path: Path, request: Request) -> Pieces:
    if path.stat().st_size > 2 * PIECE_BYTES and (pieces := _survey(path, request)):
        return pieces
    file = read_text_file(path, request.encoding)
    return Pieces(file, find_layout(file, request.wanted))


def _survey(path: Path, request: Request) -> Pieces | None:
    """None unless every cut is sure to lie between two rows."""
    with path.open("rb") as file:
        blocks = _blocks(file)
        try:
            first = as_text_file(path, block := next(blocks), request.encoding)
            layout = find_layout(first, request.wanted)
        except InputError:  # the cut may be to blame, and if not, the whole file will say the same
            return None
        if first.encoding != "utf-8" or not layout.dialect.quoted:
            return None
        spans: list[Span] = []
        start = lines = returns = 0
        while block:
            content = block if spans else first.content
            whole = block.endswith(b"\n") or not file.peek(1)
            if not (whole and _is_utf8(content) and is_regular(content, layout.dialect.separator)):
                return None
            spans.append(Span(start, len(block), lines))
            start, lines = start + len(block), lines + block.count(b"\n")
            returns += block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0
            if lines > MAX_ROWS + 1:
                lines += sum(rest.count(b"\n") for rest in blocks)
                check_limit(lines, MAX_ROWS, "lines", path.name)
            block = next(blocks, b"")
    check_limit(lines * len(layout.names), MAX_CELLS, "cells", path.name)
    return Pieces(first, layout, spans[1:], lines + returns + 1)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Each ends with a line outside quotes, if there is one near."""
    while block := file.read(PIECE_BYTES):
        parts, quotes, extra = [block], block.count(b'"'), 0
        while extra < MAX_CELL_BYTES and (line := file.readline(MAX_CELL_BYTES)):
            parts.append(line)
            quotes, extra = quotes + line.count(b'"'), extra + len(line)
            if quotes % 2 == 0:
                break
        yield b"".join(parts)


def _is_utf8(content: bytes) -> bool:
    try:
        return content.isascii() or bool(content.decode())
    except UnicodeError:
        return False

"""How a delimited file is laid out: its separator, its quoting and its header."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from labelsift.common.errors import InputError
from labelsift.data.encoding import TextFile
from labelsift.data.limits import MAX_CELL_BYTES, check_shape
from labelsift.data.names import HEADER_SAMPLE, column_names, count_wanted, find_header
from labelsift.data.spelling import prefers_decimal_comma

_SEPARATORS = [b",", b";", b"\t", b"|"]
_SAMPLE_BYTES = 100_000
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'


@dataclass(frozen=True)
class Dialect:
    separator: bytes
    quoted: bool
    """False where quotes are ordinary characters, as in many TSV files."""

    @property
    def padded(self) -> bool:
        """Whether spaces may stand before an opening quote, as in `a, "b"`."""
        return self.separator != b"\t"

    @property
    def cell(self) -> bytes:
        """The pattern of one cell as it stands in the file."""
        plain = rb"[^%b\r\n]*+" % re.escape(self.separator)
        padding = rb" *+" if self.padded else b""
        return rb"(?:%b%b)?+%b" % (padding, _QUOTED, plain) if self.quoted else plain

    def records(self, content: bytes, start: int = 0) -> Iterator[re.Match[bytes]]:
        """Each row, empty ones too. Group 1 is the row without its line end."""
        row = rb"(?!\Z)(%b(?:%b%b)*+)" % (self.cell, re.escape(self.separator), self.cell)
        row = row if b'"' in content else rb"(?!\Z)([^\r\n]*+)"  # the same, but quicker
        return re.compile(row + rb"(?:\r\n|\n|\r|\Z)").finditer(content, start)

    def split(self, record: bytes) -> list[str]:
        text, separator = record.decode(errors="replace"), self.separator.decode()
        if not self.quoted or '"' not in text:
            return text.split(separator)
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        lines = io.StringIO(text, newline="")
        return next(csv.reader(lines, delimiter=separator, skipinitialspace=self.padded))

    def spans(self, record: bytes) -> list[tuple[int, int]]:
        """Where each cell of a row starts and ends."""
        cell, spans, start = re.compile(self.cell), [], 0
        while start <= len(record) and (match := cell.match(record, start)):
            spans.append(match.span())
            start = match.end() + 1
        return spans


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header: list[str]
    names: list[str]
    body: int
    """The position at which the rows below the header start."""
    regular: bool
    """Whether every quoted cell starts and ends with its quotes."""
    decimal_comma: bool
    titles: int
    """How many rows with content stand above the header."""


def find_layout(file: TextFile, wanted: Sequence[str]) -> Layout:
    """The separator is the one that sets the wanted names apart and gives rows of one width."""
    if file.content.count(b"\0", 0, 1000) > min(len(file.content), 1000) / 4:
        raise InputError(f"{file.name} is not plain text. Save it as CSV in UTF-8.")
    separator = max(_SEPARATORS, key=lambda each: _fit(file, Dialect(each, True), wanted))
    regular = _first_bad_quote(file.content, separator, lenient=False) is None
    dialect = Dialect(separator, separator != b"\t" or (regular and not _joins_rows(file.content)))
    if not regular and dialect.quoted:
        _refuse_open_quote(file, separator)

    records, rows = _sample(file, dialect)
    if (position := find_header(rows, wanted)) is None:
        raise InputError(f"{file.name} is empty.")
    header, record = rows[position], records[position]
    check_shape(0, len(header), file.name)
    names = column_names(header, f"{file.name}, line {file.line_at(record.start())}")
    cells = itertools.islice(itertools.chain.from_iterable(rows[position + 1 :]), 2000)
    decimal_comma = prefers_decimal_comma(cells, on_tie=separator == b";")
    titles = sum(any(map(str.strip, row)) for row in rows[:position])
    regular = regular or not dialect.quoted
    return Layout(dialect, header, names, record.end(), regular, decimal_comma, titles)


def is_regular(content: bytes, separator: bytes) -> bool:
    """Whether these rows leave no doubt that their quotes are quoting."""
    if _first_bad_quote(content, separator, lenient=False) is not None:
        return False
    return separator != b"\t" or not _joins_rows(content)


def _sample(file: TextFile, dialect: Dialect) -> tuple[list[re.Match[bytes]], list[list[str]]]:
    records: list[re.Match[bytes]] = []
    for record in itertools.islice(dialect.records(file.content), HEADER_SAMPLE):
        if len(records) >= 30 and record.start() > _SAMPLE_BYTES:
            break
        records.append(record)
    return records, [dialect.split(record[1][: 2 * MAX_CELL_BYTES]) for record in records]


def _fit(file: TextFile, dialect: Dialect, wanted: Sequence[str]) -> tuple[float, ...]:
    if dialect.separator not in file.content[:_SAMPLE_BYTES]:
        return (0,)
    rows = _sample(file, dialect)[1]
    if (position := find_header(rows, wanted)) is None:
        return (0,)
    header = rows[position]
    widths = [len(row) for row in rows[position:] if row != [""]]
    even = widths.count(len(header)) / len(widths)
    return count_wanted(header, wanted), len(header) > 1, round(even, 1), len(header)


def _first_bad_quote(content: bytes, separator: bytes, lenient: bool) -> int | None:
    """Where a cell opens a quote that does not close at its end.

    Lenient allows what can swallow no row: spaces around the quotes, or text after a one-line pair.
    """
    if b'"' not in content:
        return None
    inside = rb"[^%b\r\n]" % re.escape(separator)
    if lenient:
        closed = rb'%b *+(?!%b)|"(?:[^"\r\n]|"")*+"' % (_QUOTED, inside)
        pattern = rb'(?:(?: *+(?:%b)%b*+|(?! *")%b*+)(?:[%b\r\n]|\Z))*+' % (
            (closed, inside, inside, re.escape(separator))
        )
    else:
        closed = rb"(?<!%b)%b(?!%b)" % (inside, _QUOTED, inside)
        within = rb'(?<=%b)%b"' % (inside, b"" if separator == b"\t" else b"(?<! )")
        pattern = rb'(?:[^"]++|%b|%b)*+' % (closed, within)
    match = re.match(pattern, content)
    return match.end() if match and match.end() < len(content) else None


def _joins_rows(content: bytes) -> bool:
    """Whether a pair of quotes in a TSV file spans lines that are each a whole row."""
    if b'"' not in content or not re.search(rb'"(?<![^\t\r\n]")(?:[^"\r\n]|"")*+[\r\n]', content):
        return False
    return len({line.count(b"\t") for line in content.splitlines() if line}) == 1


def _refuse_open_quote(file: TextFile, separator: bytes) -> None:
    if (position := _first_bad_quote(file.content, separator, lenient=True)) is not None:
        raise InputError(
            f"{file.name}, line {file.line_at(position)}: a cell opens a quote that does not close "
            'at its end. Put the cell in quotes, and write each quote inside it twice ("").'
        )

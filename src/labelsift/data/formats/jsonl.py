"""JSON Lines, and a JSON list of objects. Nested objects become columns named `outer.inner`."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from labelsift.common.errors import InputError
from labelsift.data.encoding import read_text_file
from labelsift.data.limits import MAX_JSON_DEPTH, check_shape
from labelsift.data.names import tidy
from labelsift.data.table import Request, Table

_BETWEEN = re.compile(r"[\s,\ufeff]*")


def read(path: Path, request: Request) -> Table:
    file = read_text_file(path, request.encoding)
    rows = [row for _, _, row in _records(file.content.decode(), path.name)]
    names = dict.fromkeys(name for row in rows for name in row)
    if not names:
        raise InputError(f"{path.name} is empty.")
    check_shape(len(rows), len(names), path.name)
    table = Table(path.name, len(rows), notes=file.notes)
    for name in names:
        table.add_values(name, [row.get(name) for row in rows])
    return table


def _records(text: str, name: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Each object's start and end in the text, and its flattened content."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_flat_object)
    start, stop = _skip(text, 0), len(text.rstrip())
    if text.startswith("[", start) and text.endswith("]", 0, stop):
        start, stop = _skip(text, start + 1), stop - 1
    while start < stop:
        try:
            if text[start] != "{":
                raise ValueError("expected a JSON object")
            row, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = _TOO_DEEP if isinstance(error, RecursionError) else getattr(error, "msg", error)
            raise InputError(
                f"{name}, line {text.count(chr(10), 0, start) + 1}: {cause}. "
                'Each row must be one object, as {"text": "...", "label": "..."}.'
            ) from error
        yield start, end, row
        start = _skip(text, end)


_TOO_DEEP = f"nested more than {MAX_JSON_DEPTH} levels deep"


class _Object(dict[str, Any]):
    depth = 1


def _flat_object(pairs: list[tuple[str, Any]]) -> _Object:
    row, count = _Object(), 0
    for key, value in pairs:
        if isinstance(value, _Object):
            row.depth = max(row.depth, value.depth + 1)
            row.update((f"{_name(key)}.{inner}", cell) for inner, cell in value.items())
            count += len(value)
        else:
            row[_name(key)] = value
            count += 1
    if row.depth > MAX_JSON_DEPTH:
        raise ValueError(_TOO_DEEP)
    if len(row) < count:
        raise ValueError("two keys of one object have the same name")
    return row


_name = lru_cache(maxsize=4096)(tidy)


def _skip(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    return match.end() if match else position

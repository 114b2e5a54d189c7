"""JSON Lines, and a JSON list of objects. Nested objects become columns named `outer.inner`."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from labelsift.common.errors import InputError
from labelsift.data.edits import Edits, NewLabel, Written, splice
from labelsift.data.encoding import TextFile, read_text_file
from labelsift.data.formats import label_studio
from labelsift.data.limits import MAX_JSON_DEPTH, check_shape
from labelsift.data.names import count_wanted, tidy
from labelsift.data.table import Request, Table

Span = tuple[int, int]
Part = tuple[int, int, str]

_BETWEEN = re.compile(r"[\s,\ufeff]*")
_TOO_DEEP = f"nested more than {MAX_JSON_DEPTH} levels deep"
_name = lru_cache(maxsize=4096)(tidy)


def read(path: Path, request: Request) -> Table:
    file = read_text_file(path, request.encoding)
    rows = objects_in(file)
    if label_studio.is_export(rows, request):
        table = label_studio.read_export(rows, path.name, request)
        table.notes += file.notes
        return table
    names = dict.fromkeys(name for row in rows for name in row)
    if not names:
        raise InputError(f"{path.name} is empty.")
    if len(rows) == 1 and _holds_rows(rows[0], request):
        raise InputError(
            f"{path.name} is one JSON object with the rows inside it. Save a list with an object "
            'for each row, as pandas does with orient="records".'
        )
    check_shape(len(rows), len(names), path.name)
    table = Table(path.name, len(rows), notes=file.notes, keyed=True)
    for name in names:
        table.add_values(name, [row.get(name) for row in rows])
    label_studio.read_short_export(table, rows, request)
    return table


def _holds_rows(row: dict[str, Any], request: Request) -> bool:
    """As a list for each column, as a list under some key, or by their numbers."""
    lists = [value for value in row.values() if isinstance(value, list) and value]
    even = len(lists) == len(row) > 1 and len(set(map(len, lists))) == 1
    if even and any(isinstance(each[0], str) for each in lists):  # else they may be vectors
        return True
    nested = any(isinstance(each[0], dict | list) for each in lists)
    numbered = any(name.endswith(".0") or name.startswith("0.") for name in row)
    return (nested or numbered) and not count_wanted(list(row), request.wanted)


def objects_in(file: TextFile) -> list[dict[str, Any]]:
    return [row for _, _, row in _records(file.content.decode(), file.name)]


def write(path: Path, request: Request, edits: Edits, out: Path) -> Written:
    """Every byte stays but those of the changed labels and the dropped rows."""
    file = read_text_file(path, request.encoding)
    text = file.content.decode()
    spans = [(start, end) for start, end, _ in _records(text, path.name)]
    tasks = objects_in(file) if label_studio.FOUND in (request.found or ()) else []
    if not label_studio.is_export(tasks, request):
        parts = _new_values(text, spans, edits, edits.column)
    elif target := label_studio.target_of(tasks, edits.column):
        parts = _new_answers(text, spans, edits, target)
    else:
        parts = _new_values(text, spans, edits, f"data.{edits.column}")
    last = max(set(range(len(spans))) - set(edits.drop))
    parts += [(spans[row][0], spans[row + 1][0], "") for row in edits.drop if row < last]
    parts.append((spans[last][1], spans[-1][1], ""))  # dropped rows at the end, with their commas
    out.write_bytes(file.restore(splice(text, parts).encode()))
    return Written()


def _new_values(text: str, spans: list[Span], edits: Edits, column: str) -> list[Part]:
    def spelt(new: NewLabel) -> str:
        if new.like is None:
            return json.dumps(new.value)
        start, end, _ = _find_value(text, spans[new.like][0], column, {})
        return text[start:end]

    parts, likes = [], _likes(text, spans, edits)
    for row, new in edits.relabel.items():
        start, end, frame = _find_value(text, spans[row][0], column, likes[new.like])
        parts.append((start, end, frame[0] + spelt(new) + frame[1]))
    return parts


def _new_answers(text: str, spans: list[Span], edits: Edits, target: str) -> list[Part]:
    """Relabelled Label Studio tasks, each on one line."""
    parts, likes = [], _likes(text, spans, edits)
    for row, new in edits.relabel.items():
        task = _object_at(text, spans[row])
        label_studio.relabel(task, edits.column, target, str(new.value), likes[new.like])
        parts.append((*spans[row], json.dumps(task, separators=(",", ":"))))
    return parts


def _likes(text: str, spans: list[Span], edits: Edits) -> dict[int | None, dict[str, Any]]:
    """The rows that the new labels are spelt like; an empty one where no row has the label."""
    rows = {new.like for new in edits.relabel.values()}
    return {row: {} if row is None else _object_at(text, spans[row]) for row in rows}


def _object_at(text: str, span: Span) -> dict[str, Any]:
    return json.loads(text[span[0] : span[1]], strict=False)


def _framing(column: str, like: Any) -> tuple[str, str]:
    """What stands around the column's value inside an object, nested as it is in `like`."""
    for key, value in like.items() if isinstance(like, dict) and column not in like else ():
        if isinstance(value, dict) and (inner := column.removeprefix(f"{tidy(key)}.")) != column:
            before, after = _framing(inner, value)
            return f"{json.dumps(key)}: {{{before}", f"{after}}}"
    return f"{json.dumps(column)}: ", ""


def _find_value(text: str, start: int, column: str, like: Any) -> tuple[int, int, tuple[str, str]]:
    """The span of a column's value in the object at `start`, and the text to put around a new one.

    Where the key is absent, the span is the empty place for it.
    """
    decoder, end = json.JSONDecoder(strict=False), start + 1
    while text[position := _skip(text, end)] != "}":
        key, position = decoder.raw_decode(text, position)
        position = _skip(text, text.index(":", position) + 1)
        value, end = decoder.raw_decode(text, position)
        if tidy(key) == column:
            return position, end, ("", "")
        if (inner := column.removeprefix(f"{tidy(key)}.")) != column:
            within = like.get(key) if isinstance(like, dict) else None
            if isinstance(value, dict):
                return _find_value(text, position, inner, within)
            if value is None:
                before, after = _framing(inner, within)
                return position, end, (f"{{{before}", f"{after}}}")
    before, after = _framing(column, like)
    return end, end, ((", " if end > start + 1 else "") + before, after)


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


def _skip(text: str, position: int) -> int:
    match = _BETWEEN.match(text, position)
    return match.end() if match else position

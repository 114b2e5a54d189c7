"""Spread a column of objects over columns named `outer.inner`, as a JSON file's objects are."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.limits import MAX_JSON_DEPTH
from labelsift.data.names import loose
from labelsift.data.table import Table

_MOST_KEYS = 200  # with more, the keys are data themselves, such as words with their counts


def unnest(table: Table, whole: Iterable[str]) -> None:
    """The columns that `whole` names stay as they are."""
    staying = set(map(loose, whole))
    waiting = [(name, 1) for name in table.cells]
    for name, depth in waiting:
        if loose(name) not in staying and depth < MAX_JSON_DEPTH:
            waiting += [(inner, depth + 1) for inner in _spread(table, name)]


def _spread(table: Table, name: str) -> list[str]:
    """The names of the columns that take its place, if any do."""
    cells = table.cells[name]
    if isinstance(cells, Column) or not arrow.is_text(cells.type):  # images are dicts too
        return []
    values = table.originals.get(name) or _written_objects(cells)
    if not all(value is None or isinstance(value, dict) for value in values):
        return []
    keys = {key: f"{name}.{key}" for value in values for key in value or ()}
    if not 0 < len(keys) <= _MOST_KEYS or table.cells.keys() & keys.values():
        return []
    del table.cells[name]
    table.originals.pop(name, None)
    for key, inner in keys.items():
        table.add_values(inner, [(value or {}).get(key) for value in values])
    return list(keys.values())


def _written_objects(cells: pa.Array | pa.ChunkedArray) -> Sequence[Any]:
    """Of a column of JSON, as a database exports it. Nothing for any other text."""
    if pc.any(pc.starts_with(cells.cast(arrow.TEXT), "{")).as_py():
        with suppress(ValueError, RecursionError):
            return [json.loads(cell) if cell else None for cell in cells.to_pylist()]
    return ()

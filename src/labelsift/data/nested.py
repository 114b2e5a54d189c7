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
_MOST_OTHERS = 0.1  # for each object
_EMPTY = {"None", "", "{}", "[]", "null"}


def unnest(table: Table, whole: Iterable[str]) -> None:
    """The columns that `whole` names stay as they are."""
    staying = set(map(loose, whole))
    waiting = [(name, 1) for name in table.cells]
    for name, depth in waiting:
        if loose(name) not in staying and depth < MAX_JSON_DEPTH:
            waiting += [(inner, depth + 1) for inner in _spread(table, name)]


def unnest_to(table: Table, names: Sequence[str]) -> None:
    """Spread only the objects that those columns are from. A key that no row has is empty."""
    wanted = {loose(name): name for name in names}
    nested = [name for name in wanted if "." in name]
    roots = {name.partition(".")[0] for name in nested}
    outer = {
        n for n in table.cells if loose(n).partition(".")[0] in roots and loose(n) not in wanted
    }
    unnest(table, [*names, *table.cells.keys() - outer])
    present = set(map(loose, table.cells))
    spread = tuple(f"{loose(n)}." for n in outer if n not in table.cells or _is_empty(table, n))
    for name in nested:
        if name not in present and name.startswith(spread):
            table.add_values(wanted[name], [None] * table.rows)


def _is_empty(table: Table, name: str) -> bool:
    cells = table.cells[name]
    return not isinstance(cells, Column) and {*map(str, cells.to_pylist())} <= _EMPTY


def _spread(table: Table, name: str) -> list[str]:
    """The names of the columns that take its place, if any do."""
    cells = table.cells[name]
    if isinstance(cells, Column) or not arrow.is_text(cells.type):  # images are dicts too
        return []
    values = table.originals.get(name) or _parsed(cells)
    objects = [value if isinstance(value, dict) else {} for value in values]
    keys = {key: f"{name}.{key}" for value in objects for key in value}
    if not 0 < len(keys) <= _MOST_KEYS or table.cells.keys() & keys.values():
        return []
    if others := sum(bool(value) and not isinstance(value, dict) for value in values):
        if others > _MOST_OTHERS * sum(map(bool, objects)):
            return []
        table.notes.append(f"In {name!r}, cells that are not objects count as missing: {others:,}.")
    del table.cells[name]
    table.originals.pop(name, None)
    for key, inner in keys.items():
        table.add_values(inner, [value.get(key) for value in objects])
    return list(keys.values())


def _parsed(cells: pa.Array | pa.ChunkedArray) -> list[Any]:
    """The values of a column of JSON objects, as a database exports it. Nothing for other text."""

    def parse(cell: str | None) -> Any:
        with suppress(ValueError, RecursionError):
            return json.loads(cell or "null")
        return cell

    braced = pc.mean(pc.starts_with(cells.cast(arrow.TEXT), "{")).as_py() or 0
    return list(map(parse, cells.to_pylist())) if braced > 0.5 else []

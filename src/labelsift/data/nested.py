"""Spread a column of objects over columns named `outer.inner`, as a JSON file's objects are."""

import ast
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.limits import MAX_JSON_DEPTH
from labelsift.data.names import loose, outer_names
from labelsift.data.spelling import is_missing
from labelsift.data.table import Table

_MOST_KEYS = 200  # with more, the keys are data themselves, such as words with their counts
_MOST_OTHERS = 0.1  # for each object
_FILE_FIELDS = {"path", "bytes", "array", "sampling_rate"}


def unnest(table: Table, whole: Iterable[str]) -> None:
    """The columns that `whole` names stay as they are, and so do those that are no inputs."""
    staying = set(map(loose, [*whole, *table.left_out]))
    waiting = [(name, 1) for name in table.cells]
    for name, depth in waiting:
        if loose(name) not in staying and depth < MAX_JSON_DEPTH:
            waiting += [(inner, depth + 1) for inner in _spread(table, name)]


def unnest_to(table: Table, names: Sequence[str]) -> None:
    """Add those columns, where they are keys of objects. A key that no row has is empty."""
    if not any("." in name for name in names):
        return
    present = {loose(name): name for name in table.cells}
    missing = {name for name in names if loose(name) not in present}
    outers = {outer for name in missing for outer in outer_names(name)}
    for outer in sorted(outers, key=len):
        if (column := present.get(loose(outer), outer)) not in table.cells:
            continue
        most_others = None if table.excerpt else 1  # a shard may have nothing but those
        if (objects := _objects(table, column, _values(table, column), most_others)) is None:
            continue
        keys = {f"{outer}.{key}": key for key in set().union(*objects)}
        keys = {loose(name): key for name, key in keys.items()} | keys
        inner = [name for name in missing | outers if name.startswith(f"{outer}.")]
        found = {name: keys.get(name, keys.get(loose(name))) for name in inner}
        if keys and not table.excerpt and {*found.values()} == {None}:
            continue  # they are objects of another kind
        for name, key in found.items():
            table.add_values(name, [each.get(key) for each in objects])


def with_outers(names: Iterable[str]) -> set[str]:
    """The columns that `unnest_to` may need, to give these."""
    return {each for name in names for each in (name, *outer_names(name))}


def written_value(cell: str) -> Any:
    """From JSON, or from Python's spelling, which pandas saves. Any other cell stays as it is."""
    parse = ast.literal_eval if cell.startswith(("{'", "[{'")) else json.loads
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return parse(cell)
    return cell


def _spread(table: Table, name: str) -> list[str]:
    """The names of the columns that take its place, if any do."""
    if not _seem_objects(table.cells[name]):
        return []
    values = _values(table, name)
    keys = {key: f"{name}.{key}" for value in values if isinstance(value, dict) for key in value}
    if not 0 < len(keys) <= _MOST_KEYS or table.cells.keys() & keys.values():
        return []
    if (objects := _objects(table, name, values, _MOST_OTHERS)) is None:
        return []
    del table.cells[name]
    table.originals.pop(name, None)
    for key, inner in keys.items():
        table.add_values(inner, [each.get(key) for each in objects])
    return list(keys.values())


def _seem_objects(cells: Any) -> bool:
    if isinstance(cells, Column):
        return False
    if pa.types.is_struct(cells.type):  # images and sounds are structs too
        is_file = "path" in cells.type.names and {*cells.type.names} <= _FILE_FIELDS
        return not is_file and not any(arrow.is_binary(field.type) for field in cells.type)
    if not arrow.is_text(cells.type):
        return False
    braced = pc.starts_with(cells := cells.cast(arrow.TEXT), "{")
    return pc.any(braced).as_py() and pc.mean(braced.filter(_filled(cells))).as_py() > 0.5


def _filled(cells: pa.Array) -> pa.Array:
    return pc.binary_length(cells).cast(pa.bool_())


def _values(table: Table, name: str) -> Sequence[Any]:
    if isinstance(cells := table.cells[name], Column):
        return [cells]
    values = table.originals.get(name) or cells.to_pylist()
    return [written_value(value) if isinstance(value, str) else value for value in values]


def _objects(
    table: Table, name: str, values: Sequence[Any], most_others: float | None
) -> list[dict] | None:
    """Empty for any other value. None if there are too many of those."""
    objects = [value if isinstance(value, dict) else {} for value in values]
    filled = [value for value in values if not isinstance(value, dict | None) and value != []]
    if others := sum(not (isinstance(value, str) and is_missing(value)) for value in filled):
        if most_others is not None and others > most_others * sum(map(bool, objects)):
            return None
        table.notes.append(f"In {name!r}, cells that are not objects count as missing: {others:,}.")
    return objects

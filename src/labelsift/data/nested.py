"""Spread a column of dicts over columns named `outer.inner`, as a JSON file's objects are."""

from collections.abc import Iterable

from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.limits import MAX_JSON_DEPTH
from labelsift.data.names import loose
from labelsift.data.table import Table

_MOST_KEYS = 200  # with more, the keys are data themselves, such as words with their counts


def unnest(table: Table, whole: Iterable[str]) -> None:
    """The columns that `whole` names stay as they are."""
    staying = set(map(loose, whole))
    waiting = [(name, 1) for name in table.originals]
    for name, depth in waiting:
        if loose(name) not in staying and depth < MAX_JSON_DEPTH:
            waiting += [(inner, depth + 1) for inner in _spread(table, name)]


def _spread(table: Table, name: str) -> list[str]:
    """The names of the columns that take its place, if any do."""
    values, cells = table.originals.get(name, ()), table.cells[name]
    if isinstance(cells, Column) or not arrow.is_text(cells.type):  # images are dicts too
        return []
    if not all(value is None or isinstance(value, dict) for value in values):
        return []
    keys = {key: f"{name}.{key}" for value in values for key in value or ()}
    if not 0 < len(keys) <= _MOST_KEYS or table.cells.keys() & keys.values():
        return []
    del table.cells[name], table.originals[name]
    for key, inner in keys.items():
        table.add_values(inner, [(value or {}).get(key) for value in values])
    return list(keys.values())

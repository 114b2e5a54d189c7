"""Tell whether two tables that are paired by position have their rows in different orders."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from labelsift.data import arrow
from labelsift.data.columns import make_column
from labelsift.data.dataset import Column
from labelsift.data.names import id_key, loose
from labelsift.data.table import Table


def plain_columns(table: Table) -> list[str]:
    """Those of text or numbers."""
    return [
        name
        for name, cells in table.cells.items()
        if not isinstance(cells, Column)
        and (arrow.is_text(cells.type) or arrow.is_number(cells.type))
    ]


def as_texts(table: Table, name: str) -> np.ndarray:
    return make_column(table, name, "text").values


def reordered_column(
    table: Table, names: Iterable[str], other: Table, rows: np.ndarray | slice = slice(None)
) -> str | None:
    """The first of `names` whose cells those `rows` of the other table have in another order,
    or which mostly name its other rows."""
    twins = {loose(name): name for name in reversed(plain_columns(other))}
    for name in (name for name in names if loose(name) in twins):
        ours, every = (
            arrow.objects([*map(id_key, as_texts(*each))])
            for each in ((table, name), (other, twins[loose(name)]))
        )
        elsewhere = set(every) - set(every[rows])
        strays = sum(cell in elsewhere for cell in ours)
        if strays > len(ours) / 2 or is_reordered(ours.tolist(), every[rows].tolist()):
            return name
    return None


def is_reordered(ours: list[str], theirs: list[str]) -> bool:
    # One odd id must not hide that the rest are shuffled or shifted.
    once = [{cell for cell, n in Counter(cells).items() if n == 1} for cells in (ours, theirs)]
    if len(ids := once[0] & once[1]) >= 0.9 * len(ours):
        return any(cell in ids and cell != other for cell, other in zip(ours, theirs, strict=True))
    return ours != theirs and Counter(ours) == Counter(theirs)

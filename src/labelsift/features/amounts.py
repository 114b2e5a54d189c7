"""Amounts in mixed units, such as `45m` beside `2h 8m` or `950 g` beside `1.2 kg`."""

import re
from collections.abc import Sequence

import numpy as np

from labelsift.data.compound import units_of
from labelsift.data.dataset import DAY

_SIZES: dict[str, dict[str, float]] = {  # stored models name these, so they may only grow
    "count": {"": 1, "k": 1e3, "m mn million": 1e6, "b bn billion": 1e9},
    "time": {
        "ms": 1e-3,
        "s sec second": 1,
        "m min minute": 60,
        "h hr hour": 3_600,
        "d day": DAY,
        "w wk week": 7 * DAY,
        "mo month": 30.44 * DAY,
        "y yr year": 365.25 * DAY,
    },
    "mass": {"mg": 1e-3, "g gram": 1, "oz": 28.35, "lb": 453.6, "kg": 1e3, "t": 1e6},
    "length": {"mm": 1, "cm": 10, "in": 25.4, "ft": 304.8, "m": 1e3, "km": 1e6, "mi": 1.609e6},
    "volume": {"ml": 1, "cl": 10, "l": 1e3},
    "data": {"b byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12},
}
_UNITS = {
    quantity: {
        name + plural: size
        for plural in ("s", "")  # in that order, or ms would be minutes
        for names, size in sizes.items()
        for name in names.split(" ")
        if name or not plural
    }
    for quantity, sizes in _SIZES.items()
}
_SEPARATE = re.compile(r"\d.*([x×/]|, )")


def mixed_quantity(cells: Sequence[str]) -> str | None:
    """What they measure, if each is one amount and they need several units."""
    found = [units_of(cell) for cell in cells]
    units = {unit for each in found for unit in each}
    # Metres whose unit is sometimes left off would pass for millions.
    if units in ({"", "m"}, {"", "b"}) or any(_SEPARATE.search(cell[:100]) for cell in cells):
        return None
    for quantity, sizes in _UNITS.items():
        if units <= sizes.keys() and len({sizes[unit] for unit in units}) > 1:
            return quantity if all(len(set(each)) == len(each) for each in found) else None
    return None


def totals(cells: np.ndarray, numbers: np.ndarray, quantity: str) -> np.ndarray:
    """In one unit, from each cell's `numbers`. NaN where a unit is not one of that quantity."""
    places, known = numbers.shape[1], _UNITS[quantity]

    def sizes(cell: str | None) -> list[float]:
        found = [known.get(unit, np.nan) for unit in units_of(cell or "")] or [np.nan]
        return (found + [0.0] * places)[:places]

    sizes_of = {cell: sizes(cell) for cell in set(cells)}
    return (np.nan_to_num(numbers) * [sizes_of[cell] for cell in cells]).sum(axis=1)

"""Signs that new rows are written otherwise than a model's training rows were."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from labelsift.data import Column, Schema, read_inputs
from labelsift.data.names import listing
from labelsift.data.pictures import unreadable_pictures
from labelsift.features import Featurizer
from labelsift.features.derived import categories_read, still_read
from labelsift.features.tables import fit_column, level_codes

_OTHER_UNIT = 30
_LEAST_VALUES = 10

OnNote = Callable[[str], object] | None


def read_new_rows(
    data: Any, schema: Schema, featurizer: Featurizer, on_note: OnNote, **reading: Any
) -> list[Column]:
    columns = read_inputs(data, schema, on_note=on_note, **reading)
    if on_note:
        for note in unfamiliar_values(columns, featurizer):
            on_note(note)
    return columns


def unreadable_images(column: Column, on_note: OnNote) -> np.ndarray:
    """A mask of the cells that should hold an image, and hold none that can be read."""
    if column.kind != "image":
        return np.zeros(column.values.shape[0], bool)
    unread, note = unreadable_pictures(column.values)
    if note:
        (on_note or warnings.warn)(note)
    return unread


def unfamiliar_values(columns: Sequence[Column], featurizer: Featurizer) -> Iterator[str]:
    """A sentence for each such column."""
    if empty := [column.name for column in columns if _is_empty(column)]:
        yield f"The model has to do without {listing(empty, 3)}, in which every cell is empty."
    plans = featurizer.plans.get("table", ())
    derived = featurizer.plans.get("derived", ())
    categories, columns = categories_read(columns, derived), still_read(columns, derived)
    many = featurizer.plans.get("many levels") or [[]] * len(plans)
    levels = [
        own or plan["levels"] for plan, own in zip(plans, many, strict=True) if "levels" in plan
    ]
    yield from filter(None, map(_new_categories, categories, levels, strict=True))

    numbers = [column for column in columns if column.kind == "number"]
    if numbers and featurizer.plans.get("matrix 0 is an embedding") is False:
        # The numbers share one plan, which follows those of the dates and categories.
        scales = plans[sum(column.kind in ("date", "category") for column in columns)]["scales"]
        yield from filter(None, map(_other_unit, numbers, scales, strict=True))


def _is_empty(column: Column) -> bool:
    if column.kind == "vector" or len(column.values) < _LEAST_VALUES:
        return False
    numeric = column.kind in ("number", "date")
    return bool(np.isnan(column.values).all()) if numeric else not any(column.values)


def _new_categories(column: Column, levels: list[str]) -> str | None:
    """A few are usual. If most are new, they may be spelt another way, as 1234 for 01234."""
    cells = column.values[column.values.astype(bool)]
    new = cells[np.isnan(level_codes(cells, levels))]
    if len(new) <= len(cells) / 2:
        return None
    return (
        f"In {column.name!r}, categories that the model has not learnt tell it "
        f"nothing: {len(new):,} of {len(cells):,} cells, as {listing(sorted(set(new)), 3)}."
    )


def _other_unit(column: Column, usual: dict[str, float]) -> str | None:
    """As when 12% is 12 in a CSV file, and 0.12 in a workbook."""
    if len(np.unique(column.values)) < _LEAST_VALUES:
        return None
    (now,) = fit_column(column)["scales"]
    ratio = (abs(now["median"]) + now["spread"]) / (abs(usual["median"]) + usual["spread"])
    if 1 / _OTHER_UNIT < ratio < _OTHER_UNIT:
        return None
    times = f"{max(ratio, 1 / ratio):,.0f} times {'larger' if ratio > 1 else 'smaller'}"
    return (
        f"The numbers in {column.name!r} are about {times} than in training. "
        "Check their unit, such as 12% against 0.12."
    )

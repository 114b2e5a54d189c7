"""Columns that a table only implies: the time between two dates, and codes saved as numbers."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from labelsift.data import arrow
from labelsift.data.dataset import Column
from labelsift.data.names import name_words
from labelsift.data.screening import is_id_name

_MOST_DATES = 5
_LEAST_ROWS = (
    20  # for each code; fewer may have been labelled as one, and would vouch for each other
)
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "pincode", "plz"}


def plan_derived(columns: Sequence[Column]) -> dict[str, Any]:
    """By the columns' positions."""
    dates = [place for place, column in enumerate(columns) if column.kind == "date"]
    return {
        "spans": list(combinations(dates[:_MOST_DATES], 2)),
        "codes": [place for place, column in enumerate(columns) if _holds_codes(column)],
    }


def derived_columns(columns: Sequence[Column], plan: dict[str, Any]) -> list[Column]:
    """A code also stays a number, since near ones may be alike, as postcodes are."""
    spans = [columns[end].values - columns[start].values for start, end in plan.get("spans", ())]
    return [
        *(Column("span", "number", span) for span in spans),
        *(_as_category(columns[place]) for place in plan.get("codes", ())),
    ]


def _holds_codes(column: Column) -> bool:
    named = is_id_name(column.name) or not _CODE_WORDS.isdisjoint(name_words(column.name)[-1:])
    if column.kind != "number" or not named:
        return False
    distinct = np.unique(column.values[np.isfinite(column.values)])
    return 2 < len(distinct) <= len(column.values) / _LEAST_ROWS and not (distinct % 1).any()


def _as_category(column: Column) -> Column:
    distinct, places = np.unique(column.values, return_inverse=True)
    levels = [f"{code:.0f}" if np.isfinite(code) else None for code in distinct.tolist()]
    return Column(column.name, "category", arrow.objects(levels)[places])

"""Rows are positions. A shuffled or filtered table's pandas index would name other rows."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from labelsift.auditing import Assessment
from labelsift.common.errors import InputError

_LEAST_ROWS = 3


def check_positions(
    given: Iterable[Any], rows: Sequence[Any], index: Any, audit: Assessment
) -> None:
    """`given` are the user's own collections, and `rows` all that they hold."""
    if np.array_equal(index, np.arange(len(index))):
        return
    parts_of_index = any(hasattr(each, "get_indexer") and each.name != "row" for each in given)
    if parts_of_index or _flagged_by_index_alone(rows, index, audit):
        raise InputError(
            "Rows are positions from 0, which this table's index is not. Take them from the "
            "column `row` of the findings, as in findings.set_index('row')."
        )


def _flagged_by_index_alone(rows: Sequence[Any], index: Any, audit: Assessment) -> bool:
    """Whether chance cannot explain why all name suspects in the index, and few by position."""
    if len(rows) < _LEAST_ROWS:
        return False
    flagged = np.isin(audit.verdict, ["wrong", "check"])
    if not set(rows) <= set(index[flagged]):
        return False
    by_position = len(set(rows) & set(np.flatnonzero(flagged).tolist()))
    return by_position < len(rows) / 2 and flagged.mean() ** (len(rows) - by_position) < 1e-4

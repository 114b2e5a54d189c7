"""Refuse labels that are no classification task."""

import re
from collections.abc import Sequence

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data.dataset import UNLABELLED, Labels
from labelsift.data.limits import MAX_CLASSES, MIN_ROWS, check_limit
from labelsift.data.names import listing
from labelsift.data.quantities import are_amounts

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
SEVERAL = "Each row must have one label: multi-label data are not supported."


def as_numbers(classes: Sequence[str]) -> np.ndarray | None:
    if not all(map(_NUMBER.fullmatch, classes)):
        return None
    return np.array([float(text.replace(",", ".")) for text in classes])


def checked_task(labels: Labels, where: str, column: str | None = None) -> Labels:
    """`column` names labels that nobody has declared to be classes."""
    classes, rows = labels.classes, len(labels.codes)
    count, labelled = len(classes), np.count_nonzero(labels.codes != UNLABELLED)
    if rows < MIN_ROWS:
        raise InputError(f"Too few rows: there are {rows}, and at least {MIN_ROWS} are needed.")
    if labelled < MIN_ROWS:
        raise InputError(
            f"{where} has too few labelled rows: {labelled}, and at least {MIN_ROWS} are needed."
        )
    if count == 1:
        others = labels.merged.get(classes[0])
        merged = f", which {listing(others, 3)} also spell" if others else ""
        raise InputError(
            f"{where} has only one class, {classes[0]!r}{merged}. At least two are needed."
        )
    insist = "give y as a pandas Categorical" if where == "y" else f"add --keep {column!r}"
    numeric, mostly_single = as_numbers(classes) is not None, count > max(labelled / 2, 8)
    if (numeric and mostly_single) or (
        column is not None and are_amounts(classes, np.bincount(labels.codes + 1)[1:], column)
    ):
        raise InputError(
            f"{where} looks like a continuous target: {count:,} different numbers in "
            f"{labelled:,} rows. Only classes can be checked; choose another column or bin it."
            + ("" if mostly_single else f" If these numbers are classes, {insist}.")
        )
    if column is not None and not numeric and (combined := _combinations(classes)):
        raise InputError(
            f"{where} has several labels in a row, as {listing(combined, 2)}. {SEVERAL} "
            f"If each is a class of its own, {insist}."
        )
    if mostly_single:
        raise InputError(
            f"{where} has {count:,} different values in {labelled:,} rows, so it is an id or "
            "free text, not a class. Choose another column with --label."
        )
    check_limit(count, MAX_CLASSES, "classes", where)
    return labels


def _combinations(classes: Sequence[str]) -> list[str]:
    """Classes such as `cat;dog`, whose parts are classes too."""
    parts = {
        name: [part.strip(" '\"").casefold() for part in re.split("[,;|]", name.strip("[]()"))]
        for name in classes
    }
    single = {each[0] for each in parts.values() if len(each) == 1}
    return [
        name
        for name, each in parts.items()
        if len(each) > 1 and (single.issuperset(each) or name.startswith(("['", '["')))
    ]

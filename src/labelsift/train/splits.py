"""Keep the user's own test and validation rows out of training."""

import re
from dataclasses import replace

import numpy as np

from labelsift.auditing.assess import take_rows
from labelsift.auditing.assessment import factorized
from labelsift.data import Column, Dataset
from labelsift.data.names import listing

_SET_ASIDE = re.compile(
    r"(?<![a-z])(test(ing)?|val(id(ation)?)?|dev|eval(uation)?|h[eo]ld.?out|calibration)(?![a-z])"
)


def is_set_aside(name: str | None) -> bool:
    """Like test, Val or test_2017, but not train_val."""
    name = (name or "").casefold()
    return "train" not in name and bool(_SET_ASIDE.search(name))


def training_part(dataset: Dataset) -> tuple[Dataset, np.ndarray | slice]:
    """The data set without the splits that are set aside, and the rows that it keeps."""
    if (splits := dataset.splits) is None:
        return dataset, slice(None)
    places, names = factorized(splits)
    aside = np.array([is_set_aside(name) for name in names], bool)
    if not aside.any():
        return dataset, slice(None)
    rows, labels = np.flatnonzero(~aside[places]), dataset.labels
    named = listing(name for name in names if is_set_aside(name))
    if not (labels.codes[rows] >= 0).any():
        note = f"No training split has labels, so the model was trained on {named}."
        return replace(dataset, notes=[*dataset.notes, note]), slice(None)

    note = (
        f"Not trained on: the {len(dataset) - len(rows):,} rows of {named}. "
        "--all-splits trains on them too."
    )
    naming = {c.name: "it names the splits" for c in dataset.columns if _holds(c, splits)}
    part = Dataset(
        take_rows([column for column in dataset.columns if column.name not in naming], rows),
        replace(labels, codes=labels.codes[rows], given=labels.given[rows]),
        dataset.ignored | naming,
        notes=[*dataset.notes, note],
        groups=None if dataset.groups is None else dataset.groups[rows],
    )
    return part, rows


def _holds(column: Column, splits: np.ndarray) -> bool:
    return column.kind == "category" and np.array_equal(column.values, splits)

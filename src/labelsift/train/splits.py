"""Keep the user's own test and validation rows out of training."""

from dataclasses import replace

import numpy as np

from labelsift.auditing.assess import take_rows
from labelsift.auditing.assessment import factorized
from labelsift.data import Column, Dataset
from labelsift.data.names import listing
from labelsift.data.partitions import is_set_aside


def set_aside_rows(splits: np.ndarray) -> tuple[np.ndarray, str]:
    """A mask of the rows of test and validation splits, and the names of those."""
    places, names = factorized(splits)
    aside = np.array([is_set_aside(name) for name in names], bool)
    return aside[places], listing(name for name in names if is_set_aside(name))


def training_part(dataset: Dataset, all_splits: bool = False) -> tuple[Dataset, np.ndarray | slice]:
    """The data set without the splits that are set aside, and the rows that it keeps."""
    if (splits := dataset.splits) is None:
        return dataset, slice(None)
    labels = dataset.labels
    aside, named = set_aside_rows(splits)
    rows: np.ndarray | slice = slice(None)
    if all_splits or not aside.any():
        notes = [f"Trained on every split: {listing(filter(None, factorized(splits)[1]))}."]
    elif (labels.codes[~aside] < 0).all():
        notes = [f"No training split has labels, so the model was trained on {named}."]
    else:
        rows = np.flatnonzero(~aside)
        notes = [
            f"Not trained on: the {aside.sum():,} rows of {named}. --all-splits trains on them too."
        ]
    naming = {c.name: "it names the splits" for c in dataset.columns if _holds(c, splits)}
    part = Dataset(
        take_rows([column for column in dataset.columns if column.name not in naming], rows),
        replace(labels, codes=labels.codes[rows], given=labels.given[rows]),
        dataset.ignored | naming,
        notes=[*dataset.notes, *notes],
        groups=None if dataset.groups is None else dataset.groups[rows],
    )
    return part, rows


def _holds(column: Column, splits: np.ndarray) -> bool:
    return column.kind == "category" and np.array_equal(column.values, splits)

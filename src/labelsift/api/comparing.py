"""Compare models' predictions on a noisy test set."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from labelsift.api.compared_predictions import read_predictions
from labelsift.common.errors import InputError
from labelsift.data import Labels
from labelsift.data.agreement import agree_by_chance, agreement_if_renamed
from labelsift.data.frames import check_order, is_frame, is_path, pandas_index
from labelsift.data.hugging_face import is_hugging_face
from labelsift.data.labels import labels_from_y
from labelsift.data.names import listing
from labelsift.data.partitions import found_in, group_codes, ids_that_fix_labels, split_names
from labelsift.data.reading import read_labels
from labelsift.data.table import Table
from labelsift.data.tasks import as_numbers
from labelsift.train.comparison import Comparison, rank
from labelsift.train.splits import set_aside_rows

_FEW_FRACTIONS = 5


def compare(
    data: Any,
    predictions: Mapping[str, Any] | Sequence[Any],
    *,
    label: str | None = None,
    noise_rate: float | None = None,
    group: Any = None,
    sheet: str | None = None,
    encoding: str | None = None,
    all_splits: bool = False,
) -> Comparison:
    """Rank models by how often they agree with labels that may be wrong.

    Args:
        data: The test labels; or a file, folder or table that holds them.
        predictions: By model name, a class for each row: a list or array, or a file or table with
            a `predicted` column. Files may also come as a list.
        label: The column of `data` that holds the labels.
        noise_rate: The share of wrong test labels. With it, true accuracy is estimated too.
        group: A column of `data`, or a value for each row, that says which rows belong together.
        sheet: The sheet of a workbook.
        encoding: The encoding of a text file.
        all_splits: Where the data have test or validation splits, score the training rows too.
    """
    if label is None and not (is_path(data) or is_frame(data) or is_hugging_face(data)):
        labels = labels_from_y(data, as_classes=True)
        table, column, splits = Table("y", len(labels.codes)), None, None
    else:
        labels, column, table = read_labels(data, label, sheet, encoding)
        splits = None if all_splits else split_names(table, None, column)
    if not isinstance(predictions, Mapping):
        if is_path(predictions) or is_frame(predictions) or not all(map(is_path, predictions)):
            raise InputError("Give the predictions as a dict by model name, or a list of files.")
        predictions = {str(path): path for path in predictions}
    if not predictions:
        raise InputError("There are no predictions to compare.")

    (rows, notes), right = _test_rows(labels.codes >= 0, splits), {}
    scored = (given_codes := labels.codes[rows]) >= 0
    for name, given in predictions.items():
        check_order(data, given, str(name))
        _check_part(pandas_index(data), rows, pandas_index(given), str(name))
        predicted, codes = read_predictions(given, str(name), table, labels, label, rows)
        notes += _checked(str(name), predicted[scored], codes[scored], given_codes[scored], labels)
        right[str(name)] = (codes == given_codes)[scored]
    groups = _groups(table, found_in(data, table, group, "group"), column, labels, notes)
    groups = None if groups is None else groups[rows][scored]
    standings = rank(right, len(labels.classes), noise_rate, groups)
    if noise_rate is not None and standings[0].accuracy.low > 1 - noise_rate:
        notes.append(
            f"With {noise_rate:.1%} of the labels wrong at random, not even a perfect model would "
            f"score {standings[0].accuracy.value:.1%}. The rate is too high or the noise is not "
            "random, so the true accuracies do not hold."
        )
    return Comparison(standings, int(scored.sum()), tuple(notes))


def _groups(
    table: Table, group: Any, column: str | None, labels: Labels, notes: list[str]
) -> np.ndarray | None:
    """As asked or else, with a further note, by an id whose rows share their label."""
    if group is not None or not (ids := ids_that_fix_labels(table, column, labels.codes)):
        return group_codes(table, group)
    name = min(ids, key=lambda name: ids[name].max())
    notes.append(f"The intervals allow for the rows of one {name!r} going together.")
    return ids[name]


def _checked(
    name: str, predicted: np.ndarray, codes: np.ndarray, given: np.ndarray, labels: Labels
) -> list[str]:
    """Notes on one model's predictions, as text and as `codes`. Refuses what are no classes."""
    strangers, places = np.unique(
        np.array([value or "" for value in predicted[codes < 0]], object), return_inverse=True
    )
    numbered, notes = codes.copy(), []
    numbered[codes < 0] = len(labels.classes) + places
    if len(strangers):
        unknown = listing(strangers, 3)
        found = f"it has {unknown}, and the classes are {listing(labels.classes, 3)}."
        if (codes < 0).all():
            raise InputError(f"No prediction in {name} is a class of the data: {found}")
        numbers = as_numbers([value for value in strangers if value])
        if numbers is not None and np.sum(numbers % 1 != 0) > _FEW_FRACTIONS:
            raise InputError(f"{name} seems to hold scores and not classes: {found}")
        if any(strangers) and (better := agreement_if_renamed(given, numbered)):
            raise InputError(
                f"{name} seems to name the classes in another way, by which {better:.0%} would "
                f"agree: {found}"
            )
        notes.append(
            f"In {name!r}, predictions that are empty or no class of the data count as "
            f"misses: {len(places):,}, as {unknown}."
        )
    if agree_by_chance(given, numbered):
        notes.append(
            f"{name!r} agrees with the labels no more than by chance. Check that its rows are in "
            "the data's order."
        )
    return notes


def _check_part(index: Any, rows: np.ndarray, own: Any, name: str) -> None:
    """Predictions that kept the data's pandas index show which rows they are for."""
    if index is None or own is None or len(own) >= len(index):
        return
    if not own.equals(index[rows]) and own.isin(index).all() and list(own) != [*range(len(own))]:
        raise InputError(
            f"By its index, {name} has other rows than those to score, or another order."
        )


def _test_rows(labelled: np.ndarray, splits: np.ndarray | None) -> tuple[np.ndarray, list[str]]:
    """Those rows, and notes on the others. Training rows would favour a model that memorises."""
    notes, everyone = [], np.arange(len(labelled))
    if not labelled.all():
        notes.append(f"Rows without a label were left out: {(~labelled).sum():,}.")
    if splits is None:
        return everyone, notes
    aside, named = set_aside_rows(splits)
    if (labelled & aside).any() and not aside[labelled].all():
        notes.append(f"Only the rows of {named} were scored. --all-splits scores the others too.")
        return everyone[aside], notes
    return everyone, notes

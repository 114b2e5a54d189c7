"""Read one model's predictions for a comparison, and line them up with the test rows."""

from typing import Any

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data import Labels, arrow, csv_cell, frames
from labelsift.data.labels import class_key
from labelsift.data.names import count_wanted, find_name
from labelsift.data.reading import read_table
from labelsift.data.row_order import as_texts, is_reordered, plain_columns, reordered_column
from labelsift.data.table import Request, Table
from labelsift.train.predictions import FILE, PREDICTED


def read_predictions(
    given: Any, name: str, test: Table, labels: Labels, label: str | None, wanted_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `wanted_rows`, the prediction as text and its class, or -1 if it is none.

    They may be given for those rows or for all of `test`. A table without a `predicted` column
    may have one named `label`.
    """
    if not frames.is_path(given) and not frames.is_frame(given):
        if np.ndim(given) != 1:
            raise InputError("Predictions are one class for each row, not probabilities.")
        given = {PREDICTED: given}
    wanted = [PREDICTED] if label is None else [PREDICTED, str(label)]
    table = read_table(given, Request(wanted, new_rows=True))
    present = next((each for each in wanted if count_wanted(list(table.cells), [each])), PREDICTED)
    column = find_name(present, table.cells, table.name)
    if table.rows not in (test.rows, len(wanted_rows)):
        some = f", {len(wanted_rows):,} of them to score" * (len(wanted_rows) < test.rows)
        raise InputError(
            f"{name} has {table.rows:,} predictions, but the data have {test.rows:,} rows{some}. "
            "Give one for each row, in the same order."
        )
    whole = table.rows == test.rows
    covered, kept = (slice(None), wanted_rows) if whole else (wanted_rows, slice(None))
    others = [each for each in plain_columns(table) if each != column]
    telling = reordered_column(table, others, test, covered)
    if telling or _files_reordered(table, test, covered):
        raise InputError(
            f"{name} has other rows than the data, or another order, as {telling or FILE!r} shows. "
            "Sort them alike, or remove that column if it is no id."
        )
    predicted = as_texts(table, column)
    codes = _as_codes(predicted, labels)
    if present != PREDICTED and np.array_equal(codes, labels.codes[covered]):
        raise InputError(
            f"In {name}, {column!r} is a copy of the test labels. Name the column of predictions "
            f"{PREDICTED!r}."
        )
    return predicted[kept], codes[kept]


def _files_reordered(table: Table, test: Table, covered: np.ndarray | slice) -> bool:
    if test.files is None or FILE not in plain_columns(table):
        return False
    depth = 1 + min(path.count("/") for path in test.files)  # theirs may start higher up
    ours, theirs = (
        ["/".join(str(path).replace("\\", "/").split("/")[-depth:]) for path in paths]
        for paths in (as_texts(table, FILE), arrow.objects(test.files)[covered])
    )
    return is_reordered(ours, theirs)


def _as_codes(predicted: np.ndarray, labels: Labels) -> np.ndarray:
    """An exact match comes first, for alphabets in which case tells classes apart."""
    exact = {form: c for c, name in enumerate(labels.classes) for form in (csv_cell(name), name)}
    loose = {class_key(name): code for name, code in exact.items()}
    if loose.keys() in ({"0", "1"}, {"false", "true"}):
        loose = {"0": 0, "false": 0, "1": 1, "true": 1}
    numbered = {str(n): loose.get(class_key(name), -1) for n, name in enumerate(labels.numbered)}
    said = {class_key(value) for value in set(predicted) if value}
    if said <= numbered.keys() and not said <= loose.keys():  # the names may be numbers too
        exact, loose = {}, numbered
    code_of = {v: exact.get(v, loose.get(class_key(v), -1)) if v else -1 for v in set(predicted)}
    return np.array([code_of[value] for value in predicted])

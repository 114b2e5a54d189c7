"""Line a model's predicted probabilities up with the classes of the labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.common.errors import InputError
from labelsift.data import frames
from labelsift.data.agreement import agreement_if_renamed
from labelsift.data.columns import as_matrix
from labelsift.data.dataset import UNLABELLED, Labels
from labelsift.data.labels import class_key
from labelsift.data.names import listing
from labelsift.data.reading import read_table
from labelsift.data.table import Request, Table

_NAME_THEM = "Give probs as a data frame with the classes as column names."


def match_probs(probs: Any, labels: Labels) -> tuple[np.ndarray, Labels]:
    """(rows, classes) float32 in the order of the returned labels' classes.

    `probs` is an array, a table, a dict of columns, or the path of a table or a .npy file.
    A class that only `probs` has is appended to the labels' classes.
    """
    matrix, names = _load(probs, labels)
    if len(matrix) != len(labels.codes):
        raise InputError(
            f"probs has {len(matrix):,} rows, but there are {len(labels.codes):,} labels. "
            "Give one row for each label, in the same order."
        )
    _check_probabilities(matrix)
    if names is None and matrix.shape[1] == 1 and len(labels.classes) == 2:
        matrix = np.hstack([1 - matrix, matrix])
    unnamed = names is None
    names = names or _declared_names(matrix, labels) or _implied_names(matrix.shape[1], labels)
    order, labels = _match_names(names, labels)
    matrix = matrix[:, order]
    matrix /= matrix.sum(axis=1, keepdims=True)
    if unnamed:
        _check_order(matrix, labels)
    return matrix, labels


def _load(probs: Any, labels: Labels) -> tuple[np.ndarray, list[str] | None]:
    try:
        if frames.is_path(probs):
            if (path := Path(probs).expanduser()).suffix != ".npy" or not path.is_file():
                return _from_table(read_table(path, Request()), labels)
            probs = np.load(path, allow_pickle=False)
        if frames.is_frame(probs) or isinstance(probs, dict):
            return _from_table(frames.from_memory(probs), labels)
        array = probs.toarray() if frames.is_sparse(probs) else frames.as_array(probs, "probs")
        matrix = array.astype(np.float32)
    except InputError:
        raise
    except (ValueError, TypeError, EOFError) as error:
        raise InputError("probs must be numbers, with a row for each label.") from error
    if matrix.ndim > 2:
        raise InputError(f"probs has the shape {matrix.shape}. It must be rows by classes.")
    return (matrix[:, None] if matrix.ndim == 1 else matrix), None


def _from_table(table: Table, labels: Labels) -> tuple[np.ndarray, list[str] | None]:
    names = list(table.cells)
    matrix = as_matrix(table).astype(np.float32)
    if len(names) > 1 and _counts_rows(matrix[:, 0]):  # as pandas and R write before a table
        names, matrix = names[1:], matrix[:, 1:]
    if names == [str(number) for number in range(len(names))]:
        return matrix, None  # what pandas calls columns that were given no names
    wanted = list(map(class_key, labels.classes))
    for prefix in ("", "p_", "prob_", "proba_", "probability_"):
        bare = [name.removeprefix(prefix) for name in names]
        if set(wanted) <= set(keys := list(map(class_key, bare))):
            return matrix, bare
        if keys == wanted[:1] and len(wanted) == 2:  # one column, named after the first class
            return np.hstack([matrix, 1 - matrix]), list(labels.classes)
    return matrix, None if len(names) == 1 else names


def _counts_rows(numbers: np.ndarray) -> bool:
    return numbers[:1].tolist() in ([0], [1]) and bool((np.diff(numbers) == 1).all())


def _check_probabilities(matrix: np.ndarray) -> None:
    if len(gaps := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise InputError(f"probs has a missing or infinite value in row {gaps[0]}.")
    if not matrix.size or matrix.min() < -1e-6 or matrix.max() > 1.001:
        raise InputError(
            "probs has values outside 0 to 1, as logits, log-probabilities or percentages do. "
            "Give probabilities: apply a softmax to logits."
        )
    sums = matrix.sum(axis=1)
    slack = min(0.05 + 0.005 * matrix.shape[1], 0.5)  # each may be rounded to two decimals
    if matrix.shape[1] > 1 and len(off := np.flatnonzero(abs(sums - 1) > slack)):
        raise InputError(
            f"Row {off[0]} of probs sums to {sums[off[0]]:.3g}, not 1. "
            "Give the probabilities of all classes."
        )
    np.clip(matrix, 0, 1, out=matrix)


def _declared_names(matrix: np.ndarray, labels: Labels) -> list[str] | None:
    """A model learns either the numbers that the data give their classes, or the sorted names."""
    if len(names := labels.numbered) != matrix.shape[1]:
        return None
    code_of = {class_key(name): code for code, name in enumerate(labels.classes)}
    codes = np.array([code_of.get(class_key(name), len(names)) for name in names])
    predicted = matrix.argmax(axis=1)
    by_number, by_name = (np.sum(each == labels.codes) for each in (codes[predicted], predicted))
    return list(names) if by_number > by_name or len(names) > len(labels.classes) else None


def _implied_names(width: int, labels: Labels) -> list[str]:
    if width == len(labels.classes):
        return list(labels.classes)
    numbers = [str(number) for number in range(width)]
    if set(map(class_key, labels.classes)) <= set(numbers):
        return numbers
    raise InputError(
        f"probs has {width:,} columns, but the labels have {len(labels.classes):,} classes "
        f"({listing(labels.classes, 5)}). {_NAME_THEM}"
    )


def _match_names(names: Sequence[str], labels: Labels) -> tuple[list[int], Labels]:
    position = {class_key(name): number for number, name in enumerate(names)}
    position |= {f"exactly {name}": number for number, name in enumerate(names)}
    found = [position.get(f"exactly {c}", position.get(class_key(c))) for c in labels.classes]
    if missing := [name for name, at in zip(labels.classes, found, strict=True) if at is None]:
        raise InputError(
            f"probs has no column for the class {listing(missing, 5)}. "
            f"Its columns are {listing(names)}."
        )
    order = [at for at in found if at is not None]
    unused = sorted(set(range(len(names))) - set(order))
    extra = [names[at] for at in unused]
    whole_numbers = all(type(value) is int for value in labels.values)
    values = [int(name) if whole_numbers and name.isdecimal() else name for name in extra]
    classes = [*labels.classes, *extra]
    return order + unused, replace(labels, classes=classes, values=[*labels.values, *values])


def _check_order(matrix: np.ndarray, labels: Labels) -> None:
    """Refuse when another order of the columns would agree with the labels far more often."""
    labelled = labels.codes != UNLABELLED
    given, predicted = labels.codes[labelled], matrix.argmax(axis=1)[labelled]
    if best := agreement_if_renamed(given, predicted):
        raise InputError(
            "The columns of probs do not match the labels: they agree in "
            f"{np.mean(given == predicted):.0%} of rows, but would in {best:.0%} in another order. "
            f"Without names the order must be {listing(labels.classes, 5)}. {_NAME_THEM}"
        )

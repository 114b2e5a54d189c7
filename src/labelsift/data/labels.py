"""From a column of labels to classes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.common.errors import InputError
from labelsift.data import arrow, frames
from labelsift.data.dataset import UNLABELLED, Column, Labels
from labelsift.data.names import listing, plain, tidy
from labelsift.data.table import Table
from labelsift.data.tasks import SEVERAL, as_numbers, checked_task

MAY_MEAN_NO_LABEL = {"na", "n/a", "#n/a", "nan", "null", "\\n", "?"}
_UNNAMED = "y"
_GENOTYPE = re.compile(r"(?i)(([a-z])\2)+")


def class_key(value: Any) -> str:
    """What all spellings of one class share: `Cat` and `cat `, or 1 and 1.0."""
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", plain(str(value)).casefold())


def sorted_positions(classes: Sequence[str]) -> list[int]:
    """The order of scikit-learn's `classes_`, with numbers in numeric order even as text."""
    numbers = as_numbers(classes)
    keys: Sequence[Any] = classes if numbers is None else list(zip(numbers, classes, strict=True))
    return sorted(range(len(classes)), key=keys.__getitem__)


def labels_from_y(y: Any, as_classes: bool = False) -> Labels:
    """With `as_classes`, numbers are classes even if they look like amounts."""
    table = Table("y", 0)
    if frames.is_frame(y) and len(y.columns) == 1:
        table = frames.from_memory(y)
        name = next(iter(table.cells))
        return labels_from_column(table, name, as_classes, "y")
    if frames.is_frame(y):
        names = list(frames.from_memory(y).cells)
        return checked_task(_make_labels(_hot_positions(np.asarray(y)), names), "y")
    name = str(getattr(y, "name", None) or _UNNAMED)
    as_classes |= hasattr(y, "categories")
    if frames.is_sparse(y):
        y = y.toarray()
    if not (hasattr(y, "iloc") or frames.backend_of(y) != "pandas"):
        y = frames.as_array(y, "y")
        if y.ndim == 2 and y.shape[1] > 1:
            return checked_task(_from_one_hot(y), "y")
        if y.size != len(y):
            raise InputError(f"y has the shape {y.shape}. Give one label for each row.")
        y = y.reshape(len(y))
    frames.add_sequence(table, name, y)
    return labels_from_column(table, name, as_classes, "y")


def labels_from_column(
    table: Table, name: str, as_classes: bool = False, where: str | None = None
) -> Labels:
    where, cells = where or f"Column {name!r}", table.cells[name]
    labels = _read_column(table, name, where)
    column = None if name == where == _UNNAMED else name
    labels = replace(labels, column=column, numbered=table.class_names.get(name, ()))
    categorical = not isinstance(cells, Column) and pa.types.is_dictionary(cells.type)
    declared = name in table.class_names or name == table.label or table.files is not None
    return checked_task(labels, where, None if as_classes or categorical or declared else name)


def merge_notes(labels: Labels) -> list[str]:
    merges = [f"{listing(others, 3)} as {name!r}" for name, others in labels.merged.items()]
    rest = f", and so on for {len(merges) - 3:,} more classes" if len(merges) > 3 else ""
    return [f"Merged spellings of one class: read {'; '.join(merges[:3])}{rest}."] if merges else []


def label_notes(labels: Labels) -> list[str]:
    notes = merge_notes(labels)
    # scikit-learn marks unlabelled rows with -1.
    counted = "0" in labels.classes and "-2" not in labels.classes
    doubtful = MAY_MEAN_NO_LABEL | ({"-1"} if counted else set())
    if odd := [name for name in labels.classes if name.casefold() in doubtful]:
        notes.append(f"{odd[0]!r} was read as a class. If it means no label, empty those cells.")
    return notes


def _read_column(table: Table, name: str, where: str) -> Labels:
    cells = table.cells[name]
    if isinstance(cells, Column) and cells.kind == "vector" and cells.values.shape[1] > 1:
        return _from_one_hot(cells.values)
    if name in table.originals or isinstance(cells, Column) or not arrow.is_simple(cells.type):
        values = table.originals.get(name) or _python_values(cells)
        if _is_one_hot(values):
            return _from_one_hot(np.array(values))
        return _make_labels(*_factorize_values(values, where))
    if arrow.is_text(cells.type):
        cells = cells.cast(arrow.TEXT)
    positions, distinct = arrow.factorize(cells)
    spellings = distinct.to_pylist()
    if names := table.class_names.get(name):
        known = [isinstance(number, int) and 0 <= number < len(names) for number in spellings]
        if odd := [n for n, ok in zip(spellings, known, strict=True) if not ok and n != -1]:
            raise InputError(f"{where} holds {odd[0]!r}, which is not the number of a class.")
        spellings = [names[n] if ok else None for n, ok in zip(spellings, known, strict=True)]
    return _make_labels(positions, spellings)


def _python_values(cells: Any) -> list[Any]:
    return cells.values.tolist() if isinstance(cells, Column) else cells.to_pylist()


def _is_one_hot(values: Sequence[Any]) -> bool:
    width = len(values[0]) if len(values) and isinstance(values[0], list) else 0
    return width > 1 and all(
        isinstance(row, list) and len(row) == width and all(cell in (0, 1) for cell in row)
        for row in values
    )


def _factorize_values(values: Sequence[Any], where: str) -> tuple[np.ndarray, list[Any]]:
    seen: dict[tuple[type, Any], int] = {}  # with the type, since 1, 1.0 and True are equal
    positions = np.empty(len(values), np.int64)
    for row, value in enumerate(values):
        if isinstance(value, list) and len(value) < 2:
            value = value[0] if value else None
        if isinstance(value, list | dict):
            raise InputError(f"{where} has several labels in row {row}. {SEVERAL}")
        positions[row] = seen.setdefault((type(value), value), len(seen))
    return positions, [value for _, value in seen]


def _from_one_hot(matrix: np.ndarray) -> Labels:
    return _make_labels(_hot_positions(matrix), range(matrix.shape[1]))


def _hot_positions(matrix: np.ndarray) -> np.ndarray:
    hot = (matrix == 1).astype(bool)
    if not (hot | (matrix == 0) | (matrix != matrix)).all():
        raise InputError(
            f"The labels have {matrix.shape[1]} columns and are not one-hot. {SEVERAL}"
        )
    if len(several := np.flatnonzero(hot.sum(axis=1) > 1)):
        raise InputError(f"Row {several[0]} has several labels. {SEVERAL}")
    return np.where(hot.any(axis=1), hot.argmax(axis=1), UNLABELLED)


def _make_labels(positions: np.ndarray, spellings: Sequence[Any]) -> Labels:
    """`positions` says which of the `spellings` each row has, with -1 for none."""
    spellings = [_own_value(value) for value in spellings]
    counts = np.bincount(positions + 1, minlength=len(spellings) + 1)[1:]
    by_count = np.argsort(-counts, kind="stable").tolist()
    used = [i for i in by_count if counts[i] and spellings[i] is not None]
    key = tidy if _case_matters([spellings[i] for i in used]) else class_key
    groups: dict[str, list[int]] = {}
    for position in used:
        groups.setdefault(key(spellings[position]), []).append(position)
    members = list(groups.values())
    classes = [tidy(str(spellings[group[0]])) for group in members]

    order = sorted_positions(classes)
    code_of = np.full(len(spellings) + 1, UNLABELLED)
    merged = {}
    for code, group in enumerate(members[i] for i in order):
        code_of[group] = code
        if others := list(dict.fromkeys(str(spellings[i]) for i in group))[1:]:
            merged[classes[order[code]]] = others
    return Labels(
        codes=code_of[positions],
        classes=[classes[i] for i in order],
        values=[spellings[members[i][0]] for i in order],
        given=arrow.objects([*spellings, None])[positions],
        merged=merged,
    )


def _own_value(value: Any) -> Any:
    """A str, int, float or bool; None for no label."""
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if value is None or value != value or not tidy(str(value)):
        return None
    return value if isinstance(value, str | int | float) else str(value)


def _case_matters(spellings: Sequence[Any]) -> bool:
    """In an alphabet, a and A are different classes, and so are the genotypes AA and Aa."""
    if len(spellings) > 1 and all(_GENOTYPE.fullmatch(str(value)) for value in spellings):
        return len(set(map(class_key, spellings))) == 1
    if not all(isinstance(value, str) and len(value) == 1 for value in spellings):
        return False
    return len(spellings) - len({letter.casefold() for letter in spellings}) >= 10

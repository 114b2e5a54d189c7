"""Tie a user's labels to the columns of their logits, and to the labels in their data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.common.arrays import logit, sigmoid
from labelsift.common.errors import InputError
from labelsift.data import UNLABELLED, Dataset, Labels
from labelsift.data.limits import MAX_CLASSES
from labelsift.data.names import listing
from labelsift.denoiser.trajectories import Trajectories

_NO_LABEL = (None, -1, -100)
_NAME_THEM = "Give classes=, with the class of each column of the logits."
_LEAST_CLASS = 10


def labels_by_column(read: Labels, classes: Sequence[Any] | None) -> Labels:
    """Labels whose codes are columns of the logits.

    Spellings are not merged, since the model was trained to tell them apart.
    """
    values = [] if classes is None else [getattr(c, "item", lambda c=c: c)() for c in classes]
    if isinstance(classes, str | dict | set) or len(set(map(str, values))) < len(values):
        raise InputError("classes must be a list that names each column of the logits once.")
    present = [v for v in dict.fromkeys(read.given) if v in values or v not in _NO_LABEL]
    if len(present) < 2:
        raise InputError(f"There is only one class, as -1 and -100 mean no label. {_NAME_THEM}")
    most = MAX_CLASSES if classes is None else len(values)
    numbered = not set(present) <= set(values) and all(
        not isinstance(v, str) and 0 <= v < most and v == int(v) for v in present
    )
    if classes is None and numbered:
        values = list(map(type(present[0]), range(int(max(present)) + 1)))
    elif classes is None:
        values = sorted(present, key=lambda v: (isinstance(v, str), v))
    column_of = {value: at for at, value in enumerate(range(len(values)) if numbered else values)}
    if strays := [str(v) for v in present if v not in column_of]:
        raise InputError(f"The labels {listing(strays, 5)} are not among the classes. Add them.")
    codes = np.fromiter((column_of.get(v, UNLABELLED) for v in read.given), np.int64)
    given = np.array([*values, None], object)[codes]
    return Labels(codes, [str(value) for value in values], values, given)


def without_sigmoid(run: Trajectories, codes: np.ndarray) -> Trajectories:
    """Where a single logit never leaves 0 to 1, and fits better as a probability, it is one."""
    assert run.rival is not None
    if codes.max() > 1 or run.rival.max(initial=0) > 1:
        return run
    sides = np.select([codes == 1, codes == 0], [1, -1]).astype(np.float32)[:, None]
    outputs, seen = run.margin * sides, run.rival >= 0
    if not (np.abs(outputs - 0.5) <= 0.501)[seen].all():
        return run
    margin = (logit(outputs, 1e-6) * sides).astype(np.float32)
    loss = np.logaddexp(0, -margin)
    fits_better = (loss - run.loss)[seen & (sides != 0)].sum() < 0
    mismatch = (1 - 2 * sigmoid(margin)).clip(0)
    return Trajectories(loss, mismatch, margin, run.rival) if fits_better else run


def check_order(run: Trajectories, labels: Labels) -> None:
    """Refuse a run in which classes have traded places, which no training would bring about."""
    assert run.rival is not None
    codes, rival = labels.codes, run.rival[:, -1].astype(np.int64)
    width, seen = max(len(labels.classes), int(rival.max()) + 1), (codes >= 0) & (rival >= 0)
    lost = seen & (run.margin[:, -1] < 0)
    pairs, counts = np.unique(codes[lost] * width + rival[lost], return_counts=True)
    sizes = np.bincount(codes[seen], minlength=width)[pairs // width]
    moves = dict(divmod(pair, width) for pair in pairs[counts > sizes / 2 + _LEAST_CLASS].tolist())
    # A weak model loses a few classes to others, but never in a circle.
    traded = set(moves) & set(moves.values())
    while len(traded) <= width / 2 and traded != (reached := {moves[code] for code in traded}):
        traded &= reached
    # A model that started out the wrong way round is still coming closer.
    if traded and run.loss[seen, -1].mean() > 0.95 * run.loss[seen, 0].mean():
        code = min(traded)
        raise InputError(
            f"Most rows labelled {labels.classes[code]!r} end in column {moves[code]} of "
            f"the logits, not in {code}, so the classes are in another order. {_NAME_THEM}"
        )


def rows_of_files(dataset: Dataset, files: Sequence[Path | str], count: int) -> np.ndarray:
    """For each file of a folder, its place among the `count` recorded `files`."""
    if dataset.files is None or dataset.source is None:
        raise InputError("files= goes with a folder of classes. Give that folder as the data.")
    if not len(files) == len(dataset) == count:
        raise InputError(
            f"{count:,} rows were recorded, but files= has {len(files):,} and the folder "
            f"{len(dataset):,}. All three must hold the same files."
        )

    def place(path: Path) -> Path:  # several files may be links to one
        return path.parent.resolve() / path.name

    row_of = {place(Path(file)): row for row, file in enumerate(files)}
    rows = [row_of.get(place(Path(dataset.source.path, name))) for name in dataset.files]
    if None in rows:
        raise InputError(f"files= has no path to {dataset.files[rows.index(None)]} of the folder.")
    return np.array(rows)


def match_columns(recorded: Labels, read: Labels) -> tuple[Labels, np.ndarray]:
    """The data's labels, and their code for each column, or -1. They may be names for numbers."""
    if len(read.codes) != len(recorded.codes):
        raise InputError(
            f"The data have {len(read.codes):,} rows, but {len(recorded.codes):,} were recorded. "
            "Give the rows that were trained on, in the same order."
        )
    rows = np.flatnonzero(recorded.codes >= 0)
    columns, codes = recorded.codes[rows], read.codes[rows]
    code_of = np.full(len(recorded.classes), UNLABELLED)
    code_of[columns[::-1]] = codes[::-1]
    if len(odd := rows[(codes != code_of[columns]) | (codes < 0)]):
        raise InputError(
            f"The data's labels are not those recorded: row {odd[0]} has {read.given[odd[0]]!r} "
            f"and was recorded as {recorded.given[odd[0]]!r}. Give the rows that were trained "
            "on, in the same order."
        )
    if not np.array_equal(read.given[rows], recorded.given[rows]):
        return read, code_of
    # The data use the same names, so a class that no row has can be suggested too.
    unused = np.flatnonzero(code_of < 0).tolist()
    absent = [column for column in unused if recorded.classes[column] not in read.classes]
    code_of[absent] = len(read.classes) + np.arange(len(absent))
    classes = [*read.classes, *(recorded.classes[column] for column in absent)]
    values = [*read.values, *(recorded.values[column] for column in absent)]
    return replace(read, classes=classes, values=values), code_of

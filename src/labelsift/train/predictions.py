"""The file of predictions."""

from pathlib import Path
from typing import Any

import numpy as np

from labelsift.common.destination import real_place, refuse_overlap
from labelsift.common.errors import InputError
from labelsift.data import input_files, write_csv
from labelsift.train.model import Model

PREDICTED, CONFIDENCE, FILE = "predicted", "confidence", "file"


def write_predictions(model: Model, data: Path, out: Path, **options: Any) -> int:
    """One line for each input row, in input order. Returns how many there are."""
    data, out = data.expanduser(), out.expanduser()
    _check_destination(out, data)
    probs, unread = model.answers(data, **options)
    predicted = np.array([str(value) for value in model.classes], object)[probs.argmax(axis=1)]
    predicted[unread] = None
    columns = {PREDICTED: predicted, CONFIDENCE: probs.max(axis=1).round(4)}
    if files := input_files(data):
        columns[FILE] = files
    write_csv(out, list(columns), list(columns.values()))
    return len(probs)


def _check_destination(out: Path, data: Path) -> None:
    """Only an earlier file of predictions may be replaced."""
    refuse_overlap(data, out)
    if out.suffix.lower() not in (".csv", ".txt", "") or out.is_dir():
        raise InputError(f"Predictions are written as CSV. Name a .csv file with --out, not {out}.")
    if real_place(out).exists():
        with out.open("rb") as file:
            header = file.readline(100).rstrip().decode(errors="replace").split(",")
        if header not in ([""], [PREDICTED, CONFIDENCE], [PREDICTED, CONFIDENCE, FILE]):
            raise InputError(f"{out} exists and holds more than predictions. Choose another --out.")

"""Which checkpoint a run takes up."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from labelsift.deep import fit
from labelsift.deep.inputs import Images

STORED = Path(__file__).parent / "stored" / "checkpoints_format1"


def table(rows):
    labels = np.arange(rows) % 2
    return np.column_stack([2 * labels - 1, np.arange(rows) % 7 / 4]), labels


def pixels(rows):
    labels = np.arange(rows) % 2
    shades = (200 * labels + np.arange(rows) % 50).astype(np.uint8)
    return np.tile(shades[:, None, None, None], (1, 16, 16, 3)), labels


def files(rows):
    images, labels = pixels(rows)
    cells = np.array([b"P6 16 16 255\n" + image.tobytes() for image in images], object)
    return Images(cells, (3, 16, 16)), labels


# The stored runs were killed with one epoch to go. Their names depend on all of this.
RUNS = {
    "gce": lambda: (*table(4_600), "gce", {"optimiser": "adam", "rate": 0.1, "batch_size": 512}),
    "mede": lambda: (*table(40), "mede", {"validation": 0}),
    "sop": lambda: (*table(100), "sop", {"nts": True, "rate": 0.2}),
    "ce": lambda: (*files(120), "ce", {"rate": 0.001}),
    "elr": lambda: (*pixels(30), "elr", {"rate": 0.001}),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_checkpoint_of_format_1_resumes(name, tmp_path):
    inputs, labels, method, choices = RUNS[name]()
    folder, ran = shutil.copytree(STORED, tmp_path / "checkpoints"), []
    choices |= {"network": "linear", "epochs": 3, "checkpoints": folder, "on_epoch": ran.append}
    fitted = fit(inputs, labels, method, **choices)
    assert ran == fitted.log[-1:] and len(fitted.log) >= 3
    assert np.mean(fitted.predict(inputs) == labels) > 0.95

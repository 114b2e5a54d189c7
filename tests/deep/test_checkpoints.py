"""Which checkpoint a run takes up."""

import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from labelsift.deep import fit
from labelsift.deep.inputs import Images
from labelsift.deep.methods.gce import gce
from labelsift.denoiser.published import MetaDenoiser
from labelsift.denoiser.trajectories import Trajectories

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


@pytest.mark.parametrize(
    ("name", "stored"),
    [*((name, STORED) for name in RUNS), ("gce", STORED.with_name("checkpoints_format2"))],
)
def test_a_checkpoint_of_each_format_resumes(name, stored, tmp_path):
    inputs, labels, method, choices = RUNS[name]()
    folder, ran = shutil.copytree(stored, tmp_path / "checkpoints"), []
    choices |= {"network": "linear", "epochs": 3, "checkpoints": folder, "on_epoch": ran.append}
    fitted = fit(inputs, labels, method, **choices)
    assert ran == fitted.log[-1:] and len(fitted.log) >= 3
    assert np.mean(fitted.predict(inputs) == labels) > 0.95


def epochs_run(inputs, labels, folder, **choices):
    ran = []
    choices = {"network": "linear", "epochs": 1, "batch_size": 1_024} | choices
    fit(inputs, labels, checkpoints=folder, on_epoch=ran.append, **choices)
    return len(ran)


@pytest.mark.parametrize("make", [table, pixels])
def test_an_edit_to_one_row_starts_the_run_afresh(make, tmp_path):
    (inputs, labels), held_out, counts = make(2_100), make(30), []
    for edited in (inputs[2_099], held_out[0][29], inputs[:0]):
        counts.append(epochs_run(inputs, labels, tmp_path, held_out=held_out))
        edited += 1
    assert [*counts, epochs_run(inputs, labels, tmp_path, held_out=held_out)] == [1, 1, 1, 0]


def test_streamed_files_count_by_their_content_and_not_their_place(tmp_path):
    images, labels = files(120)

    def run_from(name):
        (tmp_path / name).mkdir(exist_ok=True)
        paths = np.array([tmp_path / name / f"{row}.ppm" for row in range(120)])
        for path, content in zip(paths, images.values, strict=True):
            path.write_bytes(content)
        return epochs_run(Images(paths, images.shape), labels, tmp_path / "run", validation=0)

    assert [run_from("first"), run_from("copy")] == [1, 0]
    images.values[119] = images.values[118]
    assert run_from("copy") == 1


def test_a_function_that_makes_another_network_starts_afresh(digits, tmp_path):
    def epochs_run(activation):
        def network():
            return nn.Sequential(nn.Linear(64, 8), activation(), nn.Linear(8, 10))

        ran = []
        choices = {"network": network, "epochs": 2, "checkpoints": tmp_path}
        fit(digits.X, digits.noisy, on_epoch=ran.append, **choices)
        return len(ran)

    assert [epochs_run(each) for each in (nn.ReLU, nn.Tanh, nn.ReLU)] == [2, 2, 0]


OWN_CODE = """
from torch import nn

def bend(x):
    return x.{}()

class Inner(nn.Module):
    def forward(self, x):
        return bend(x)

class Outer(nn.Sequential):
    def __init__(self):
        super().__init__(Inner(), nn.Linear(2, 2))
"""


def edited_network(second):
    exec(OWN_CODE.format("cos" if second else "relu"), script := {"__name__": "script"})
    return script["Outer"]


def decay(done, to):
    return to**done


EDITS = {
    "a module's code": lambda second: {"network": edited_network(second)()},
    "its class": lambda second: {"network": edited_network(second)},
    "a closure": lambda second: {"schedule": lambda done: 0.5 ** (done * second)},
    "a global": lambda second: {"schedule": eval("lambda done: g**done", {"g": second / 2})},
    "a partial schedule": lambda second: {"schedule": partial(decay, to=second / 2)},
    "a partial method": lambda second: {"method": partial(gce, k=second / 2)},
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_to_a_users_code_starts_the_run_afresh(edit, tmp_path):
    def after(second):
        with torch.random.fork_rng([]):
            torch.manual_seed(0)
            return epochs_run(*table(20), tmp_path, **EDITS[edit](second))

    assert [after(second) for second in (0, 0, 1, 1)] == [1, 0, 1, 0]


def test_streamed_files_at_another_size_start_afresh(tmp_path):
    images, labels = files(20)
    sizes = [replace(images, shape=(3, side, side)) for side in (16, 16, 20)]
    assert [epochs_run(each, labels, tmp_path, network="small-cnn") for each in sizes] == [1, 0, 1]


def test_a_denoiser_counts_by_the_content_of_its_file(tmp_path):
    def with_cut(cut):
        values = np.random.default_rng(0).random((50, 3), np.float32)
        denoiser = MetaDenoiser.fit(Trajectories(values, values, values), values[:, 0] < cut)
        denoiser.save(path := tmp_path / "denoiser")
        return epochs_run(*table(20), tmp_path, method="mede", denoiser=path)

    assert [with_cut(cut) for cut in (0.5, 0.5, 0.7)] == [4, 0, 4]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    epochs_run(*table(20), "~/kept")
    assert [path.name for path in tmp_path.iterdir()] == ["kept"]


def test_a_global_that_is_named_like_an_attribute_is_not_read(tmp_path):
    schedules = [eval("lambda done: 1 - done.real", {"real": value}) for value in (1, 2)]
    assert [epochs_run(*table(20), tmp_path, schedule=each) for each in schedules] == [1, 0]

"""Networks that read pixels, on files as cameras and drawing programs save them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from torch import nn

import labelsift
from labelsift import InputError
from labelsift.deep import fit, inputs

STORED = Path(__file__).with_name("stored")
BRIGHT = np.arange(40) % 2


def tiny():
    return nn.Sequential(nn.Flatten(), nn.Linear(3 * 16 * 16, 2))


def exposures(white, dtype=np.uint16):
    """The same textures, dim or bright."""
    textures = np.random.default_rng(0).random((len(BRIGHT), 16, 16))
    files = [io.BytesIO() for _ in BRIGHT]
    for texture, bright, file in zip(textures, BRIGHT, files, strict=True):
        Image.fromarray((texture * white * (0.3 + 0.7 * bright)).astype(dtype)).save(file, "png")
    return pd.DataFrame({"scan": [file.getvalue() for file in files]})


def trained(table, labels=BRIGHT):
    return labelsift.train_model(table, labels, method="ce", network=tiny, epochs=10)


@pytest.mark.parametrize(
    ("training", "new"),
    [((4_095,), (4_095,)), ((4_095,), (255, np.uint8)), ((255, np.uint8), (65_535,))],
)
def test_deep_greys_keep_their_brightness(training, new, tmp_path):
    model = labelsift.load_model(trained(exposures(*training)).save(tmp_path / "m"), network=tiny)
    assert np.array_equal(model.predict(exposures(*new)), BRIGHT)


def test_format_4_keeps_its_shading():
    model = labelsift.load_model(STORED / "greys_format4", network=tiny)
    expected = np.loadtxt(STORED / "greys_format4.txt")
    assert np.allclose(model.predict_proba(exposures(4_095)), expected, atol=1e-4)


@pytest.mark.parametrize("resident_bytes", [0, inputs.RESIDENT_BYTES])
def test_only_unreadable_images_are_left_out(resident_bytes, monkeypatch):
    monkeypatch.setattr(inputs, "RESIDENT_BYTES", resident_bytes)
    table = exposures(255, np.uint8)
    Image.new("L", (16, 16), 128).save(grey := io.BytesIO(), "png")
    table.loc[36:, "scan"] = [grey.getvalue(), *(cell[:40] for cell in table.scan[:3])]
    assert "Rows without a label or an input were left out: 3." in trained(table).report.notes


def test_a_model_of_a_folder_reads_a_table_of_paths(tmp_path):
    paths = [tmp_path / "scans" / str(bright) / f"{row}.png" for row, bright in enumerate(BRIGHT)]
    for path, cell in zip(paths, exposures(255, np.uint8).scan, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cell)
    table = pd.DataFrame({"id": range(len(paths)), "path": list(map(str, paths))})
    assert np.array_equal(trained(tmp_path / "scans", None).predict(table).astype(int), BRIGHT)


def test_a_run_of_few_steps_predicts_as_it_trained():
    rng, truth = np.random.default_rng(0), np.arange(90) % 3
    patterns = rng.normal(128, 6, (3, 4, 4, 3)).repeat(4, 1).repeat(4, 2)
    images = rng.normal(patterns[truth], 10).astype(np.uint8)
    fitted = fit(images, truth, network="small-cnn", epochs=8, validation=0, augment="none")
    assert np.mean(fitted.predict(images) == truth) > 0.9


def test_images_of_another_size_are_refused(squares):
    images, _, truth = squares(30)
    with pytest.raises(InputError, match=r"shape \(3, 16, 16\), others \(3, 32, 32\)"):
        fit(images, truth, epochs=1).predict(images.repeat(2, 1).repeat(2, 2))


class Viewing(nn.Module):
    def __init__(self):
        super().__init__()
        self.convolution, self.head = nn.Conv2d(3, 2, 4, 4), nn.Linear(32, 2)

    def forward(self, images):
        return self.head(self.convolution(images).view(len(images), -1))


def test_a_users_module_may_flatten_with_view(tmp_path):
    table = exposures(255, np.uint8)
    model = labelsift.train_model(table, BRIGHT, method="ce", network=Viewing, epochs=1)
    loaded = labelsift.load_model(model.save(tmp_path / "m"), network=Viewing)
    assert np.array_equal(loaded.predict_proba(table), model.predict_proba(table))


@pytest.mark.parametrize("level", ["autoaugment", "strong", "randaugment", "simclr"])
def test_without_augmentation_a_methods_own_views_are_not_mirrored(level):
    images, mirrored = np.zeros((200, 16, 16, 3), np.uint8), []
    images[:, :, 8:] = 120

    def spy(run):
        left, right = next(run.batches([level])).inputs.chunk(2, dim=3)
        mirrored.append(((left - right).mean(dim=(1, 2, 3)) > 0.3).float().mean())
        run.last = [run.learner().network]

    for augment in ("none", "weak"):
        fit(images, np.arange(200) % 2, spy, network=tiny, augment=augment, validation=0)
    assert mirrored[0] < mirrored[1] / 2  # some views invert or move the bright half


def test_copies_of_an_image_are_held_out_together_whatever_the_other_columns_say():
    table = pd.concat(exposures(255, np.uint8).assign(shop=shop) for shop in "abc")
    labels = np.tile(np.random.default_rng(0).integers(2, size=len(BRIGHT)), 3)
    choices = {"method": "ce", "network": tiny, "augment": "none", "validation": 0.4, "epochs": 10}
    report = labelsift.train_model(table, labels, **choices).report
    assert report.accuracy["Last"].value < 0.75

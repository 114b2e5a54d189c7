"""Networks as users meet them: from files, to a stored model, to predictions."""

import shutil
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn
from typer.testing import CliRunner

import labelsift
from labelsift import InputError
from labelsift.cli import app
from labelsift.deep.hardware import Hardware
from labelsift.deep.learner import Learner
from labelsift.deep.networks import build_network
from labelsift.deep.settings import Settings

STORED = Path(__file__).with_name("stored")
COLOURS = np.array(["red", "green", "blue"])


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.fixture
def table(digits, tmp_path):
    frame = pd.DataFrame(digits.X.round(2)).add_prefix("pixel ")
    frame.assign(digit=[f"d{code}" for code in digits.noisy]).to_csv(
        tmp_path / "t.csv", index=False
    )
    new = pd.DataFrame(digits.test.round(2), columns=frame.columns)
    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)


@pytest.fixture
def folder(squares, tmp_path):
    images, noisy, truth = squares(90, side=20)
    for row, (image, label) in enumerate(zip(images, COLOURS[noisy], strict=True)):
        (tmp_path / "pictures" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(
            tmp_path / "pictures" / label / f"{COLOURS[truth[row]]}-{row}.png"
        )
    (tmp_path / "pictures" / "red" / "red-broken.png").write_bytes(b"not an image")
    return tmp_path / "pictures"


def test_a_table_with_nts(run, table, digits, tmp_path):
    trained = run("train t.csv --label digit --method ELR --nts --epochs 12 --set beta=0.6 --out m")
    assert "* NS" in trained.stdout
    assert "student epoch 12/12: loss" in trained.stderr
    assert len(pd.read_csv("m/log.csv")) == 24
    assert not (tmp_path / "m.checkpoints").exists()
    run("predict m new.csv")
    predicted = pd.read_csv("predictions.csv").predicted
    assert np.mean(predicted == [f"d{code}" for code in digits.gold]) > 0.9


def test_a_killed_command_resumes_from_its_last_epoch(run, table, tmp_path):
    line = "train t.csv --label digit --method gce --epochs 25 --out"
    words = [sys.executable, "-m", "labelsift", *line.split(), "resumed"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        next(text for text in process.stderr if text.startswith("epoch 2/25"))
        process.kill()
    assert not (tmp_path / "resumed").exists()
    assert "epoch 2/25" not in run(f"{line} resumed").stderr
    run(f"{line} whole")
    probs = (labelsift.load_model(name).predict_proba("new.csv") for name in ("resumed", "whole"))
    assert np.allclose(*probs, atol=1e-3)


@pytest.mark.parametrize("network", ["--network small-cnn --batch-size 16 --epochs 8", ""])
def test_an_image_folder_by_pixels_or_by_the_encoder(network, run, folder):
    trained = run(f"train pictures --method mede {network} --out m")
    assert "left out: 1." in trained.stdout
    run("predict m pictures")
    predictions = pd.read_csv("predictions.csv")
    assert len(predictions) == 91
    assert np.mean(predictions.predicted == predictions.file.str.extract(r"/(\w+)-")[0]) > 0.9


def test_texts(tmp_path):
    things = {"fruit": ["apple", "pear", "plum", "cherry"], "tool": ["saw", "drill", "axe", "file"]}
    rows = [
        (f"I bought {n} of the {t} kind", k) for k in things for t in things[k] for n in range(9)
    ]
    model = labelsift.train_model(*map(list, zip(*rows, strict=True)), method="gce")
    assert labelsift.load_model(model.save(tmp_path / "m")).predict(
        ["I bought a ripe peach", "I bought a hammer drill"]
    ).tolist() == ["fruit", "tool"]


def test_a_pretrained_backbone_is_stored_whole(folder, tmp_path):
    from transformers import ResNetConfig, ResNetModel

    config = ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], layer_type="basic")
    ResNetModel(config).save_pretrained(backbone := tmp_path / "backbone")
    statistics = '{"image_mean": [0.5, 0.5, 0.5], "image_std": [0.2, 0.2, 0.2], "size": 24}'
    (backbone / "preprocessor_config.json").write_text(statistics)
    model = labelsift.train_model(folder, method="pes", network=str(backbone), epochs=3)
    model.save(tmp_path / "m")
    shutil.rmtree(backbone)
    loaded = labelsift.load_model(tmp_path / "m")
    assert loaded.classifier.ensemble.shape == (3, 24, 24)
    assert np.allclose(loaded.predict_proba(folder), model.predict_proba(folder), atol=1e-6)


def test_a_backbones_new_head_learns_faster_than_its_body():
    network = build_network("mlp", (8,), 3)
    before, settings = deepcopy(network), Settings(network="some/backbone").suited((8,), 100)
    (learner := Learner(network, settings, Hardware(torch.device("cpu")))).begin_epoch(0)
    learner.step(learner(torch.randn(16, 8)).square().mean())
    moves = [
        (a - b).abs().max()
        for a, b in zip(*(n.parameters() for n in (before, network)), strict=True)
    ]
    assert min(moves[-2:]) > 50 * max(moves[:-2]) > 0


def test_mede_keeps_the_small_class_of_a_table(shared_data):
    table = pd.read_parquet(shared_data / "hypothyroid.parquet")
    small = table[2_400:].query("gold == 'compensated_hypothyroid'")
    model = labelsift.train_model(table[:2_400], label="gold", method="mede")
    assert np.mean(model.predict(small) == small["gold"]) > 0.6


def test_an_intricate_border_does_not_pass_for_noise():
    rng = np.random.default_rng(0)
    arm, reach = rng.integers(3, size=2_000), rng.uniform(0.1, 1, 2_000)
    turn = 8 * reach + arm * 2 * np.pi / 3
    X = np.c_[reach * np.cos(turn), reach * np.sin(turn)] + rng.normal(0, 0.025, (2_000, 2))
    model = labelsift.train_model(X[:1_500], arm[:1_500], method="mede")
    assert np.mean(model.predict(X[1_500:]) == arm[1_500:]) > 0.96


def test_a_users_module_is_needed_to_open_its_model(digits, tmp_path):
    def module():
        return nn.Sequential(nn.Linear(64, 8), nn.Linear(8, 10))

    model = labelsift.train_model(digits.X, digits.noisy, method="ce", network=module, epochs=1)
    with pytest.raises(InputError, match="network=module"):
        labelsift.load_model(model.save(tmp_path / "m"))
    with pytest.raises(InputError, match="do not fit"):
        labelsift.load_model(tmp_path / "m", network=nn.Linear(64, 10))
    loaded = labelsift.load_model(tmp_path / "m", network=module)
    assert np.array_equal(loaded.predict_proba(digits.test), model.predict_proba(digits.test))


@pytest.mark.parametrize(("method", "advice"), [("gce", "try ce"), ("ce", "more --epochs")])
def test_a_lost_class_is_named(method, advice, digits):
    labels = np.where(np.arange(1500) < 3, "stray", digits.truth.astype(str))
    report = labelsift.train_model(digits.X, labels, method=method, epochs=3).report
    assert "predicts 'stray' for few or none" in report.notes[-1] and advice in report.notes[-1]


def test_groups_are_held_out_whole(digits, monkeypatch):
    monkeypatch.setattr("labelsift.train.holdout.with_near_copies", lambda keys, *_: keys)
    groups = np.arange(1500) // 10
    labels = groups % 2  # which nothing but the group explains
    X = np.random.default_rng(0).normal(size=(150, 20))[groups] + digits.X[:, :20] / 50
    leaky, honest = (
        labelsift.train_model(X, labels, method="ce", epochs=8, group=g).report.accuracy["Last"]
        for g in (None, groups)
    )
    assert leaky.value > 0.95 > 0.85 > honest.value


def shops(rows, levels):
    rng = np.random.default_rng(0)
    shop = rng.integers(levels, size=rows)
    return pd.DataFrame({"shop": [f"shop_{n}" for n in shop], "sum": rng.random(rows)}), shop % 3


def test_a_network_reads_every_level_of_a_category(tmp_path):
    table, kinds = shops(1_500, 100)
    labelsift.train_model(table[:1_200], kinds[:1_200], method="ce", epochs=8).save(tmp_path / "m")
    assert (
        np.mean(labelsift.load_model(tmp_path / "m").predict(table[1_200:]) == kinds[1_200:]) > 0.95
    )


def test_an_embedding_does_not_drown_a_column_that_predicts():
    rng = np.random.default_rng(0)
    vectors, (table, kinds) = rng.normal(size=(700, 256)), shops(700, 6)
    table["vector"] = list(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    model = labelsift.train_model(table[:500], kinds[:500], method="ce", epochs=10)
    assert np.mean(model.predict(table[500:]) == kinds[500:]) > 0.95


def test_levels_that_do_not_fit_are_named(monkeypatch):
    monkeypatch.setattr("labelsift.features.tables._MAX_FURTHER_LEVELS", 10)
    report = labelsift.train_model(*shops(1_200, 100), method="ce", epochs=1).report
    assert any("only the commonest values of 'shop'" in note for note in report.notes)


@pytest.mark.parametrize(
    "choices", [{"method": name} for name in ("gce", "coteaching", "mede")] + [{"nts": True}]
)
def test_a_clear_class_of_one_in_a_hundred_is_learnt(choices):
    rng = np.random.default_rng(0)
    rare = np.arange(1_200) < 12
    X, new = rng.normal(2.5 * rare[:, None], size=(1_200, 8)), rng.normal(2.5, size=(200, 8))
    model = labelsift.train_model(X, rare, **{"method": "ce"} | choices)
    assert np.mean(model.predict(new)) > 0.7


def test_gce_learns_a_hundred_classes():
    rng = np.random.default_rng(0)
    kinds = np.arange(1_500) % 100
    X = rng.normal(rng.normal(size=(100, 20))[kinds], 0.6)
    model = labelsift.train_model(X[:1_200], kinds[:1_200], method="gce")
    assert np.mean(model.predict(X[1_200:]) == kinds[1_200:]) > 0.9


def test_the_report_says_when_nothing_was_learnt_or_measured(digits):
    def notes(labels):
        model = labelsift.train_model(digits.X[: len(labels)], labels, method="ce", epochs=4)
        return " ".join(model.report.notes)

    assert "commonest class" not in notes(digits.noisy)
    assert "commonest class" in notes(np.random.default_rng(0).random(600) < 0.25)
    assert "No accuracy was measured" in notes(np.arange(234) % 26)


def test_version_1_still_opens_and_damage_is_named(tmp_path):
    rows = STORED / "rows.csv"
    stored = {"table": rows, "table_format2": rows, "images": STORED / "pictures"}
    for name, data in (stored | {"table_format3": STORED / "shops.csv"}).items():
        expected = np.loadtxt(STORED / f"{name}.txt")
        model = labelsift.load_model(STORED / name)
        assert np.allclose(model.predict_proba(data), expected, atol=1e-4)
        assert "Trained" in str(model.report)
    copy = Path(shutil.copytree(STORED / "table", tmp_path / "copy"))
    (copy / "network.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=r"network\.safetensors is missing or damaged"):
        labelsift.load_model(copy)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--epochs 3", "only for a network"),
        ("--method gce --set q", "NAME=VALUE"),
        ("--method gce --set label=x", "cannot be given by --set"),
        ("--method gce --set checkpoints=here", "cannot be given by --set"),
        ("--method gce --side 32", "reads pixels"),
        ("--method co-teaching", "Did you mean coteaching"),
    ],
)
def test_refusals(options, message, run, table):
    with pytest.raises(InputError, match=message):
        run(f"train t.csv --label digit {options}")


@pytest.mark.parametrize("name", ["held_out", "watch", "keys", "reviewed", "n_classes"])
def test_what_describes_prepared_arrays_is_refused_for_a_data_set(name, digits):
    rows = digits.X[:40], digits.noisy[:40]
    with pytest.raises(InputError, match=f"{name}: only for `labelsift.deep.fit`"):
        labelsift.train_model(*rows, method="ce", **{name: rows})


def test_listing_needs_no_torch_and_training_names_the_extra(table, tmp_path):
    def without_torch(line):
        code = "import sys; sys.modules['torch'] = None; from labelsift.cli import main; main()"
        words = [sys.executable, "-c", code, *line.split()]
        return subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)

    assert len(without_torch("methods").stdout.splitlines()) == 21
    assert "nts-clothing1m" in without_torch("reproduce").stdout
    refusal = without_torch("train t.csv --label digit --method ce").stderr
    assert refusal.count("\n") == 1 and 'pip install ".[torch]"' in refusal

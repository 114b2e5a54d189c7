"""Every experiment, on tiny made-up sets in place of the public ones."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from labelsift import InputError
from labelsift.cli import app
from labelsift.data.public import Part, PublicSet
from labelsift.deep.networks import NETWORKS
from labelsift.deep.plan import Plan
from labelsift.reproduce import lab as labs
from labelsift.reproduce import recipes
from labelsift.reproduce.cells import SCALES, Cell, Scale
from labelsift.reproduce.experiments import EXPERIMENTS
from labelsift.reproduce.running import forecast, run_experiment

TINY = Scale("tiny", (120, 40), side=16, network="linear", epochs=3, seeds=1)
PICKS = {
    "mede-cifar": (["pencil", "mede-l"], ["a40"]),
    "mede-stl10": (["sop+", "mede-c"], ["a50"]),
    "mede-cifar-n": (["mede-c"], ["worst", "fine"]),
    "mede-transfer": (["mede-c"], ["worst"]),
    "mede-tsne": (["mede-l"], []),
    "nts-cifar": (["dmi", "coteaching"], ["cifar10 a40"]),
    "nts-clothing1m": (["dividemix"], []),
    "nts-augmentation": (["none"], ["p40"]),
    "methods": (["promix meta"], ["s40"]),
}


@pytest.fixture
def lab(tmp_path, monkeypatch):
    def made_up(name, folder, **options):
        rng, count = np.random.default_rng(0), {"cifar100": 100, "clothing1m": 14}.get(name, 10)
        patterns = rng.integers(200, size=(count, 16, 16, 3))

        def part(rows):
            labels = np.arange(rows) % count
            images = (patterns[labels] + rng.integers(50, size=(rows, 16, 16, 3))).astype(np.uint8)
            if name == "clothing1m":
                for label in range(count):
                    Image.fromarray(images[label]).save(tmp_path / f"{label}.png")
                images = np.array([tmp_path / f"{label}.png" for label in labels], object)
            return Part(images, labels)

        train = part(120)
        real = np.where(rng.random(120) < 0.4, rng.integers(count, size=120), train.labels)
        train = replace(train, labels=None) if name == "clothing1m" else train
        noisy = dict.fromkeys(("worst", "fine", "web"), real)
        return PublicSet(train, part(40), ("c",) * count, Path(name), noisy, part(30))

    monkeypatch.setattr(labs, "load_public", made_up)
    said = []
    return labs.Lab(tmp_path, tmp_path / "out", TINY, say=said.append), said


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if name != "nts-toys"])
def test_it_writes_a_table_and_a_plot_and_never_runs_twice(name, lab):
    lab, said = lab
    experiment = EXPERIMENTS[name].only(*PICKS.get(name, ((), ())))
    table = run_experiment(lab, name, experiment).table
    assert len(table) > 1 and len({len(line) for line in table}) == 1
    folder = lab.out / f"{name}-tiny"
    assert "Scale: linear for 3 epochs" in (folder / "table.md").read_text()
    assert any(folder.glob("*.png"))
    stages = len(said)
    if name != "mede-tsne":
        assert run_experiment(lab, name, experiment).table == table
        assert len(said) == stages > 0
        assert forecast(lab, experiment) == "Every run is finished."


def test_stages_are_shared_and_the_published_figure_stands_beside_ours(lab):
    lab, said = lab
    lab = replace(lab, scale=replace(TINY, seeds=2))
    experiment = EXPERIMENTS["mede-cifar"].only(["mede-l", "mede-c"], ["s40"])
    assert "Runs left: 12." in forecast(lab, experiment)
    outcome = run_experiment(lab, "mede-cifar", experiment)
    assert sum("recorded" in line for line in said) == 4
    assert [cell.split("[")[1] for cell in outcome.table[2][1:3]] == ["96.1]", "78.2]"]
    runs = pd.read_csv(lab.out / "mede-cifar-tiny" / "runs.csv")
    ours = runs.query(
        "row == 'mede-c' and column == 'cifar10 s40' and checkpoint == 'Last'"
    ).accuracy
    assert outcome.table[2][1].startswith(f"{ours.mean():.1f} ± {ours.std():.1f}")
    assert "never to their own" in str(outcome)

    stored = json.loads(next((lab.out / "runs").glob("cifar10-*-1-*.json")).read_text())
    assert (stored["seed"], stored["settings"]["epochs"]) == (1, 3)
    assert {"torch", "labelsift", "python"} < set(stored["machine"])
    assert 0.25 < stored["share_wrong"] < 0.55


def test_runs_on_other_images_are_not_passed_off_as_these(lab, monkeypatch):
    lab, load = lab[0], labs.load_public
    experiment = EXPERIMENTS["methods"].only(["ce"], ["s40"])
    run_experiment(lab, "methods", experiment)
    other = replace(found := load("cifar10", None), test=Part(found.test.images // 2, None))
    monkeypatch.setattr(labs, "load_public", lambda *_, **__: other)
    with pytest.raises(InputError, match="other cifar10 images"):
        run_experiment(lab, "methods", experiment)


def test_a_damaged_result_is_named(lab):
    lab, cell = lab[0], Cell("cifar10", "s20", "ce")
    lab.result(cell, 0)
    next((lab.out / "runs").iterdir()).write_text("{")
    with pytest.raises(InputError, match="is damaged"):
        lab.result(cell, 0)


def test_every_cell_has_a_valid_plan_at_the_papers_scale():
    cells = {entry.cell for experiment in EXPERIMENTS.values() for entry in experiment.entries}
    assert len(cells) > 340
    for cell in cells:
        settings = Plan.of(cell.method, recipes.choices(cell, SCALES["paper"])).settings
        assert settings.network in (*NETWORKS, "microsoft/resnet-50")
        assert 0 < settings.schedule(0.99) <= 1
    nts = recipes.choices(Cell("cifar10", "a40", "coteaching", "nts"), SCALES["paper"])
    assert (nts["network"], nts["noise_rate"], nts["delay"]) == ("wrn-28-10", 0.2, 0.3)


def test_the_command(shared_data, tmp_path):
    def run(line):
        words = ["reproduce", *line.split(), "--data", str(shared_data), "--out", str(tmp_path)]
        return CliRunner().invoke(app, words, catch_exceptions=False).stdout

    assert len(run("").splitlines()) == len(EXPERIMENTS)
    output = run("mede-cifar-n --row ce --column worst --rows 200 --epochs 3")
    assert output.startswith("Runs left: 1. A rough estimate")
    assert "[77.69]" in output
    with pytest.raises(InputError, match="There is no row 'sigua'"):
        run("mede-cifar-n --row sigua")
    with pytest.raises(InputError, match="neither stl10_binary"):
        run("mede-stl10")


def test_runs_and_recordings_of_format_1_are_taken_up(lab):
    lab, said = lab
    shutil.copytree(Path(__file__).with_name("format1"), lab.out)
    experiment = EXPERIMENTS["mede-cifar-n"].only(["ce", "mede-c"], ["worst"])
    table = run_experiment(lab, "mede-cifar-n", experiment).table
    assert [line[1] for line in table[1:]] == ["15.0 [77.69]", "20.0 [94.89]"] and not said

    other_feature = EXPERIMENTS["mede-cifar-n"].only(["mede-l"], ["worst"])
    run_experiment(lab, "mede-cifar-n", other_feature)
    assert len(said) == 1 and "recorded" not in said[0]


def test_rows_and_columns_that_do_not_meet_are_refused():
    with pytest.raises(InputError, match="None of those rows"):
        EXPERIMENTS["mede-tsne"].only(["mede-l"], ["cifar10"])

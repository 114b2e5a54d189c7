import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from labelsift import InputError, train_model
from labelsift.data.pictures import open_picture
from labelsift.train.predictions import write_predictions

VERSION_1 = Path(__file__).with_name("version_1")


def test_train_predict_and_compare(command, trees, tmp_path, monkeypatch):
    X, noisy, _ = trees()
    renamed = {"ash": "=SUM(A1)", "birch": "007", "cedar": "NA"}
    frame = X.assign(id=range(len(X)), tree=pd.Series(noisy).map(renamed))
    frame.to_csv(tmp_path / "trees.csv", index=False, sep=";", decimal=",")
    trained = command("train", "trees.csv", "--label", "tree")
    assert trained.stdout.startswith("Did cleaning help?"), trained.stderr
    assert "Left out 'id'" in trained.stdout

    new, labels, truth = trees(seed=1)
    new = new[new.columns[::-1]].assign(tree=pd.Series(labels).map(renamed))
    new.loc[:20, "soil"] = "peat"
    new.to_parquet(tmp_path / "new.parquet")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert command("predict", "trees.model", "new.parquet", "--out=~/ours.csv").returncode == 0
    ours = pd.read_csv(tmp_path / "ours.csv", dtype={"predicted": str}, keep_default_na=False)
    assert list(ours) == ["predicted", "confidence"]
    assert ours["confidence"].between(1 / 3, 1).all()
    written = renamed | {"ash": "'=SUM(A1)"}
    assert np.mean(ours["predicted"] == pd.Series(truth).map(written)) > 0.93

    pd.DataFrame({"tree": ["007"] * len(new)}).to_csv(tmp_path / "lazy.csv", index=False)
    compared = command("compare", "new.parquet", "--label", "tree", "lazy.csv", "ours.csv")
    assert "'ours.csv' is best" in compared.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["predict", "model", "narrow.csv"], "no column 'girth'"),
        (["predict", "model", "rows.csv", "--out", "rows.csv"], "would change the input"),
        (["predict", "model", "rows.csv", "--out", "narrow.csv"], "more than predictions"),
        (["predict", "model", "rows.csv", "--out", "checked.csv"], "more than predictions"),
        (["predict", "nowhere", "rows.csv"], "not a model folder"),
        (["train", "rows.csv", "--label", "soil", "--out", "narrow.csv"], "is a file"),
        (["train", "rows.csv", "--label", "soil", "--audit", "model"], "not an audit folder"),
        (["compare", "rows.csv", "--label", "soil", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(command, tmp_path, arguments, message):
    shutil.copytree(VERSION_1, tmp_path, dirs_exist_ok=True)
    pd.read_csv(tmp_path / "rows.csv").drop(columns="girth").to_csv(tmp_path / "narrow.csv")
    (tmp_path / "checked.csv").write_text("predicted,confidence,my remark\nash,0.9,right\n")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    result = command(*arguments)
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1
    assert message in result.stderr
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_predicting_imports_no_training_library():
    script = (
        "import sys, labelsift; labelsift.load_model('model').predict('rows.csv');"
        "print({'sklearn', 'lightgbm'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=VERSION_1).strip() == b"set()"
    )


def test_a_folder_of_images_in_and_a_flat_folder_out(tmp_path, monkeypatch):
    def mean_colour(cells, side, model, progress):
        pictures = (open_picture(cell, 8) or Image.new("RGB", (1, 1)) for cell in cells)
        return np.array([np.asarray(picture, "f4").mean(axis=(0, 1)) for picture in pictures])

    monkeypatch.setattr("labelsift.features.featurizer.embed_images", mean_colour)
    rng = np.random.default_rng(0)
    for folder, count in (("train/{}", 30), ("new", 2)):
        for name, colour in (("red", [200, 0, 0]), ("blue", [0, 0, 200])):
            (place := tmp_path / folder.format(name)).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                pixels = (rng.integers(50, size=(8, 8, 3)) + colour).astype(np.uint8)
                Image.fromarray(pixels).save(place / f"{name}{number}.png")
    write_predictions(train_model(tmp_path / "train"), tmp_path / "new", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert (out["predicted"] + ["0.png", "1.png"] * 2).tolist() == out["file"].tolist()

    model, notes = train_model(tmp_path / "train"), []
    (tmp_path / "new" / "red1.png").write_text("<html>Not found</html>")
    write_predictions(model, tmp_path / "new", tmp_path / "out.csv", on_note=notes.append)
    out = pd.read_csv(tmp_path / "out.csv").fillna("none")
    assert out["predicted"].tolist() == ["blue", "blue", "red", "none"]
    assert notes == ["Images that are missing or cannot be read: 1, as 'red1.png'."]
    with pytest.warns(match="red1.png"), pytest.raises(InputError, match="No image"):
        model.predict(tmp_path / "new" / "red1.png")

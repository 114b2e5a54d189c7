import numpy as np
import pytest

import labelsift
from labelsift import InputError, train_model
from labelsift.data.partitions import is_set_aside
from labelsift.review.decisions import Decision, DecisionStore


@pytest.fixture
def frame(trees):
    """The first 30 rows are for testing, and have a class of their own."""
    X, _, truth = trees(120, noise=0)
    truth[:30] = "yew"
    return X.assign(tree=truth, split=np.repeat(["test", "val", "train"], [20, 10, 90]))


def test_names():
    assert all(map(is_set_aside, ["Test", "val2017", "test_matched", "dev", "held-out"]))
    assert not any(map(is_set_aside, ["train", "train_val", "contest", "value", "extra", None]))


def test_test_and_validation_rows_stay_out_and_the_report_says_so(frame):
    model = train_model(frame, label="tree")
    assert model.classes == ["ash", "birch", "cedar"]
    assert "Not trained on: the 30 rows of 'test', 'val'." in " ".join(model.report.notes)
    # Nor do their inputs leave a trace, and new rows need no split.
    inputs = frame.drop(columns=["tree", "split"])
    alone = train_model(inputs[30:], frame["tree"][30:])
    assert np.array_equal(model.predict_proba(inputs), alone.predict_proba(inputs))


@pytest.mark.parametrize("name", ["held_out", "evaluation", "unused"])
def test_a_split_of_a_less_usual_name_does_not_hide_the_others(frame, name):
    model = train_model(frame.replace({"split": {"val": name}}), label="tree")
    assert "Not trained on: the" in " ".join(model.report.notes)


def test_all_splits_can_be_asked_for(frame):
    assert "yew" in train_model(frame, label="tree", all_splits=True).classes


def test_without_a_training_split_the_others_are_used(frame):
    model = train_model(frame.replace({"split": {"train": "dev"}}), label="tree")
    assert "yew" in model.classes
    assert "No training split has labels" in " ".join(model.report.notes)


def test_training_rows_of_one_class_are_refused(frame):
    with pytest.raises(InputError, match="fewer than two classes"):
        train_model(frame[frame["tree"].isin(["yew", "ash"])], label="tree")


def test_the_command_takes_a_column_of_any_name(frame, tmp_path):
    from typer.testing import CliRunner

    from labelsift.cli.train import app

    frame.rename(columns={"split": "use"}).to_csv(data := tmp_path / "trees.csv", index=False)
    arguments = ["train", str(data), "--label", "tree", "--split", "use", "--try-all"]
    arguments += ["--out", str(tmp_path / "model")]
    assert "Not trained on: the 30 rows" in CliRunner().invoke(app, arguments).output
    assert CliRunner().invoke(app, [*arguments, "--all-splits"]).exit_code == 0
    assert "yew" in labelsift.load_model(tmp_path / "model").classes


def test_a_network_and_review_decisions_follow_the_same_rows(frame, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    result = labelsift.audit(frame, label="tree")
    result.save(tmp_path / "audit")
    decisions = {3: Decision("keep"), 40: Decision("relabel", "yew")}
    DecisionStore(tmp_path / "audit", result.assessment).record(decisions)
    monkeypatch.setattr("labelsift.deep.fitting.fit_network", lambda *given, **_: given)
    dataset, _, reviewed, _ = train_model(frame, label="tree", audit=tmp_path / "audit", nts=True)
    assert (len(dataset), np.flatnonzero(reviewed).tolist()) == (90, [10])
    assert dataset.labels.classes[dataset.labels.codes[10]] == "yew"


@pytest.mark.parametrize("name", ["PublicTest", "testset", "val1"])
def test_other_spellings_of_a_test_split(name, trees):
    X, _, truth = trees(120, noise=0)
    table = X.assign(tree=truth, Usage=[name] * 30 + ["Training"] * 90)
    assert (
        f"Not trained on: the 30 rows of {name!r}"
        in train_model(table, label="tree").report.notes[0]
    )


def test_with_all_splits_new_rows_need_no_column_of_splits(trees):
    X, _, truth = trees(120, noise=0)
    table = X.assign(tree=truth, split=["test"] * 30 + ["train"] * 90)
    model = train_model(table, label="tree", all_splits=True)
    assert np.mean(model.predict(X) == truth) > 0.9
    assert "Trained on every split: 'test', 'train'." in model.report.notes

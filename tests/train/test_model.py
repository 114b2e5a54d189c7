import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift import InputError, load_model, train_model
from labelsift.common.arrays import unit_rows
from labelsift.common.views import Views
from labelsift.review.decisions import Decision, DecisionStore
from labelsift.train.default import table_worth
from labelsift.train.recipes import choose_recipe

VERSION_1 = Path(__file__).with_name("version_1")


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(VERSION_1 / "model", tmp_path / "model"))


@pytest.mark.usefixtures("reviews")
@pytest.mark.parametrize(
    ("version", "folder", "data"),
    [
        (1, "model", "rows.csv"),
        (1, "text_model", "texts.csv"),
        (1, "pair_model", "pairs.csv"),
        (2, "pair_model", "pairs.csv"),
        (5, "model", "orders.csv"),
        (6, "model", "parcels.csv"),
        (6, "mail_model", "mails.csv"),
        (7, "model", "calls.csv"),
        (7, "page_model", "pages.csv"),
        (8, "model", "loans.csv"),
    ],
)
def test_a_stored_model_still_predicts_the_same(version, folder, data):
    """Never make these folders again. If this fails, users' stored models have broken too."""
    data = Path(__file__).with_name(f"version_{version}") / data
    model, rows = load_model(data.with_name(folder)), pd.read_csv(data)
    assert model.predict(data).tolist() == rows["predicted"].tolist()
    confidence = model.predict_proba(data).max(axis=1)
    assert confidence == pytest.approx(rows["confidence"].to_numpy(), abs=2e-4)
    assert str(model.report).startswith("Did cleaning help?")


def test_a_text_model_survives_storing(reviews, tmp_path):
    texts, noisy, truth = reviews
    model = train_model(pd.DataFrame({"review": texts, "stars": noisy})[:200], label="stars")
    again = load_model(model.save(tmp_path / "model"))
    assert np.array_equal(again.predict_proba(texts), model.predict_proba(texts))
    assert np.mean(again.predict(texts[200:]) == truth[200:]) > 0.9
    assert again.report == model.report


def test_confidence_is_about_the_accuracy_where_classes_overlap():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4_500, 12))
    y = rng.logistic(size=4_500) < 0.7 * X[:, :4].sum(axis=1) - 1.5
    model = train_model(X[:1_500], y[:1_500])
    accuracy = np.mean(model.predict(X[1_500:]) == y[1_500:])
    assert model.predict_proba(X[1_500:]).max(axis=1).mean() == pytest.approx(accuracy, abs=0.05)


def test_a_stored_model_knows_which_keys_new_rows_may_lack():
    model = load_model(VERSION_1.with_name("version_8") / "model")
    assert model.predict([{"income": 30}]) == model.predict([{"income": 30, "debt": None}])


def test_a_matrix_of_another_width_is_refused(trees):
    X, noisy, _ = trees(60)
    model = train_model(X.iloc[:, :3].to_numpy(), noisy)
    with pytest.raises(InputError, match="needs 3 numbers a row"):
        model.predict(X.iloc[:, :2].to_numpy())


@pytest.mark.parametrize("name", ["model.json", "trees.txt", "linear.safetensors"])
def test_a_damaged_file_is_named(stored, name):
    content = (stored / name).read_bytes()
    (stored / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(InputError, match=f"{name} is missing or damaged"):
        load_model(stored)


def test_a_later_format_is_refused(stored):
    (stored / "model.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="needs a newer labelsift"):
        load_model(stored)


def test_saving_replaces_a_model_but_nothing_else(stored, tmp_path):
    model = load_model(stored)
    assert load_model(model.save(stored)).classes == model.classes
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    (stored / "mine.csv").write_text("a,b\n")
    with pytest.raises(InputError, match=r"holds mine\.csv"):
        model.save(stored)


def reviewed(frame, folder, decisions):
    result = labelsift.audit(frame, label="tree")
    result.save(folder)
    DecisionStore(folder, result.assessment).record(decisions)
    return folder


def test_review_decisions_override_the_labels(trees, tmp_path):
    X, _, truth = trees(300, noise=0)
    # A whole corner is mislabelled, which only a reviewer can know.
    corner = np.flatnonzero((truth == "ash") & (X["height"] > 3.5))
    frame = X.assign(tree=np.where(np.isin(np.arange(300), corner), "birch", truth))
    decisions = {int(row): Decision("relabel", "ash") for row in corner}
    audit = reviewed(frame, tmp_path / "audit", decisions)
    model = train_model(frame, label="tree", audit=audit)
    assert np.mean(model.predict(X.iloc[corner]) == "ash") > 0.95
    assert f"{len(corner)} relabelled" in model.report.notes[0]
    with pytest.raises(InputError, match="of other rows or labels"):
        train_model(frame.assign(height=frame["height"] + 1), label="tree", audit=audit)


def test_a_class_that_the_review_empties_is_named(trees, tmp_path):
    X, _, truth = trees(120, noise=0)
    truth[:2] = "beech"
    audit = reviewed(
        X.assign(tree=truth), tmp_path / "audit", dict.fromkeys([0, 1], Decision("drop"))
    )
    model = train_model(X.assign(tree=truth), label="tree", audit=audit)
    assert model.classes == ["ash", "birch", "cedar"]
    assert "no row of 'beech'" in " ".join(model.report.notes)
    assert np.mean(model.predict(X) == truth) > 0.9


def test_a_tilde_is_the_home_folder(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(stored)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    assert load_model("~/model").save("~/copy") == tmp_path / "copy"


def test_a_column_of_mostly_unknown_categories_is_pointed_out(stored):
    model, rows, notes = load_model(stored), pd.read_csv(VERSION_1 / "rows.csv"), []
    model.predict(rows.assign(soil=["peat", *rows["soil"][1:]]), on_note=notes.append)
    assert not notes
    model.predict(rows.assign(soil=rows["soil"] + "s"), on_note=notes.append)
    assert "In 'soil'" in notes[0] and "'clays'" in notes[0]


def test_idle_columns_beside_an_embedding_cost_little():
    rng, gold, costs = np.random.default_rng(0), np.arange(900) % 4, []
    for _ in range(3):
        vectors = unit_rows(rng.normal(0, 0.2, (4, 128))[gold] + rng.normal(size=(900, 128)))
        alone = pd.DataFrame({"vector": list(vectors)})
        without, beside = (
            np.mean(train_model(X[:200], gold[:200]).predict(X[200:]) == gold[200:])
            for X in (alone, alone.assign(**{name: rng.normal(size=900) for name in "abcde"}))
        )
        costs.append(without - beside)
    assert np.mean(costs) < 0.03


def test_a_category_of_many_levels_is_learnt_and_stored(tmp_path):
    rng, notes = np.random.default_rng(0), []
    shop = rng.integers(600, size=4_000)
    table, gold = pd.DataFrame({"shop": [f"s{n}" for n in shop]}), rng.integers(3, size=600)[shop]
    model = load_model(train_model(table[:3_500], gold[:3_500]).save(tmp_path / "model"))
    assert np.mean(model.predict(table[3_500:], on_note=notes.append) == gold[3_500:]) > 0.85
    assert not notes


def test_columns_that_the_audit_ignored_stay_out_beside_further_ones(trees, tmp_path):
    X, noisy, _ = trees(120)
    X.assign(tree=noisy).to_csv(path := tmp_path / "trees.csv", index=False)
    audit = labelsift.audit(path, label="tree", ignore=["height"]).save(tmp_path / "audit")
    for keep in ([], ["height"]):
        model = labelsift.train_model(path, audit=audit, ignore=["girth"], keep=keep)
        assert model.schema.kinds.keys() & {"height", "girth"} == set(keep)


def test_decisions_apply_though_the_audit_read_a_column_that_is_now_left_out(trees, tmp_path):
    X, noisy, _ = trees(120)
    table = X.assign(subject=np.arange(120) // 3, tree=noisy)
    audit = labelsift.audit(table, label="tree", keep="subject")
    audit.save(tmp_path / "audit")
    DecisionStore(tmp_path / "audit", audit.assessment).record({3: Decision("drop")})
    model = labelsift.train_model(table, label="tree", audit=tmp_path / "audit")
    assert "Review decisions used: 0 kept, 0 relabelled, 1 dropped." in model.report.notes


def beside_an_embedding(cells):
    origin = np.append(np.arange(cells.shape[1]), -1)
    dense = np.c_[cells, np.zeros(len(cells))].astype("f4")
    return Views(dense=dense, table=cells.astype("f4"), origin=origin)


def test_idle_columns_are_worth_nothing_among_copies_groups_or_many_classes():
    rng = np.random.default_rng(0)
    rows, cells, codes = np.arange(600) % 100, rng.normal(size=(600, 8)), rng.integers(2, size=100)
    assert table_worth(beside_an_embedding(cells[rows]), codes[rows]) < 0.2
    grouped = replace(beside_an_embedding(cells[rows] + cells / 100), groups=rows)
    assert table_worth(grouped, codes[rows]) < 0.2
    many = np.arange(600) % 120
    assert choose_recipe(beside_an_embedding(cells), many, np.arange(600), 0).worth < 0.2


def test_a_telling_column_keeps_its_worth_in_a_large_sorted_table(monkeypatch):
    monkeypatch.setattr("labelsift.signals.trees._TRAINING_CELLS", 0)
    codes = np.arange(130_000) // 65_000
    cells = np.random.default_rng(0).normal(4 * codes)[:, None]
    assert table_worth(beside_an_embedding(cells), codes) > 0.9

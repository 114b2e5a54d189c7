"""Awkward labels and features, through the command and through Python."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_wine

import labelsift
from labelsift import InputError

PLANTED = np.arange(180) < 12


def flagged(result):
    return result.found["verdict"].isin(["wrong", "check"]).to_numpy()


def test_gaps_and_strings_among_the_features(audit, pets):
    rng = np.random.default_rng(1)
    pets["age"] = pets["age"].mask(rng.random(180) < 0.4)
    pets.loc[20::17, "size"] = np.nan
    result = audit(pets.assign(town=rng.choice(["Oslo", "Lima", None], 180)))
    assert flagged(result)[:12].all() and not result.wrong[12:].any()


def test_clean_columns_of_very_different_scales(audit):
    assert audit(load_wine(as_frame=True).frame.rename(columns={"target": "pet"})).wrong.sum() <= 2


def test_features_that_say_nothing(audit, pets):
    result = audit(pets.assign(pet=np.random.default_rng(0).permutation(pets["pet"])))
    assert result.summary["signal"] == "none" and not result.wrong.any()
    assert "say nothing" in " ".join(result.screen.split())


def test_a_clean_minority_that_overlaps(audit):
    rare = np.arange(2_000) % 20 == 0
    numbers = np.random.default_rng(3).normal(size=(2_000, 3)) + 1.6 * rare[:, None]
    table = pd.DataFrame(numbers, columns=list("abc")).assign(pet=np.where(rare, "rare", "usual"))
    assert audit(table).wrong[rare].sum() <= 3


def test_ids_and_copies_of_the_label_in_a_sorted_file(audit, pets):
    pets = pets.sort_values("pet")
    leaks = {
        "no": np.arange(180) + 1,
        "logged": pd.date_range("2024-01-01", periods=180, freq="97s").astype(str),
        "scan": [f"scan_{row}.dcm" for row in range(180)],
        "kind_id": pets["pet"].map({"kitten": 9, "puppy": 4, "émeu": 7}),
    }
    result = audit(pets.assign(**leaks))
    assert result.summary["ignored_columns"].keys() == leaks.keys()
    assert (result.python.p_wrong == labelsift.audit(pets, label="pet").p_wrong).all()
    assert (flagged(result) == (pets.index < 12)).all()


def test_spellings_misspellings_and_empty_labels(audit, pets):
    pets.loc[[30, 33, 60, 63, 91, 92], "pet"] = ["Kitten", "kitten ", "kiten", "kiten", None, " "]
    result = audit(pets)
    found = result.found
    assert found["verdict"][[30, 33]].tolist() == ["ok", "ok"]
    assert "'Kitten', 'kitten ' as 'kitten'" in " ".join(result.summary["notes"])
    assert result.wrong[[60, 63]].all() and set(found["suggested"][[60, 63]]) == {"kitten"}
    assert found["verdict"][[91, 92]].tolist() == ["unlabelled"] * 2
    assert found["suggested"][[91, 92]].tolist() == ["puppy", "émeu"]
    assert result.python.noise_rate == pytest.approx(
        np.delete(result.python.p_wrong, [91, 92]).mean()
    )


def test_a_tiny_class_repeats_and_conflicts(audit, pets):
    far = pets[20:23].assign(pet="whale", age=[40, 41, 39])
    result = audit(pd.concat([pets, far, *[pets[:1]] * 9, pets[30:31].assign(pet="émeu")]))
    assert not result.wrong[180:183].any()
    assert result.wrong[[0, *range(183, 192)]].all()
    assert result.found["reason"][[30, 192]].str.contains("identical").all()


@pytest.mark.parametrize(
    "classes", [(True, False), (-1, 1), (3, 7, 20), ("007", "07", "7"), ("NA", "None", "null")]
)
def test_labels_come_back_as_given_and_are_fixed_so(audit, run, pets, classes):
    table = pets[np.arange(180) % 3 < len(classes)]
    codes = table["pet"].map({"kitten": 0, "puppy": 1, "émeu": 2 % len(classes)})
    result = audit(table.assign(pet=(given := [classes[code] for code in codes])))
    assert list(map(repr, result.python.findings["label"].tolist())) == list(map(repr, given))
    assert result.found["label"].tolist() == list(map(str, given))
    run("fix", "audit", "--auto", "relabel", "--out", "fixed.csv")
    fixed = pd.read_csv("fixed.csv", dtype=str, keep_default_na=False)["pet"]
    assert result.wrong.any()
    assert (
        fixed.tolist()
        == np.where(result.wrong, result.found["suggested"], list(map(str, given))).tolist()
    )


def test_one_hot_labels_sparse_inputs_and_an_odd_index(audit_file, pets):
    pets.index = np.arange(180)[::-1] * 3
    hot, inputs = pd.get_dummies(pets["pet"]), pets.drop(columns="pet")
    for data, y in [(inputs, hot), (sparse.csr_array(inputs.to_numpy()), pets[["pet"]])]:
        found = labelsift.audit(data, y).findings
        assert found.index[found["verdict"] != "ok"].equals(pets.index[:12])
    inputs.assign(pet=list(hot.to_numpy(int))).to_parquet("pets.parquet")
    assert (flagged(audit_file("pets.parquet", "--label", "pet")) == PLANTED).all()


@pytest.fixture
def probs(pets):
    scores = np.exp(pets[["size", "weight", "speed"]].set_axis(["kitten", "puppy", "émeu"], axis=1))
    return scores.div(scores.sum(axis=1), axis=0)


def test_named_probabilities_in_another_order(audit_file, pets, probs):
    probs = probs.assign(yak=0.0).iloc[:, ::-1]
    pets.to_csv("pets.csv", index=False), probs.to_csv("probs.csv", index=False)
    result = audit_file("pets.csv", "--label", "pet", "--probs", "probs.csv")
    assert (flagged(result) == PLANTED).all()
    assert (labelsift.audit(pets, label="pet", probs=probs).wrong == result.wrong).all()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda p: p[:, [1, 2, 0]], "order"), (np.log, "logits"), (lambda p: p[1:], "179")],
)
def test_probabilities_that_cannot_be_right(run, pets, probs, spoil, cause):
    pets.to_csv("pets.csv", index=False), np.save("probs.npy", bad := spoil(probs.to_numpy()))
    assert cause in run("audit", "pets.csv", "--label", "pet", "--probs", "probs.npy", fails=True)
    with pytest.raises(InputError, match=cause):
        labelsift.audit(pets, label="pet", probs=bad)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda t: t.assign(pet=t["size"] * 1000), "continuous"),
        (lambda t: t.assign(pet=t["pet"].mask(t["age"] > 1, "kitten|puppy")), "several labels"),
        (lambda t: t.assign(pet="kitten"), "only one class"),
        (lambda t: t[:9], "Too few rows"),
    ],
)
def test_other_tasks_are_refused(run, pets, spoil, cause):
    spoil(pets).to_csv("pets.csv", index=False)
    assert cause in run("audit", "pets.csv", "--label", "pet", fails=True)
    with pytest.raises(InputError, match=cause):
        labelsift.audit(spoil(pets), label="pet")


def test_a_class_of_suspects_alone_is_not_removed(audit, run, pets):
    pets.loc[[60, 63], "pet"] = "kiten"
    result = audit(pets)
    assert result.wrong[[60, 63]].all()
    assert "'kiten'" in run("fix", "audit", "--auto", "drop", "--out", "fixed.csv")
    assert (pd.read_csv("fixed.csv")["pet"] == "kiten").sum() == 2
    assert "kiten" in set(
        labelsift.fix_table(result.python, pets, label="pet", auto="drop").data["pet"]
    )
    run("train", "pets.csv", "--label", "pet", "--out", "model")
    assert "kiten" in labelsift.load_model("model").classes

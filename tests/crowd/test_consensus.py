import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from PIL import Image

import labelsift
from labelsift import InputError
from labelsift.api.crowd import consensus
from labelsift.crowd import inference
from labelsift.crowd.echo import estimate_echo
from labelsift.crowd.folder import labelled_table
from labelsift.crowd.inference import infer_classes
from labelsift.data import Column, Dataset, read_dataset, row_keys

PETS = np.array(["cat", "dog", "=fox"], object)
PEOPLE = ["ann", "bob", "eve"]
ITEMS = 400


@pytest.fixture(scope="module")
def crowd():
    """Ann is careful, Bob calls half of the cats dogs, and Eve often guesses. All three are
    wrong about the first 20 items."""
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=ITEMS)
    looks = np.where(np.arange(ITEMS) < 20, (truth + 1) % 3, truth)

    def guessing(share):
        return np.where(rng.random(ITEMS) < share, rng.integers(3, size=ITEMS), looks)

    table = pd.DataFrame(rng.normal(4 * np.eye(3)[truth]), columns=list("xyz"))
    bob = np.where((looks == 0) & (rng.random(ITEMS) < 0.5), 1, guessing(0.1))
    table[PEOPLE] = PETS[np.column_stack([guessing(0.1), bob, guessing(0.7)])]
    return table.set_axis(np.arange(ITEMS)[::-1] * 2), PETS[truth]


@pytest.fixture(scope="module")
def result(crowd):
    return consensus(crowd[0], PEOPLE)


@pytest.fixture(scope="module")
def long(crowd):
    table = crowd[0].assign(id=[f"item {n}" for n in range(ITEMS)])
    return table.melt(["id", *"xyz"], PEOPLE, "who", "said")


def test_votes_beat_the_majority_and_inputs_undo_shared_mistakes(crowd, result):
    table, truth = crowd
    alone = consensus(table[PEOPLE], PEOPLE)
    majority = np.where(table["bob"] == table["eve"], table["bob"], table["ann"])
    assert (alone.labels != truth).sum() < (majority != truth).sum()
    assert (result.labels != truth).sum() < (alone.labels != truth).sum() / 2
    assert (result.labels == truth)[:20].sum() >= 10
    assert (result.used_inputs, alone.used_inputs) == (True, False)


def test_annotators_are_measured_and_their_habits_named(crowd, result):
    table, truth = crowd
    people = result.annotators.set_index("annotator")
    assert list(people.index) == ["eve", "bob", "ann"]
    for name, person in people.iterrows():
        assert person["low"] < (table[name] == truth).mean() < person["high"]
    worst = result.confusions.iloc[0]
    assert list(worst[:3]) == ["bob", "cat", "dog"]
    assert worst["share"] == pytest.approx(0.5, abs=0.12)


def test_the_items_to_label_again_are_where_the_mistakes_are(crowd):
    table, truth = crowd
    found = consensus(table[PEOPLE], PEOPLE)
    again = found.label_again
    assert again["probability"].is_monotonic_increasing
    assert again.equals(found.items.loc[again.index])
    wrong = pd.Series(found.labels != truth, table.index)
    assert wrong[again.index].mean() > 2 * wrong.drop(again.index).mean()


def test_tables_come_back_as_the_type_that_went_in(crowd, result):
    assert result.items.index.equals(crowd[0].index)
    assert result.labelled.equals(crowd[0][list("xyz")].assign(label=result.labels.tolist()))
    for data in (pl.from_pandas(crowd[0]), pa.Table.from_pandas(crowd[0], preserve_index=False)):
        other = consensus(data, PEOPLE)
        tables = other.items, other.label_again, other.annotators, other.confusions, other.labelled
        assert {type(table) for table in tables} == {type(data)}
        assert np.array_equal(other.probability, result.probability)


def test_a_long_table_gives_the_same_without_what_describes_a_vote(long, result):
    timed = long.assign(seconds=np.arange(len(long)) % 7)
    found = consensus(timed, "who", item="id", label="said")
    assert np.array_equal(found.probability, result.probability)
    assert list(found.summary["ignored_columns"]) == ["seconds"]


def test_inputs_are_joined_by_id_or_by_position(crowd, long, result):
    inputs = long[["id", *"xyz"]][:ITEMS]
    shuffled = long[["id", "who", "said"]].sample(frac=1, random_state=0)
    by_id = consensus(shuffled, "who", item="id", label="said", inputs=inputs)
    assert by_id.items["item"].tolist() == inputs["id"].tolist()
    shuffled["id"] = shuffled["id"].str[5:].astype(int)
    matrix = inputs[list("xyz")].to_numpy()
    by_position = consensus(shuffled, "who", item="id", label="said", inputs=matrix)
    for found in (by_id, by_position):
        assert np.mean(found.labels == result.labels) > 0.99


def test_inputs_in_another_order_are_not_joined_row_for_row(crowd):
    table = crowd[0].assign(id=range(ITEMS)).reset_index(drop=True)
    inputs = table[["id", *"xyz"]].sort_values("x", ignore_index=True)
    with pytest.raises(InputError, match="'id' shows"):
        consensus(table[["id", *PEOPLE]], PEOPLE, inputs=inputs)


def test_inputs_have_their_own_encoding(crowd, tmp_path):
    towns = pd.DataFrame({"town": ["Омск", "Тверь"] * (ITEMS // 2)})
    towns.to_csv(path := tmp_path / "towns.csv", index=False, encoding="cp1251")
    votes = crowd[0][PEOPLE]
    assert "--inputs-encoding" in str(consensus(votes, PEOPLE, inputs=path).summary["notes"])
    found = consensus(votes, PEOPLE, inputs=path, inputs_encoding="cp1251")
    assert found.labelled["town"].tolist() == towns["town"].tolist()


def test_an_item_without_votes_has_no_label_and_is_first_to_label(crowd):
    table = crowd[0].copy()
    table.loc[table.index[7], PEOPLE] = None
    found = consensus(table.assign(nobody=None), [*PEOPLE, "nobody"])
    assert found.labels[7] is None
    assert found.label_again["item"].iloc[0] == 7
    assert len(json.loads(json.dumps(found.summary, allow_nan=False))["annotators"]) == 3


def test_useless_inputs_change_nothing(crowd):
    votes = crowd[0][PEOPLE]
    found = consensus(votes, PEOPLE, inputs=np.random.default_rng(1).normal(size=(ITEMS, 3)))
    assert np.array_equal(found.probability, consensus(votes, PEOPLE).probability)
    assert "say nothing" in found.summary["notes"][-1]


@pytest.mark.parametrize(("visible", "least", "most"), [(0, 0, 0.03), (1, 0.2, 1)])
def test_votes_echo_the_models_only_if_people_go_by_the_same_cues(visible, least, most):
    rng = np.random.default_rng(0)
    truth, clarity = rng.integers(2, size=6_000), rng.normal(3, 2, 6_000)
    right = rng.logistic(size=6_000) < np.where(visible, clarity, rng.permutation(clarity))
    belief = 1 / (1 + np.exp(-clarity))
    assert least <= estimate_echo(np.where(right, truth, 1 - truth), truth, belief) <= most


def test_an_echo_lowers_the_probabilities_and_changes_no_label(monkeypatch, crowd, result):
    monkeypatch.setattr(inference, "estimate_echo", lambda *votes: 0.5)
    humbler = consensus(crowd[0], PEOPLE)
    assert np.array_equal(humbler.labels, result.labels)
    assert (humbler.probability < result.probability).all()


def test_one_vote_an_item_is_enough_with_inputs(crowd, long):
    lone = long[ITEMS * 2 :].assign(said=crowd[0]["ann"].to_numpy())
    found = consensus(lone, "who", item="id", label="said")
    assert (found.labels != crowd[1]).sum() < (lone["said"] != crowd[1]).sum()


def test_many_classes_and_annotators_with_few_votes_each():
    rng = np.random.default_rng(0)
    truth, item = rng.integers(5_000, size=3_000), np.repeat(np.arange(3_000), 3)
    who = rng.integers(300, size=3_000).repeat(3) * 3 + np.tile([0, 1, 2], 3_000)
    right = rng.random(9_000) < np.where(who % 3 == 1, 0.9, 0.5)
    code = np.where(right, truth[item], rng.integers(5_000, size=9_000))
    found = infer_classes(item, who, code, 5_000)
    # A majority with random ties is right 79% of the time.
    assert np.mean(found.classes[:, 0] == truth) > 0.87


def test_the_saved_folder_feeds_an_audit(result, tmp_path):
    folder = result.save(tmp_path / "out")
    written = pd.read_csv(folder / "consensus.csv")
    assert set(written["label"]) == {"cat", "dog", "'=fox"}
    assert json.loads((folder / "consensus.json").read_text()) == result.summary
    audit = labelsift.audit(folder / "labelled.parquet", label="label")
    assert audit.findings["label"].tolist() == result.labels.tolist()
    assert result.save(folder) == folder


def test_an_index_of_the_inputs_is_not_taken_for_positions(crowd):
    table = crowd[0].set_axis(np.arange(ITEMS)[::-1])
    votes = table.reset_index(names="row").melt("row", PEOPLE, "who", "said")
    layout = {"annotators": "who", "item": "row", "label": "said"}
    with pytest.raises(InputError, match="could be positions"):
        consensus(votes, **layout, inputs=table[["x", "y"]])
    named = consensus(votes, **layout, inputs=table["x"].rename_axis("row"))
    assert np.mean(named.labels == crowd[1]) > 0.8


def test_the_labelled_table_keeps_the_splits_of_the_files(crowd, tmp_path):
    for name, rows in {"test": crowd[0][:100], "train": crowd[0][100:]}.items():
        rows.to_parquet(tmp_path / f"{name}.parquet", index=False)
    splits = consensus(tmp_path, PEOPLE).labelled["split"]
    assert splits.tolist() == ["test"] * 100 + ["train"] * 300


def test_inputs_of_every_kind_survive_the_labelled_table(tmp_path):
    Image.new("RGB", (4, 4)).save(picture := tmp_path / "a.png")
    labels = read_dataset(None, [1, "b", None] * 8).labels
    values = {
        "number": np.array([1.5, np.nan, 3] * 8),
        "date": np.array([86_400.0, np.nan, 1e9] * 8),
        "category": np.array(["007", None, "1"] * 8, object),
        "text": np.array(["some words", None, "more words"] * 8, object),
        "image": np.array([picture, None, picture.read_bytes()] * 8, object),
        "vector": np.arange(48, dtype="f4").reshape(24, 2),
    }
    columns = [Column(kind, kind, each) for kind, each in values.items()]
    table = labelled_table(Dataset(columns, labels))
    read = read_dataset(table, label="label", keep=list(values), text="text")
    assert [column.kind for column in read.columns] == list(values)
    assert np.array_equal(row_keys(read.columns, 24), row_keys(columns, 24))
    assert np.array_equal(read.labels.codes, labels.codes)


def test_saving_never_overwrites_a_users_files(crowd, result, tmp_path):
    crowd[0][PEOPLE].to_csv(path := tmp_path / "annotators.csv", index=False)
    with pytest.raises(InputError, match="no part of a consensus"):
        result.save(tmp_path)
    with pytest.raises(InputError, match="change the input"):
        consensus(path, PEOPLE).save(tmp_path)
    assert list(tmp_path.iterdir()) == [path]


def test_mistaken_layouts_are_named(crowd, long):
    votes, rows = crowd[0][PEOPLE], {"item": "id", "label": "said"}
    for attempt, words in [
        (lambda: consensus(long, "who"), "give --item, --annotator and --label"),
        (lambda: consensus(long, "who", label="said"), "give --item and one"),
        (lambda: consensus(votes, ["ann", "ann"]), "named twice"),
        (lambda: consensus(votes, ["ann", "bop"]), "nearest names are 'bob'"),
        (lambda: consensus(votes, PEOPLE, inputs=np.ones((9, 2))), "inputs have 9"),
        (lambda: consensus(votes, PEOPLE, inputs=crowd[0][::-1]), "different orders"),
        (lambda: consensus(long, "who", inputs=crowd[0], **rows), "no column 'id'"),
        (lambda: consensus(long, "who", inputs=long, **rows), "repeats 'item 0'"),
        (lambda: consensus(long[["id", "who", "said"]][:ITEMS], "who", **rows), "two votes"),
    ]:
        with pytest.raises(InputError, match=words):
            attempt()


def test_items_that_are_named_by_their_texts_have_those_as_inputs():
    said = np.arange(60) % 2
    texts = [
        f"The parcel number {n} was {['awful', 'lovely'][s]} today" for n, s in enumerate(said)
    ]
    votes = pd.DataFrame(
        {"review": texts * 2, "who": np.repeat(PEOPLE[:2], 60), "said": [*said] * 2}
    )
    for item, inputs in ((votes.review, ["review"]), (np.tile(np.arange(60), 2), [])):
        result = consensus(votes.assign(review=item), "who", item="review", label="said")
        assert result.summary["input_columns"] == inputs


def votes_of(truth, accuracies, rng):
    count = truth.max() + 1
    slips = rng.random((len(truth), len(accuracies))) > accuracies
    return pd.DataFrame((truth[:, None] + slips * rng.integers(1, count, slips.shape)) % count)


def test_weak_colleagues_do_not_let_the_models_overrule_an_expert():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=1000)
    votes = votes_of(truth, [0.99] + [0.45] * 6, rng)
    found = consensus(votes, list(votes), inputs=rng.normal(2 * np.eye(4)[truth]))
    assert np.sum(found.labels != truth) < 25


def test_a_rare_class_does_not_put_the_common_one_in_doubt():
    rng = np.random.default_rng(0)
    truth = (rng.random(2000) < 0.03).astype(int)
    found = consensus(votes_of(truth, [0.8] * 3, rng), [0, 1, 2])
    assert len(found.label_again) < 400
    assert np.sum(found.labels != truth) < 70


def test_two_annotators_alone_cannot_be_told_apart(crowd):
    for people, warned in [(PEOPLE[:2], True), (PEOPLE, False)]:
        notes = consensus(crowd[0][people], people).summary["notes"]
        assert ("may be far off" in notes[-1]) == warned


def test_the_command_lists_a_busy_guesser_before_unlucky_newcomers(command, tmp_path):
    rng = np.random.default_rng(0)
    votes = votes_of(rng.integers(3, size=600), [0.9, 0.9, 0.9, 0.4], rng).add_prefix("rater_")
    for row in range(8):
        votes.loc[row, f"rater_new{row}"] = (votes.loc[row, "rater_0"] + 1) % 3
    votes.to_csv(tmp_path / "votes.csv", index=False)
    assert "rater_3" in command("consensus", "votes.csv", "--annotator", "rater_*").stdout

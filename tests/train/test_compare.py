import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from labelsift import InputError, compare
from labelsift.train import intervals


def flipped(labels, rate, rng):
    return labels ^ (rng.random(len(labels)) < rate)


def test_the_accuracy_interval_is_wilsons():
    ours = intervals.accuracy(np.arange(50) < 41)
    assert (ours.low, ours.high) == pytest.approx(binomtest(41, 50).proportion_ci(0.9, "wilson"))


def test_the_paired_interval_covers_and_the_rows_needed_suffice():
    rng = np.random.default_rng(0)

    def gaps(rows):
        for draw in rng.random((1_000, rows)):
            yield intervals.difference(draw < 0.80, (draw > 0.06) & (draw < 0.83))

    assert np.mean([gap.low <= 0.03 <= gap.high for gap in gaps(300)]) == pytest.approx(
        0.9, abs=0.03
    )
    exact = np.arange(100)
    needed = intervals.rows_to_separate(exact < 80, (exact >= 6) & (exact < 83))
    assert np.mean([gap.low > 0 for gap in gaps(needed)]) == pytest.approx(0.8, abs=0.05)


def test_noisy_labels_rank_models_as_true_ones_would():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=4_000)
    errors = {"poor": 0.3, "good": 0.05, "fair": 0.15}
    models = {name: flipped(truth, rate, rng) for name, rate in errors.items()}
    result = compare(flipped(truth, 0.2, rng), models, noise_rate=0.2)
    assert [standing.name for standing in result.standings] == ["good", "fair", "poor"]
    assert result.winner == "good"
    for standing in result.standings:
        assert standing.clean_accuracy.value == pytest.approx(1 - errors[standing.name], abs=0.03)


def test_close_and_level_models_have_no_winner():
    labels = np.arange(200) % 2
    first, second = labels ^ (np.arange(200) < 20), labels ^ (np.arange(200) >= 178)
    close = compare(labels, {"first": first, "second": second})
    assert close.winner is None
    assert close.standings[1].rows_needed > 5_000
    assert "rows would separate them" in " ".join(str(close).split())
    assert "are level" in str(compare(labels, {"one": first, "same": first}))


@pytest.mark.parametrize(
    ("labels", "predicted"),
    [
        ([1, 2], [1.0, 2.0]),
        (["Cat", "dog"], ["cat ", "DOG"]),
        (["NA", "None"], ["NA", "None"]),
        ([True, False], ["true", "false"]),
        (["=A1", "007"], ["'=A1", "007"]),
    ],
)
def test_spellings_of_a_class_match(labels, predicted, tmp_path):
    pd.DataFrame({"predicted": predicted * 10}).to_csv(tmp_path / "p.csv", index=False)
    result = compare(labels * 10, {"list": predicted * 10, "file": tmp_path / "p.csv"})
    assert [standing.accuracy.value for standing in result.standings] == [1, 1]


def test_gaps_and_unknown_classes_are_counted_and_said():
    result = compare([None, *"ab" * 10], {"model": ["a", "z", None, *"ab" * 9]})
    assert (result.rows, result.standings[0].accuracy.value) == (20, 0.9)
    assert "misses: 2" in result.notes[-1]


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ({"short": ["a"] * 3}, "short has 3 predictions, but the data have 20 rows"),
        ({"codes": [0, 1] * 10}, "No prediction in codes is a class"),
        ({"probs": np.ones((20, 2))}, "not probabilities"),
        ({"table": pd.DataFrame({"x": [1] * 20, "y": 2})}, "no column 'predicted'"),
        ([["a"] * 20], "dict by model name"),
        ({}, "no predictions"),
    ],
)
def test_bad_predictions_are_refused(predictions, message):
    with pytest.raises(InputError, match=message):
        compare(list("ab" * 10), predictions)


def test_the_test_labels_are_not_taken_for_predictions():
    test = pd.DataFrame({"id": range(20), "pet": list("ab" * 10)})
    for copy in (test, test.assign(guess="a"), test.assign(confidence=0.5)):
        with pytest.raises(InputError, match="copy of the test labels"):
            compare(test, {"model": copy}, label="pet")
    perfect = test.rename(columns={"pet": "predicted"})
    assert compare(test, {"perfect": perfect}, label="pet").standings[0].accuracy.value == 1


@pytest.mark.parametrize("kinds", [(int, bool), (bool, int)])
def test_true_and_false_are_1_and_0(kinds):
    labels, said = np.arange(20) % 2, np.append(np.arange(18) % 2, [1, 0])
    found = compare(labels.astype(kinds[0]), {"model": said.astype(kinds[1])})
    assert found.standings[0].accuracy.value == 0.9


def test_rows_in_another_order_are_refused(tmp_path):
    test = pd.DataFrame({"id": range(20), "pet": list("ab" * 10)})
    test.assign(predicted=test["pet"])[::-1].to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match="another order, as 'id' shows"):
        compare(test, [tmp_path / "p.csv"], label="pet")


PETS = pd.DataFrame({"id": range(20), "note": ["hi"] * 2 + list("cdefghijklmnopqrst")}).assign(
    pet=list("ab" * 10)
)


@pytest.mark.parametrize(
    "shared", [PETS[["pet"]], PETS[["note"]], PETS.id.rename("ID").to_frame(), PETS[["id"]] * 1.0]
)
def test_any_shared_column_shows_another_order(shared, tmp_path):
    shared.assign(predicted=PETS.pet)[::-1].to_csv(tmp_path / "p.csv", index=False)
    with pytest.raises(InputError, match="another order"):
        compare(PETS, [tmp_path / "p.csv"], label="pet")


def test_the_test_labels_beside_numbered_predictions_are_no_perfect_model():
    with pytest.raises(InputError, match="copy of the test labels"):
        compare(PETS, {"model": PETS.assign(guess=0)}, label="pet")


def test_one_column_of_predictions_saved_with_its_index(tmp_path):
    pd.DataFrame({"predicted": PETS.pet}).to_csv(tmp_path / "p.csv")
    assert compare(PETS, [tmp_path / "p.csv"], label="pet").standings[0].accuracy.value == 1


def test_a_noise_rate_that_the_accuracy_rules_out_is_pointed_out():
    labels = list("ab" * 50)
    assert "too high" in compare(labels, {"model": labels}, noise_rate=0.3).notes[0]


def test_one_odd_id_does_not_hide_another_order():
    test = pd.DataFrame({"id": range(40), "y": list("ab" * 20)})
    ours = pd.DataFrame({"id": [*range(39), 99], "predicted": test.y})
    assert compare(test, {"m": ours}, label="y").standings[0].accuracy.value == 1
    with pytest.raises(InputError, match="another order"):
        compare(test, {"m": ours[::-1].reset_index(drop=True)}, label="y")


def test_training_rows_are_not_scored_beside_a_test_split():
    data = pd.DataFrame({"split": ["train"] * 30 + ["test"] * 10, "y": list("ab" * 20)})
    memoriser = {"m": list("ab" * 15 + "a" * 10)}
    held_out = compare(data, memoriser, label="y")
    assert (held_out.rows, held_out.standings[0].accuracy.value) == (10, 0.5)
    assert "Only the rows of 'test'" in held_out.notes[0]
    assert compare(data, memoriser, label="y", all_splits=True).rows == 40


def test_predictions_may_be_for_the_test_split_alone():
    data = pd.DataFrame({"split": ["train", "test"] * 20, "y": list("aabb" * 10), "id": range(40)})
    own = data[data.split == "test"].rename(columns={"y": "predicted"})
    assert compare(data, {"m": own}, label="y").standings[0].accuracy.value == 1
    with pytest.raises(InputError, match="another order"):
        compare(data, {"m": own[::-1].reset_index(drop=True)}, label="y")
    with pytest.raises(InputError, match="By its index"):
        compare(data, {"m": own.predicted[::-1]}, label="y")
    trained = data[data.split == "train"].rename(columns={"y": "predicted"})
    with pytest.raises(InputError, match="other rows"):
        compare(data, {"m": trained.reset_index(drop=True)}, label="y")
    with pytest.raises(InputError, match="40 rows, 20 of them to score"):
        compare(data, {"m": list(own.predicted[1:])}, label="y")


def test_an_empty_prediction_keeps_its_place(tmp_path):
    pd.DataFrame({"predicted": ["a", None, *"ab" * 9]}).to_csv(tmp_path / "p.csv", index=False)
    assert compare(list("ab" * 10), [tmp_path / "p.csv"]).standings[0].accuracy.value == 0.95


@pytest.mark.parametrize(
    ("renamed", "message"),
    [
        (lambda y: y + 1, "in another way, by which 100%"),
        (lambda y: 2 * y - 1, "in another way"),
        (lambda y: abs(y - np.arange(len(y)) % 10 / 100), "scores and not classes"),
    ],
)
def test_predictions_that_only_partly_pass_for_the_classes_are_refused(renamed, message):
    labels = np.random.default_rng(0).integers(2, size=200)
    with pytest.raises(InputError, match=message):
        compare(labels, {"model": renamed(labels)})


def test_predictions_that_slipped_by_a_row_are_refused_or_pointed_out():
    test = pd.DataFrame({"id": range(200), "y": np.random.default_rng(0).integers(3, size=200)})
    slipped = test.rename(columns={"y": "predicted"}).iloc[[0, *range(199)]].reset_index(drop=True)
    with pytest.raises(InputError, match="as 'id' shows"):
        compare(test, {"model": slipped}, label="y")
    models = {"slipped": slipped[["predicted"]], "right": test["y"], "constant": [0] * 200}
    (note,) = compare(test, models, label="y").notes
    assert "'slipped' agrees with the labels no more than by chance" in note


def test_copies_of_rows_narrow_no_interval():
    rng = np.random.default_rng(0)
    right, other = rng.random((2, 200)) < 0.8
    copies, keys = (right.repeat(10), other.repeat(10)), np.arange(200).repeat(10)
    for once, repeated in [
        (intervals.accuracy(right), intervals.accuracy(copies[0], keys)),
        (intervals.difference(right, other), intervals.difference(*copies, keys=keys)),
    ]:
        assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high), abs=0.002)
    unrelated = intervals.accuracy(rng.permutation(copies[0]), keys)
    assert unrelated.high - unrelated.low < 0.04

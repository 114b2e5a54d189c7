from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from labelsift import InputError, audit, compare, consensus
from labelsift.data import match_probs, read_dataset, reread


def labels_of(y):
    return read_dataset(None, y).labels


@pytest.mark.parametrize(
    "classes",
    [["a", "b"], [False, True], [-1, 1], [3, 7, 20], ["007", "7"], ["NA", "None"], [0.5, 2.0]],
)
@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pl.Series, pd.Categorical])
def test_labels_come_back_as_given(classes, wrap):
    y = classes[::-1] * 6
    labels = labels_of(wrap(y))
    assert [(type(v), v) for v in labels.given] == [(type(v), v) for v in y]
    assert labels.values == classes
    assert [labels.values[code] for code in labels.codes] == y


def test_spellings_merge_and_the_merge_is_stated():
    dataset = read_dataset(None, ["cat", "cat", "Cat", "cat ", 1, 1, 1.0, "1.0"] * 2)
    assert dataset.labels.classes == ["1", "cat"]
    assert dataset.labels.merged == {"1": ["1.0"], "cat": ["Cat", "cat "]}
    assert dataset.labels.given[3] == "cat "
    assert "'Cat', 'cat ' as 'cat'" in dataset.notes[0]


def test_the_letters_of_an_alphabet_keep_their_case():
    assert len(labels_of(list("abcdefghijklABCDEFGHIJKL" * 3)).classes) == 24


def test_empty_labels():
    labels = labels_of(["a", "b"] * 5 + [None, "", " ", float("nan"), pd.NA])
    assert labels.codes[10:].tolist() == [-1] * 5
    assert labels.given[10:].tolist() == [None] * 5


@pytest.mark.parametrize("wrap", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_one_hot_and_column_labels(wrap):
    codes = np.arange(12) % 3
    assert labels_of(wrap(np.eye(3)[codes])).codes.tolist() == codes.tolist()
    assert labels_of(wrap(codes[:, None])).codes.tolist() == codes.tolist()


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.random.default_rng(0).normal(size=500), "continuous"),
        (np.random.default_rng(0).integers(25, 350, size=442), "continuous"),
        (np.arange(3000) % 50 / 10, "continuous"),
        ([["a"], ["a", "b"]] * 6, "several labels"),
        (["a", "b", "a;b"] * 6, "several labels"),
        (np.ones((12, 2)), "several labels"),
        (["a", "A"] * 6, "only one class"),
        (["a", "b"] * 4, "Too few rows"),
        (["a", "b"] + [None] * 20, "too few labelled rows"),
        ([f"row {n}" for n in range(30)], "an id or free text"),
        (5, "cannot be of type int"),
    ],
)
def test_other_tasks_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        labels_of(y)


def test_thousands_of_classes_are_no_continuous_target():
    assert len(labels_of(np.arange(20_000) % 5000).classes) == 5000


@pytest.fixture
def codes():
    return np.arange(90) % 3


@pytest.fixture
def probs(codes):
    return np.eye(3)[codes] * 0.7 + 0.1


def test_named_probs_are_matched_by_name(codes, probs):
    labels = labels_of(np.array(["cat", "dog", "fox"])[codes])
    table = pd.DataFrame({"Fox": probs[:, 2], "ant": 0.0, "cat": probs[:, 0], "dog": probs[:, 1]})
    matrix, extended = match_probs(table, labels)
    assert extended.classes == ["cat", "dog", "fox", "ant"]
    np.testing.assert_allclose(matrix[:, :3], probs, atol=1e-6)


def test_unnamed_probs_follow_the_sorted_classes(codes, probs, tmp_path):
    labels = labels_of(np.array([3, 7, 20])[codes])
    np.save(tmp_path / "p.npy", probs)
    for given in (probs, probs.tolist(), pd.DataFrame(probs), tmp_path / "p.npy"):
        np.testing.assert_allclose(match_probs(given, labels)[0], probs, atol=1e-6)


def test_whole_number_labels_index_the_columns(codes, probs):
    matrix, labels = match_probs(
        np.insert(probs, 1, 0, axis=1), labels_of(np.array([0, 2, 3])[codes])
    )
    assert labels.values == [0, 2, 3, 1]
    assert (matrix.argmax(axis=1) == codes).all()


def test_one_column_is_the_chance_of_the_second_class():
    matrix, _ = match_probs([0.1, 0.8] * 6, labels_of([False, True] * 6))
    np.testing.assert_allclose(matrix[0], [0.9, 0.1], atol=1e-6)


def test_a_model_that_knows_nothing_is_no_mismatch(codes):
    for seed in range(20):
        guesses = np.random.default_rng(seed).dirichlet(np.ones(3), 90)
        assert match_probs(guesses, labels_of(codes))[0].shape == (90, 3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (np.log, "logits"),
        (lambda p: p[1:], "89 rows"),
        (lambda p: p[:, [1, 2, 0]], "do not match"),
        (lambda p: p[:, [1, 0, 2]], "do not match"),
        (lambda p: p / 2, "sums to 0.5"),
        (lambda p: p * np.nan, "missing"),
        (lambda p: np.hstack([p, p]) / 2, "6 columns"),
        (lambda p: pd.DataFrame(p, columns=["a", "b", "z"]), "no column for the class 'c'"),
    ],
)
def test_bad_probs_are_refused(codes, probs, spoil, message):
    with pytest.raises(InputError, match=message):
        match_probs(spoil(probs), labels_of(np.array(["a", "b", "c"])[codes]))


def test_binned_numbers_are_classes():
    assert labels_of(pd.cut(pd.Series(range(12)), [-1, 5, 11])).classes == ["(-1, 5]", "(5, 11]"]


RNG = np.random.default_rng(0)
AGES = RNG.integers(18, 81, 600)


@pytest.mark.parametrize(
    "y",
    [
        AGES,
        RNG.normal(170, 9, 2_000).round(),
        RNG.lognormal(4, 0.5, 5_000).round() * 1_000,
        np.r_[RNG.integers(100, 400, 4_000) * 500, RNG.integers(50_000, 200_000, 300)],
        pd.Series(RNG.integers(60, size=600), name="Age (years)"),
        [f"${age * 100:,}" for age in RNG.normal(40, 9, 600).round().astype(int)] + ["NA"],
    ],
)
def test_whole_amounts_are_refused(y):
    with pytest.raises(InputError, match=r"continuous target.*Categorical"):
        labels_of(y)


@pytest.mark.parametrize(
    "y",
    [
        RNG.integers(1_000, size=8_000),
        RNG.integers(100, 160, 600),
        pd.Series(RNG.integers(1, 6, 600), name="score"),
        RNG.normal(1990, 8, 600).round(),
        RNG.choice(RNG.integers(1_000, 99_999, 80), 600),
        np.repeat(np.delete(np.arange(60), 55), 100 // np.arange(1, 60)),
        [f"{age:03}" for age in AGES],
        pd.Series(AGES, name="product_code"),
        pd.Categorical(AGES),
        pd.Series(AGES, dtype="category", name="age"),
    ],
)
def test_whole_numbers_that_are_classes(y):
    assert len(labels_of(y).classes) == len(set(y))


def test_keeping_the_label_insists_on_classes(tmp_path):
    table = pd.DataFrame({"x": AGES / 7, "age": AGES, "again": AGES[::-1]})
    table.to_csv(path := tmp_path / "people.csv", index=False)
    with pytest.raises(InputError, match="add --keep 'age'"):
        read_dataset(path, label="age")
    source = read_dataset(path, label="age", keep="Age").source
    # An audit from before such columns were refused has no `keep`, and must still open.
    assert len(reread(replace(source, options={})).labels.classes) == 63
    with pytest.raises(InputError, match="add --keep 'age'"):
        consensus(table[["age", "again"]], ["age", "again"])
    assert len(consensus(table[["age", "again"]], ["age", "again"], keep="age").labels) == 600


@pytest.mark.parametrize("first", [0, 1])
def test_probs_may_be_saved_with_their_row_numbers(codes, probs, tmp_path, first):
    table = pd.DataFrame(probs, np.arange(90) + first, ["a", "b", "c"])
    table.to_csv(tmp_path / "p.csv")
    matrix, _ = match_probs(tmp_path / "p.csv", labels_of(np.array(["a", "b", "c"])[codes]))
    np.testing.assert_allclose(matrix, probs, atol=1e-6)


def test_one_column_may_be_named_after_the_first_class():
    matrix, _ = match_probs({"p_cat": [0.6, 0.5] * 6}, labels_of(["cat", "dog"] * 6))
    np.testing.assert_allclose(matrix[0], [0.6, 0.4], atol=1e-6)


def test_probs_and_predictions_in_another_order_of_the_index_are_refused(codes, probs):
    y = pd.Series(codes)
    with pytest.raises(InputError, match="different orders"):
        audit(y=y, probs=pd.DataFrame(probs)[::-1])
    with pytest.raises(InputError, match="different orders"):
        compare(y, {"ours": y[::-1]})

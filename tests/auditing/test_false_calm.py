"""Audits that could pass for clean without being so."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict

import labelsift
from labelsift import noise


def test_probabilities_fitted_to_the_labels_are_named():
    X, gold = (each[:600] for each in load_digits(return_X_y=True))
    y = noise.corrupt(gold, noise.symmetric(10, 0.1)).labels
    forest = RandomForestClassifier(40, min_samples_leaf=2, random_state=0)
    honest = cross_val_predict(forest, X, y, cv=3, method="predict_proba")
    for probs, named in ((honest, False), (forest.fit(X, y).predict_proba(X), True)):
        notes = labelsift.audit(X, y, probs=probs).summary["notes"]
        assert any("trained on these rows" in note for note in notes) == named


@pytest.mark.parametrize(("empty", "fails"), [(10, False), (120, True)])
def test_many_rows_that_cannot_be_judged_fail_the_limit(empty, fails):
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    vectors = rng.normal(size=(2, 128))[y] + rng.normal(0, 0.3, (300, 128))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors[:empty] = 0
    result = labelsift.audit(vectors, y)
    assert any(f"not judged: {empty}" in note for note in result.summary["notes"])
    assert result.exceeds(0.05) == fails == (result.noise_rate_interval[1] > 0.4)


def test_a_rare_class_that_is_mostly_noise_is_worth_a_check():
    rng = np.random.default_rng(0)
    gold = np.arange(1_000) < 8
    wrong = ~gold & (rng.random(1_000) < 0.05)
    result = labelsift.audit(rng.normal(size=(1_000, 6)) + 2.5 * gold[:, None], gold | wrong)
    assert result.signal == "weak" and not result.wrong.any()
    assert result.check[wrong].mean() > 0.5 and wrong[result.check].mean() > 0.8


@pytest.mark.parametrize("seed", range(4))
def test_many_idle_columns_do_not_hand_random_labels_back(seed):
    rng = np.random.default_rng(seed)
    X, labels = rng.normal(size=(1_500, 200)), rng.integers(2, size=1_500)
    assert labelsift.audit(X, labels).signal == "none"


def test_the_interval_reaches_noise_that_outnumbers_the_right_labels():
    rng, gold = np.random.default_rng(0), np.arange(1_000) % 4
    labels = noise.corrupt(gold, noise.symmetric(4, 0.6)).labels
    result = labelsift.audit(rng.normal(5 * np.eye(4)[gold]), labels)
    assert result.noise_rate_interval[1] >= np.mean(labels != gold)


def test_a_dozen_rows_of_a_rare_class_are_signal_enough():
    X, digit = load_digits(return_X_y=True)
    rows = np.r_[np.flatnonzero(digit == 0)[:12], np.flatnonzero(digit != 0)[:400]]
    labels = (np.arange(412) >= 3) & (np.arange(412) < 12)
    result = labelsift.audit(X[rows], labels)
    assert result.signal != "none"
    assert set(np.argsort(-result.p_wrong)[:3]) == {0, 1, 2}
    assert 2 <= np.sum(result.wrong | result.check) <= 4


@pytest.mark.parametrize("seed", range(4))
def test_a_dozen_random_rows_of_a_wide_table_are_no_signal(seed):
    X = np.random.default_rng(seed).normal(size=(1_000, 128))
    assert labelsift.audit(X, np.arange(1_000) < 12).signal == "none"


def test_labels_that_are_nearly_all_shuffled_fail_the_gate():
    weak = 0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        truth = rng.integers(2, size=1500)
        X = (rng.normal(size=(1500, 32)) + rng.normal(size=(2, 32))[truth]).astype("f4")
        result = labelsift.audit(X, np.where(rng.random(1500) < 0.9, rng.permutation(truth), truth))
        assert result.exceeds(0.35)
        weak += result.signal == "weak"
    assert weak


def test_a_rate_that_the_data_do_not_allow_for_proves_nothing():
    rng = np.random.default_rng(0)
    y = rng.integers(4, size=400)
    result = labelsift.audit(rng.normal(6 * np.eye(4)[y]), y, noise_rate=0.2)
    assert result.noise_rate == pytest.approx(0.2)
    assert not result.wrong.any()
    assert "The data suggest a noise rate of" in " ".join(result.summary["notes"])


def test_a_harder_split_may_be_clean():
    rng = np.random.default_rng(0)
    truth, test = rng.integers(4, size=800), np.arange(800) >= 600
    X = rng.normal(3.5 * np.eye(4)[truth], np.where(test, 1.6, 1)[:, None])
    y = np.where(~test & (rng.random(800) < 0.1), (truth + rng.integers(1, 4, 800)) % 4, truth)
    splits = labelsift.audit(X, y, split=np.where(test, "test", "train")).splits
    assert splits["test"].noise_rate_interval[0] == 0 < splits["train"].noise_rate_interval[0]

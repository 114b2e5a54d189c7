"""Probabilities from models that are far from calibrated."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier

import labelsift
from labelsift import noise
from labelsift.common.arrays import softmax


@pytest.fixture(scope="module")
def digits():
    return load_digits(return_X_y=True)


def test_a_single_trees_mistakes_are_not_proved_wrong(digits):
    tree = DecisionTreeClassifier(max_depth=8, random_state=0)
    result = labelsift.audit(
        y=digits[1], probs=cross_val_predict(tree, *digits, method="predict_proba")
    )
    assert not result.wrong.any()
    assert result.noise_rate_interval[0] == 0
    assert any("exactly 1" in note for note in result.summary["notes"])


def test_nearly_even_probabilities_are_sharpened(digits):
    noisy = noise.corrupt(digits[1], noise.symmetric(10, 0.1))
    model = AdaBoostClassifier(random_state=0)
    probs = cross_val_predict(model, digits[0], noisy.labels, cv=3, method="predict_proba")
    assert probs.max() < 0.12
    result = labelsift.audit(y=noisy.labels, probs=probs)
    assert average_precision_score(noisy.wrong, result.p_wrong) > 0.5


def test_many_classes_may_be_rounded_to_two_decimals():
    labels = np.arange(400) % 40
    probs = np.where(np.eye(40)[labels], 0.844, 0.004).round(2)
    assert not labelsift.audit(y=labels, probs=probs).wrong.any()


def simulated_model(gold, n_classes, lead, rng):
    logits = rng.normal(size=(len(gold), n_classes)) + lead * np.eye(n_classes)[gold]
    return softmax(lead * logits)


def test_tiny_classes_are_judged_if_the_model_knows_them():
    rng, gold = np.random.default_rng(0), np.arange(300) % 100
    noisy = noise.corrupt(gold, noise.symmetric(100, 0.06))
    result = labelsift.audit(y=noisy.labels, probs=simulated_model(gold, 100, 5, rng))
    flagged = result.wrong | result.check
    assert flagged[noisy.wrong].mean() > 0.8 and noisy.wrong[flagged].mean() > 0.7


def test_tiny_classes_that_the_model_never_learnt_are_left_alone():
    rng, seen = np.random.default_rng(0), np.arange(600) % 5
    gold = np.where(np.arange(600) < 12, 5 + np.arange(600) // 2, seen)
    result = labelsift.audit(y=gold, probs=simulated_model(seen, 11, 5, rng))
    assert not (result.wrong | result.check)[:12].any()


def test_the_least_chances_still_count_in_the_ranking():
    rng, gold = np.random.default_rng(0), np.arange(4_000) % 40
    noisy = noise.corrupt(gold, noise.symmetric(40, 0.01))
    probs = simulated_model(gold, 40, 3, rng)
    plain = average_precision_score(noisy.wrong, -probs[np.arange(4_000), noisy.labels])
    ours = labelsift.audit(y=noisy.labels, probs=probs).p_wrong
    assert average_precision_score(noisy.wrong, ours) > plain - 0.1

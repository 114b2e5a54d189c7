import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_blobs

import labelsift


@pytest.mark.parametrize("jitter", [0.3, 0])
def test_a_patients_rows_cannot_vouch_for_the_label_that_they_share(jitter):
    (X, y), rng = load_digits(return_X_y=True), np.random.default_rng(0)
    patient = np.arange(240).repeat(5)
    wrong = patient % 8 == 0
    table = pd.DataFrame(X[patient] + rng.normal(0, jitter, (1_200, 64))).add_prefix("pixel ")
    table["patient"], table["digit"] = patient, (y[patient] + wrong * (1 + patient % 9)) % 10
    found = labelsift.audit(table, label="digit", group="patient")
    assert (found.wrong | found.check)[wrong].mean() > 0.9
    assert wrong[found.wrong].mean() > 0.9
    assert (patient[found.assessment.neighbours] != patient[:, None]).all()
    unaided = labelsift.audit(table, label="digit", ignore=["patient"])
    assert (unaided.wrong | unaided.check)[wrong].mean() > 0.9


def blobs(rows=300):
    return make_blobs(rows, 5, centers=3, random_state=0)


def test_two_groups_judge_each_other_and_the_summary_says_so():
    X, y = blobs()
    y[:15] = (y[:15] + 1) % 3
    result = labelsift.audit(X, y, group=np.arange(300) % 2)
    assert set(result.p_wrong.argsort()[-15:]) == set(range(15))
    assert any("only 2 groups" in note for note in result.summary["notes"])


def test_a_class_that_one_group_has_is_not_called_wrong():
    X, y = blobs()
    result = labelsift.audit(X, y, group=np.where(y == 2, 99, np.arange(300) % 30))
    assert not (result.wrong | result.check)[y == 2].any()
    assert result.findings["reason"][y == 2].str.contains("No other group").all()
    assert any("one group only" in note for note in result.summary["notes"])


@pytest.mark.parametrize(
    ("group", "message"),
    [
        (lambda y: y, "coincide with the classes"),
        (lambda y: y * 0, "in one group"),
        (lambda y: np.arange(len(y)) < 3, "all but 3"),
    ],
)
def test_groups_that_leave_nothing_to_judge_by_are_refused(group, message):
    X, y = blobs()
    with pytest.raises(labelsift.InputError, match=message):
        labelsift.audit(X, y, group=group(y))


def test_labels_that_follow_only_the_group_are_no_signal():
    rng, groups = np.random.default_rng(0), np.arange(40).repeat(15)
    X = rng.normal(size=(40, 6))[groups] + rng.normal(0, 0.1, (600, 6))
    assert labelsift.audit(X, rng.integers(2, size=40)[groups], group=groups).signal == "none"

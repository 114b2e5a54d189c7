"""Rows that are right and wrong together, in training and in comparing."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier

import labelsift


@pytest.fixture(scope="module")
def patients():
    """Eight rows each, and a fifth of the patients have the wrong label."""
    rng = np.random.default_rng(0)
    kind, patient = np.arange(60) % 2, np.arange(60).repeat(8)
    centres = rng.normal(size=(60, 6)) + 2.5 * np.eye(6)[kind]
    labels = kind ^ (np.arange(60) % 5 == 0)
    return centres[patient] + rng.normal(0, 0.7, (480, 6)), labels[patient], patient


def test_groups_show_an_estimator_the_noise_that_they_share(patients):
    X, y, patient = patients
    model = labelsift.RobustClassifier(KNeighborsClassifier(1))
    alone = model.fit(X, y).report_.candidates[0].accuracy.value
    grouped = model.fit(X, y, groups=patient).report_
    assert grouped.candidates[0].accuracy.value < alone - 0.1
    assert grouped.noise_rate.low < 0.2 < grouped.noise_rate.high


def test_a_search_still_gets_the_groups(patients):
    X, y, patient = patients
    search = GridSearchCV(LogisticRegression(), {"alpha": [1]}, cv=GroupKFold(2))
    assert labelsift.RobustClassifier(search).fit(X, y, groups=patient).estimator_.n_splits_ == 2


def test_chance_among_groups_does_not_pass_for_a_lead(command, tmp_path):
    ward = np.arange(40).repeat(20)
    table = pd.DataFrame({"ward": ward, "label": ward % 2})
    models = {"a": table.label ^ (ward < 8), "b": table.label ^ (ward >= 30)}
    models["b"][ward == 29] ^= 1
    assert labelsift.compare(table, models, label="label").winner == "a"
    grouped = labelsift.compare(table.label, models, group=ward)
    assert grouped.winner is None
    assert grouped.standings[1].rows_needed > len(table)
    by_id = labelsift.compare(table.rename(columns={"ward": "patient_id"}), models, label="label")
    assert by_id.winner is None and "patient_id" in by_id.notes[0]

    table.to_parquet(tmp_path / "test.parquet")
    for name, predicted in models.items():
        predicted.rename("predicted").to_csv(tmp_path / f"{name}.csv", index=False)
    words = "compare", "test.parquet", "a.csv", "b.csv", "--label", "label", "--group"
    assert "within chance" in command(*words, "Ward").stdout
    assert command(*words, "wing").stderr.count("\n") == 1


def test_a_classifier_that_was_pickled_with_a_loose_schema_predicts_the_same(patients):
    X, y = pd.DataFrame(patients[0]).add_prefix("x").assign(town=["a", "b"] * 240), patients[1]
    for estimator in (None, LogisticRegression()):
        model = labelsift.RobustClassifier(estimator).fit(X, y)
        expected = model.predict_proba(X)
        if estimator is None:
            fields = vars(model.estimator_)
            fields |= vars(fields["schema"]).copy()
            fields["schema"] = list(fields.pop("kinds").items())
        else:
            schema, featurizer = model._encoder
            model._encoder = featurizer, list(schema.kinds.items()), schema.styles, schema.spans
        assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), expected)

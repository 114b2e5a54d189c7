"""The user's weights for rows and classes, and estimators that take none."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from labelsift import InputError, RobustClassifier

X, TRUTH = make_classification(
    5_000, 12, n_informative=6, weights=[0.93], flip_y=0, class_sep=1.2, random_state=1
)
NEW, NEW_TRUTH, X, TRUTH = X[2_000:], TRUTH[2_000:], X[:2_000], TRUTH[:2_000]
NOISY = TRUTH ^ (np.random.default_rng(0).random(2_000) < 0.1)


def recall(model):
    return recall_score(NEW_TRUTH, model.predict(NEW))


def test_a_rare_label_that_is_mostly_noise_is_cleaned_without_weights():
    model = RobustClassifier(KNeighborsClassifier(1)).fit(X, NOISY)
    assert model.score(NEW, NEW_TRUTH) > 0.95


@pytest.mark.parametrize("by_rows", [False, True])
def test_balanced_classes_keep_the_recall_that_true_labels_would_give(by_rows):
    balanced = SVC(
        class_weight=dict(enumerate(1_000 / np.bincount(NOISY))) if by_rows else "balanced"
    )
    weights = compute_sample_weight("balanced", NOISY) if by_rows else None
    model = RobustClassifier(SVC() if by_rows else balanced).fit(X, NOISY, sample_weight=weights)
    assert model.report_.chosen != "as is"
    assert recall(model) > recall(balanced.fit(X, TRUTH)) - 0.06


@pytest.mark.parametrize("estimator", [None, make_pipeline(StandardScaler(), LogisticRegression())])
def test_rows_count_by_their_weights(estimator):
    inputs, early = X[:400, :2], np.arange(400) < 200
    labels = np.where(early, inputs[:, 0] > 0, inputs[:, 1] > 0)
    for weights, column in ((early, 0), (~early, 1)):
        model = RobustClassifier(estimator).fit(inputs, labels, sample_weight=weights)
        assert model.score(NEW[:, :2], NEW[:, column] > 0) > 0.85


def test_other_arguments_reach_the_estimator_with_their_rows():
    search = GridSearchCV(LogisticRegression(), {"fit_intercept": [True]}, cv=GroupKFold(2))
    model = RobustClassifier(search).fit(X[:600], TRUTH[:600], groups=np.arange(600) // 10)
    assert model.score(NEW, NEW_TRUTH) > 0.9


def test_weights_can_be_routed():
    with config_context(enable_metadata_routing=True):
        model = RobustClassifier(LogisticRegression()).set_fit_request(sample_weight=True)
        model.set_score_request(sample_weight=False)
        rare_only = {"sample_weight": TRUTH[:600] + 1e-6}
        assert cross_val_score(model, X[:600], TRUTH[:600], cv=2, params=rare_only).max() < 0.5


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"sample_weight": [1, 2]}, "shape"),
        ({"sample_weight": -np.ones(2_000)}, "negative"),
        ({"sample_weight": "balanced"}, "numbers"),
        ({"epochs": 3}, "takes no 'epochs'"),
    ],
)
def test_unusable_arguments_are_refused(params, message):
    with pytest.raises(InputError, match=message):
        RobustClassifier().fit(X, NOISY, **params)

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from labelsift import InputError, RobustClassifier, load_model

NUMBERS = ["height", "girth"]


@parametrize_with_checks([RobustClassifier(), RobustClassifier(LogisticRegression())])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_the_default_takes_a_mixed_table_and_can_be_stored(trees, tmp_path):
    X, noisy, _ = trees()
    new, _, truth = trees(seed=1)
    model = RobustClassifier().fit(X, noisy)
    assert model.score(new, truth) > 0.93
    assert list(model.feature_names_in_) == list(X)
    shuffled = new[new.columns[::-1]].assign(extra=1)
    assert (model.predict(shuffled) == model.predict(new)).all()
    stored = load_model(model.save(tmp_path / "model"))
    assert np.array_equal(stored.predict_proba(new), model.predict_proba(new))


def test_an_estimator_that_refuses_mixed_columns_gets_features(trees):
    X, noisy, _ = trees()
    new, _, truth = trees(seed=1)
    model = RobustClassifier(LogisticRegression()).fit(pl.from_pandas(X), noisy)
    assert model.score(pl.from_pandas(new), truth) > 0.93
    assert "got labelsift's features" in model.report_.notes[-1]


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_gets_the_table_itself_and_the_weights(trees, routing):
    X, noisy, truth = trees()
    columns = make_column_transformer((OneHotEncoder(), ["soil"]), (StandardScaler(), NUMBERS))
    columns.set_params(onehotencoder__sparse_output=False).set_output(transform="pandas")
    with config_context(enable_metadata_routing=routing):
        model = RobustClassifier(make_pipeline(columns, DecisionTreeClassifier())).fit(X, noisy)
    assert list(model.estimator_.feature_names_in_) == list(X)
    assert "reweight" in [candidate.name for candidate in model.report_.candidates]
    assert model.score(X, truth) > 0.88


def test_a_strict_encoder_meets_every_category(trees):
    X, noisy, truth = trees()
    X.loc[np.flatnonzero(noisy != truth)[:8], "soil"] = list("abcdefgh")
    columns = make_column_transformer((OneHotEncoder(), ["soil"]), (StandardScaler(), NUMBERS))
    model = RobustClassifier(make_pipeline(columns, DecisionTreeClassifier())).fit(X, noisy)
    assert model.report_.helped
    assert model.score(X, truth) > 0.88


def test_a_mistake_in_the_estimator_is_reported_as_it_is(trees):
    X, noisy, _ = trees()
    columns = make_column_transformer((StandardScaler(), ["no such column"]))
    with pytest.raises(ValueError, match=r"column.* of the dataframe"):
        RobustClassifier(make_pipeline(columns, LogisticRegression())).fit(X, noisy)


def test_an_estimator_without_weights_is_not_reweighted(trees):
    X, noisy, truth = trees()
    model = RobustClassifier(KNeighborsClassifier(1)).fit(X[NUMBERS], noisy)
    assert model.report_.helped
    assert "takes no sample weights" in " ".join(model.report_.notes)
    assert model.score(X[NUMBERS], truth) > 0.88


def test_it_offers_the_methods_of_its_estimator(trees):
    X, noisy, _ = trees(200)
    model = RobustClassifier(LinearSVC()).fit(X[NUMBERS], noisy)
    assert not hasattr(model, "predict_proba")
    assert model.decision_function(X[NUMBERS]).shape == (200, 3)
    with pytest.raises(InputError, match="Only the default model"):
        model.save("anywhere")


def test_in_a_pipeline_in_a_grid_search(trees):
    X, noisy, truth = trees(300)
    pipeline = make_pipeline(StandardScaler(), RobustClassifier(DecisionTreeClassifier()))
    grid = {"robustclassifier__estimator__max_depth": [1, 3]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(X[NUMBERS], noisy)
    assert list(search.best_params_.values()) == [3]
    assert search.score(X[NUMBERS], truth) > 0.88


@pytest.mark.parametrize("estimator", [None, LogisticRegression()])
def test_a_wide_sparse_matrix(estimator):
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 2
    X = sparse.csr_array(
        1.0 * (rng.random((400, 600)) < 0.01 + 0.06 * np.eye(2).repeat(300, 1)[truth])
    )
    model = RobustClassifier(estimator).fit(X[:300], (truth ^ (rng.random(400) < 0.15))[:300])
    assert model.score(X[300:], truth[300:]) > 0.9


@pytest.mark.parametrize("estimator", [None, make_pipeline(TfidfVectorizer(), LinearSVC())])
def test_a_list_of_texts(estimator, reviews):
    texts, noisy, truth = reviews
    model = RobustClassifier(estimator).fit(texts[:200], noisy[:200])
    assert model.score(texts[200:], truth[200:]) > 0.9


@pytest.mark.parametrize(
    "classes", [[3, 7, 20], [-1.0, 0.0, 1.0], ["10", "2", "007"], ["NA", "None", "=A1"]]
)
@pytest.mark.parametrize("estimator", [None, HistGradientBoostingClassifier(max_iter=5)])
def test_labels_come_back_as_given_in_scikit_learns_order(trees, classes, estimator):
    X, _, truth = trees(90, noise=0)
    y = pd.Series(np.array(classes)[np.unique(truth, return_inverse=True)[1]], X.index[::-1] + 500)
    model = RobustClassifier(estimator).fit(X[NUMBERS], y)
    assert model.classes_.tolist() == sorted(classes)
    assert np.mean(model.classes_[model.predict_proba(X[NUMBERS]).argmax(axis=1)] == y) > 0.8
    assert model.score(X[NUMBERS], y) > 0.8


def test_one_hot_and_missing_labels(trees):
    X, _, truth = trees(90, noise=0)
    hot = np.eye(3)[np.unique(truth, return_inverse=True)[1]]
    assert RobustClassifier().fit(X, hot).score(X, hot.argmax(axis=1)) > 0.9
    model = RobustClassifier().fit(X, [None] * 5 + list(truth[5:]))
    assert list(model.classes_) == ["ash", "birch", "cedar"]
    assert "Rows without a label were left out: 5." in model.report_.notes


def test_a_strict_encoder_meets_every_rare_code():
    codes = np.append(np.arange(190) % 4, 10 + np.arange(10))[:, None]
    pipeline = make_pipeline(OneHotEncoder(), LogisticRegression())
    assert RobustClassifier(pipeline).fit(codes, codes[:, 0] % 2).score(codes, codes % 2) > 0.95


@pytest.mark.parametrize(
    "make, analyzer",
    [
        (lambda word, row: f"https://example.org/{word}/{row}.html", "char"),
        (lambda word, row: [word, *["filler"] * (row % 5)], list),
    ],
)
def test_pipelines_on_addresses_and_on_tokens(make, analyzer):
    labels = ["shop", "news"] * 30
    X = list(map(make, labels, range(60), strict=True))
    pipeline = make_pipeline(TfidfVectorizer(analyzer=analyzer), LogisticRegression())
    assert RobustClassifier(pipeline).fit(X, labels).score(X, labels) == 1


def test_a_precomputed_kernel_is_refused():
    with pytest.raises(InputError, match="precomputed"):
        RobustClassifier(SVC(kernel="precomputed")).fit(np.eye(40), [0, 1] * 20)


class _OwnClassifier:
    def fit(self, X, y): ...


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(SVC, r"such as SVC\(\)"), (Ridge(), "is a regressor"), (_OwnClassifier(), "BaseEstimator")],
)
def test_what_is_no_classifier_is_refused(estimator, message):
    with pytest.raises(InputError, match=message):
        RobustClassifier(estimator).fit(np.eye(40), [0, 1] * 20)


def test_repeated_column_names_are_refused():
    with pytest.raises(InputError, match="named 'a'"):
        RobustClassifier().fit(pd.DataFrame(np.eye(40)[:, :3], columns=list("aba")), [0, 1] * 20)

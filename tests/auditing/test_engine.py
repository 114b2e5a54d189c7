"""Plant wrong labels and find them; leave right ones alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import labelsift
from labelsift import noise
from labelsift.denoiser import Denoiser


def f1(result, wrong):
    flagged = result.wrong | result.check
    return 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum())


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(return_X_y=True)
    return X, y, noise.corrupt(y, noise.symmetric(10, 0.15))


@pytest.fixture
def iris():
    data = load_iris(as_frame=True)
    return data.data.assign(species=data.target_names[data.target].astype(object))


@pytest.mark.parametrize("matrix", [noise.symmetric(10, 0.15), noise.pair_flip(10, 0.3)])
def test_planted_labels_are_found_counted_and_put_right(digits, matrix):
    X, y, _ = digits
    noisy = noise.corrupt(y, matrix)
    result = labelsift.audit(X, noisy.labels)
    assert f1(result, noisy.wrong) > 0.93
    assert noisy.wrong[result.wrong].mean() > 0.95
    assert result.wrong.sum() > 0.7 * noisy.wrong.sum()
    assert (result.findings["suggested"] == y)[result.wrong].mean() > 0.95
    assert result.noise_rate == pytest.approx(noisy.rate, abs=0.03)
    assert result.noise_rate_interval[0] < noisy.rate < result.noise_rate_interval[1]
    assert result.signal == "strong"


def test_clean_columns_of_very_different_scales_are_left_alone():
    assert labelsift.audit(*load_wine(return_X_y=True)).wrong.sum() <= 2


@pytest.mark.parametrize(("rows", "classes"), [(1_000, 3), (300, 2), (120, 4)])
def test_features_that_say_nothing_prove_nothing(rows, classes):
    rng = np.random.default_rng(rows)
    result = labelsift.audit(rng.normal(size=(rows, 8)), rng.integers(classes, size=rows))
    assert result.signal == "none"
    assert not (result.wrong | result.check).any()
    assert "say nothing" in result.summary["notes"][0]


def test_an_overlapping_minority_is_not_called_wrong():
    y = (np.arange(2_000) < 100).astype(int)
    X = np.random.default_rng(0).normal(size=(2_000, 5)) + 1.1 * y[:, None]
    assert labelsift.audit(X, y).wrong[:100].sum() <= 3


def test_gaps_strings_and_dates_among_the_features(digits):
    X, _, noisy = digits
    table = pd.DataFrame(X).add_prefix("pixel ")
    table = table.mask(np.random.default_rng(0).random(table.shape) < 0.05)
    table["shade"] = np.where(X[:, 36] > 8, "dark", "light")
    table["day"] = pd.to_datetime(np.arange(len(X)) * 7 % 90, unit="D")
    assert f1(labelsift.audit(table, noisy.labels), noisy.wrong) > 0.9


def test_misspelt_labels_are_wrong_with_the_real_class_suggested(iris):
    iris.loc[[3, 20, 120], "species"] = ["setossa", "setossa", "virginca"]
    found = labelsift.audit(iris, label="species").findings.loc[[3, 20, 120]]
    assert found["verdict"].tolist() == ["wrong"] * 3
    assert found["suggested"].tolist() == ["setosa", "setosa", "virginica"]
    assert found["reason"].str.contains("misspelling").all()


def test_a_misspelling_suggests_its_name_where_the_row_could_be_either(iris):
    iris.loc[70, "species"] = "versicolour"
    assert labelsift.audit(iris, label="species").findings.suggested[70] == "versicolor"


@pytest.mark.parametrize("row", [5, 20, 40])
def test_a_repeated_wrong_row_is_wrong_in_an_otherwise_clean_set(iris, row):
    iris.loc[row, "species"] = "virginica"
    table = pd.concat([iris, iris.loc[[row] * 9]], ignore_index=True)
    wrong = labelsift.audit(table, label="species").wrong
    assert wrong.nonzero()[0].tolist() == [row, *range(150, 159)]


@pytest.mark.parametrize("size", [1, 2, 4])
def test_a_tiny_real_class_far_from_the_rest_is_not_wrong(iris, size):
    rare = iris[:size].assign(species="gigantea")
    rare.iloc[:, :4] += 12
    result = labelsift.audit(pd.concat([iris, rare]), label="species")
    assert not result.wrong[-size:].any()


@pytest.mark.parametrize("keep_original", [False, True])
def test_copies_do_not_vouch_for_a_wrong_row(digits, keep_original):
    X, y, noisy = digits
    repeated = np.repeat(np.arange(100, 107), 10)
    rest = np.arange(100 if keep_original else 107, len(y))
    labels = np.concatenate([(y[repeated] + 3) % 10, noisy.labels[rest]])
    assert labelsift.audit(np.vstack([X[repeated], X[rest]]), labels).wrong[:70].all()


@pytest.mark.parametrize("load", [load_digits, load_wine])
def test_one_flagrant_label_in_a_clean_set_is_wrong_however_often_it_repeats(load):
    X, y = load(return_X_y=True)
    rows = np.append(np.arange(len(y)), [10] * 9)
    result = labelsift.audit(X[rows], np.where(rows == 10, 2, y[rows]))
    assert result.wrong[rows == 10].all()
    assert result.wrong[rows != 10].sum() <= 1


def test_identical_rows_with_different_labels_say_so(iris):
    table = pd.concat([iris, iris[:1].assign(species="virginica")], ignore_index=True)
    found = labelsift.audit(table, label="species").findings
    assert found["reason"][[0, 150]].str.contains("identical").all()
    assert found["verdict"][0] == "ok"
    assert found["verdict"][150] != "ok"


def test_coarse_inputs_count_equal_rows_as_separate_cases():
    X = np.random.default_rng(0).integers(2, size=(800, 3))
    noisy = noise.corrupt(X[:, 0] ^ X[:, 1], noise.symmetric(2, 0.1))
    assert f1(labelsift.audit(X, noisy.labels), noisy.wrong) > 0.95


def test_unlabelled_rows_get_a_suggestion_and_stay_out_of_the_rate(digits):
    X, y, noisy = digits
    labels = noisy.labels.astype(object)
    labels[::3] = None
    result = labelsift.audit(X, labels)
    assert (result.findings["verdict"][::3] == "unlabelled").all()
    assert (result.findings["suggested"][::3] == y[::3]).mean() > 0.9
    assert result.noise_rate == pytest.approx(noisy.rate, abs=0.03)


def test_probabilities_alone_or_beside_the_features(digits):
    X, _, noisy = digits
    model = LogisticRegression(max_iter=300)
    probs = cross_val_predict(model, X / 16, noisy.labels, method="predict_proba")
    assert f1(labelsift.audit(y=noisy.labels, probs=probs), noisy.wrong) > 0.85
    assert f1(labelsift.audit(X, noisy.labels, probs=probs), noisy.wrong) > 0.93


def test_wide_sparse_matrices_and_embeddings():
    X, y = make_blobs(600, 400, centers=4, cluster_std=12, random_state=0)
    noisy = noise.corrupt(y, noise.symmetric(4, 0.1))
    for matrix in (
        sparse.csr_matrix(X * (X > 15)),
        sparse.coo_array(X * (X > 15)),
        X / np.linalg.norm(X, axis=1)[:, None],
    ):
        assert f1(labelsift.audit(matrix, noisy.labels), noisy.wrong) > 0.95


def test_a_known_noise_rate_is_met_and_keeps_the_order(digits):
    X, _, noisy = digits
    free, told = (labelsift.audit(X, noisy.labels, noise_rate=rate) for rate in (None, 0.05))
    assert told.noise_rate == pytest.approx(0.05, abs=1e-4)
    assert (np.diff(told.p_wrong[free.p_wrong.argsort()]) >= -1e-12).all()
    with pytest.raises(labelsift.InputError, match=r"such as 0\.15"):
        labelsift.audit(X, noisy.labels, noise_rate=15)


@pytest.mark.parametrize("rows", [10, 13, 30])
def test_very_few_rows(rows):
    y = np.arange(rows) % 2
    result = labelsift.audit(np.random.default_rng(0).normal(size=(rows, 3)) + 9 * y[:, None], y)
    assert result.signal != "none"
    assert not result.wrong.any()


def test_the_same_input_gives_the_same_result(iris):
    first, second = (labelsift.audit(iris, label="species") for _ in range(2))
    assert np.array_equal(first.p_wrong, second.p_wrong)


def test_a_running_clock_is_left_out_but_a_duration_is_not(iris):
    clock = np.arange(len(iris)) * 0.25
    table = iris.assign(time=clock, growing_time=np.random.default_rng(0).permutation(clock))
    assert labelsift.audit(table, label="species").ignored_columns == {"time": "it is a time stamp"}


def test_less_is_proved_where_the_rate_could_be_almost_anything(digits, monkeypatch):
    X, y, _ = digits
    labels = noise.corrupt(y[:500], noise.symmetric(10, 0.3)).labels
    usual = labelsift.audit(X[:500], labels)
    monkeypatch.setattr(Denoiser, "interval", lambda *_: (0.0, 0.7))
    unsure = labelsift.audit(X[:500], labels)
    assert unsure.wrong.sum() < usual.wrong.sum()
    assert unsure.p_wrong.max() < 0.99 < usual.p_wrong.max()
    assert (np.argsort(unsure.p_wrong)[-50:] == np.argsort(usual.p_wrong)[-50:]).all()


def test_a_link_too_faint_to_prove_still_orders_the_rows(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    labels = (X[:, 0] > 0) ^ (wrong := np.arange(400) < 100)
    monkeypatch.setattr("labelsift.auditing.conclusion.signal_strength", lambda *_: "none")
    result = labelsift.audit(X, labels)
    assert np.ptp(result.p_wrong) < 0.03
    assert not (result.wrong | result.check).any()
    assert wrong[result.p_wrong.argsort()[-100:]].mean() > 0.7


def test_labels_that_the_models_nearly_all_accept_are_not_mostly_flagged(monkeypatch):
    log_odds = Denoiser.log_odds
    monkeypatch.setattr(Denoiser, "log_odds", lambda *arguments: log_odds(*arguments) + 14)
    y = np.arange(600) % 3
    result = labelsift.audit(np.random.default_rng(0).normal(8 * np.eye(3)[y]), y)
    assert result.noise_rate < 0.02 < result.noise_rate_interval[1]
    assert result.check.mean() < 0.02


def test_many_gaussian_classes_that_overlap_are_not_taken_for_noise():
    X, y = make_blobs(2_000, 12, centers=25, cluster_std=7, random_state=0)
    result = labelsift.audit(X, y)
    assert np.mean(result.assessment.doubt > 0) > 0.25
    assert result.noise_rate < 0.05


def test_one_of_many_classes_that_leaks_into_another_is_found():
    shape = {"n_informative": 10, "n_redundant": 0, "n_classes": 25, "class_sep": 2}
    X, y = make_classification(2_000, 10, **shape, flip_y=0, random_state=0)
    wrong = (y == 3) & (np.random.default_rng(0).random(len(y)) < 0.35)
    assert f1(labelsift.audit(X, np.where(wrong, 8, y)), wrong) > 0.45

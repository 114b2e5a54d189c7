import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.linear_model import Ridge

from labelsift import noise
from labelsift.common.arrays import one_hot, softmax
from labelsift.common.network import Network
from labelsift.signals import neighbours
from labelsift.signals.booster import Booster
from labelsift.signals.centroids import centroid_opinion
from labelsift.signals.folds import make_folds
from labelsift.signals.neighbours import find_neighbours
from labelsift.signals.posterior import infer
from labelsift.signals.ridge import RidgePath, kernel_path
from labelsift.signals.sparse import sparse_ridge
from labelsift.signals.trajectory import train_and_record


def blobs(rows, width=6, spread=1.5):
    X, y = make_blobs(rows, width, centers=3, cluster_std=spread, random_state=0)
    return (X - X.mean(axis=0)).astype(np.float32), y


def test_closed_form_leave_one_out_equals_refitting():
    X, y = blobs(45)
    targets = one_hot(y[:40], 3)
    mean = targets.mean(axis=0)
    quick = RidgePath.of_features(X.copy(), 40, np.array([2.0])).predict(targets)[0]
    for row in range(45):
        others = np.delete(np.arange(45), row)[: 39 + (row >= 40)]
        model = Ridge(2.0, fit_intercept=False).fit(X[others], targets[others] - mean)
        assert quick[row] == pytest.approx(model.predict(X[[row]])[0] + mean, abs=1e-3)


@pytest.mark.parametrize("rows", [300, 2_000])
def test_the_kernel_learns_a_curve_but_not_a_rows_own_label(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 2)).astype(np.float32)
    path = kernel_path(X, rows)
    for y, low, high in ((np.hypot(*X.T) > 1.18, 0.93, 1), (rng.random(rows) > 0.5, 0.3, 0.58)):
        assert low < (path.predict(one_hot(y, 2))[0].argmax(axis=1) == y).mean() <= high


@pytest.mark.parametrize(("rows", "recall"), [(500, 0.999), (12_000, 0.88)])
def test_neighbours_are_the_nearest_labelled_other_rows(rows, recall):
    X, labelled = blobs(rows)[0], rows - 50
    found = find_neighbours(X, labelled).rows
    assert found.max() < labelled
    assert not (found == np.arange(rows)[:, None]).any()
    exact = cdist(X[:200], X[:labelled]).argsort(axis=1)[:, 1:11]
    assert np.mean([np.isin(a, b) for a, b in zip(exact, found, strict=False)]) >= recall


@pytest.mark.parametrize("grouped", [False, True])
def test_probing_finds_the_neighbours_that_the_cells_miss(grouped, monkeypatch):
    X, labelled = np.random.default_rng(0).normal(size=(9_000, 12)).astype(np.float32), 8_900
    groups = np.arange(9_000) % 5 if grouped else np.arange(9_000)
    apart = np.where(
        groups[-300:, None] == groups[:labelled], np.inf, cdist(X[-300:], X[:labelled])
    )
    monkeypatch.setattr(neighbours, "_PROBED_FROM", 0)
    found = find_neighbours(X, labelled, groups if grouped else None)
    exact = apart.argsort(axis=1)[:, :24]
    assert np.mean([np.isin(a, b) for a, b in zip(exact, found.rows[-300:], strict=True)]) > 0.96
    distances = np.take_along_axis(apart, found.rows[-300:], 1)
    assert found.distances[-300:] == pytest.approx(np.sort(distances), abs=1e-3)
    assert (np.diff(np.sort(found.rows)) > 0).all()


def test_the_c_api_gives_what_lightgbms_own_package_does():
    import lightgbm

    X, y = blobs(300, spread=6)
    settings = {"objective": "multiclass", "num_class": 3, "verbosity": -1, "num_threads": 1}
    booster = Booster(X, y, settings)
    scores = booster.grow(3, X) + booster.grow(4, X)
    reference = lightgbm.train(settings, lightgbm.Dataset(X, y), 7)
    assert scores == pytest.approx(reference.predict(X, raw_score=True))
    assert booster.gains() == pytest.approx(reference.feature_importance("gain"))


def test_folds_are_stratified_and_never_train_on_unlabelled_rows():
    labels = np.random.default_rng(0).permutation(np.repeat([0, 1], [36, 4]))
    folds = make_folds(labels, 45, 4)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(45))
    for fold in folds:
        assert labels[fold.train].sum() == 3
        assert not set(fold.train) & set(fold.test)


def test_centroids_leave_the_row_out_whether_dense_or_sparse():
    X, y = blobs(30, spread=8)
    targets = one_hot(y, 3)
    sums = [np.delete(X, row, 0).T @ np.delete(targets, row, 0) for row in range(30)]
    likeness = np.array([x @ s / np.linalg.norm(s, axis=0) for x, s in zip(X, sums, strict=True)])
    likeness -= likeness.mean(axis=1, keepdims=True)
    for matrix in (X, sparse.csr_matrix(X)):
        expected = softmax(likeness / likeness.std())
        assert centroid_opinion(matrix, targets) == pytest.approx(expected, abs=1e-4)


def test_sparse_ridge_learns_keywords_but_not_words_of_one_row():
    y = np.arange(200) % 2
    own_words = sparse.identity(200, np.float32, "csr")
    assert sparse_ridge(own_words, y, 2) == pytest.approx(0.5)
    both = sparse.hstack([own_words, sparse.csr_matrix(one_hot(y, 2))], "csr")
    assert (sparse_ridge(both, y, 2).argmax(axis=1) == y).all()


def test_the_posterior_recovers_a_one_way_noise_model():
    y = np.arange(6_000) % 3
    matrix = noise.class_map(3, 0.3, {0: 1})
    noisy = noise.corrupt(y, matrix)
    opinion = matrix[y] + np.random.default_rng(0).normal(0, 0.03, (6_000, 3))
    posterior = infer([opinion], noisy.labels)
    assert posterior.transitions == pytest.approx(matrix, abs=0.06)
    assert ((posterior.truth[0] < 0.5) == noisy.wrong).mean() > 0.99


def test_wrong_labels_keep_a_high_mismatch_in_training():
    X, y = blobs(600)
    noisy = noise.corrupt(y, noise.symmetric(3, 0.2))
    mismatch = train_and_record(X, noisy.labels, 3).mismatch[:, -1]
    assert np.median(mismatch[noisy.wrong]) > 0.4
    assert np.median(mismatch[~noisy.wrong]) == 0


def test_the_network_learns_exclusive_or():
    X = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]], np.float32)
    wanted = X[:, :1] * X[:, 1:]
    network = Network.fresh([2, 16, 16, 1], np.random.default_rng(0))
    for _ in range(300):
        layers = network.forward(X)
        network.step(layers, layers[-1] - wanted, 0.01, decay=0)
    assert network(X) == pytest.approx(wanted, abs=0.1)


def test_the_kernel_copes_with_many_equal_rows():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(4, 30)) + 20).astype(np.float32)[rng.integers(4, size=900)]
    y = X[:, 0] == X[0, 0]
    assert (kernel_path(X, 900).predict(one_hot(y, 2))[0].argmax(axis=1) == y).all()

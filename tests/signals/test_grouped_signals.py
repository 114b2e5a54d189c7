"""No signal lets the labels of a row's own group speak for it."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from labelsift.common.arrays import one_hot
from labelsift.common.views import Views
from labelsift.signals import distinct, gather
from labelsift.signals import evidence as gathering
from labelsift.signals.folded_ridge import FoldedRidge
from labelsift.signals.folds import make_folds
from labelsift.signals.neighbours import find_neighbours
from labelsift.signals.posterior import infer


def twins(n_classes, patients=150, rows=4):
    """Inputs that tell the patient and nothing else, so only twins can predict a label."""
    rng, groups = np.random.default_rng(0), np.arange(patients).repeat(rows)
    X = rng.normal(size=(patients, 30))[groups] + rng.normal(0, 0.02, (len(groups), 30))
    X = X.astype(np.float32)
    words = sparse.csr_matrix(one_hot(groups, patients))
    views = Views(dense=X, table=X, sparse=words, origin=np.arange(30))
    return views, rng.integers(n_classes, size=patients)[groups], groups


def accuracies(evidence):
    found = {
        name: (o.argmax(axis=1) == evidence.labels).mean() for name, o in evidence.opinions.items()
    }
    if evidence.trajectory is not None:
        found["trajectory"] = (evidence.trajectory.margin[:, -1] > 0).mean()
    return found


@pytest.mark.parametrize(("n_classes", "shortlists"), [(12, False), (64, True)])
def test_twins_predict_each_other_only_without_groups(n_classes, shortlists, monkeypatch):
    if shortlists:
        monkeypatch.setattr(gathering, "_MANY_CLASSES", 0)
        monkeypatch.setattr(gathering, "_MANY_CELLS", 0)
    monkeypatch.setattr(distinct, "with_near_copies", lambda keys, *_: keys)
    views, labels, groups = twins(n_classes)
    loose = accuracies(gather(views, labels, n_classes))
    strict = accuracies(gather(Views(**vars(views) | {"groups": groups}), labels, n_classes))
    assert all("sparse" in name or name == "bayes" for name in loose.keys() ^ strict.keys())
    assert min(loose.values()) > 0.3
    assert max(strict.values()) < 0.17


def test_a_group_stays_in_one_fold_and_few_groups_make_few_folds():
    rng = np.random.default_rng(0)
    labels, groups = rng.integers(2, size=90), np.append(rng.integers(3, size=95), [7] * 5)
    folds = make_folds(labels, 100, 10, groups)
    assert len(folds) == 3
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(100))
    for train, test in folds:
        assert train.max() < 90
        assert not set(groups[train]) & set(groups[test])


def test_folded_ridge_equals_refitting_without_the_group():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(60, 5)).astype(np.float32), rng.integers(3, size=55)
    targets, folds = one_hot(labels, 3), make_folds(labels, 60, 10, np.arange(60) % 4)
    quick = FoldedRidge(X, 55, np.array([2.0]), folds).predict(targets)[0]
    for train, test in folds:
        mean = targets[train].mean(axis=0)
        model = Ridge(2.0, fit_intercept=False).fit(X[train], targets[train] - mean)
        assert quick[test] == pytest.approx(model.predict(X[test]) + mean, abs=1e-4)


@pytest.mark.parametrize("rows", [400, 9_000])
def test_neighbours_come_from_other_groups_even_beside_a_huge_one(rows):
    rng = np.random.default_rng(0)
    groups = np.where(rng.random(rows) < 0.7, 0, rng.integers(1, 40, rows))
    X = (rng.normal(size=(rows, 3)) + 6 * (groups == 0)[:, None]).astype(np.float32)
    found = find_neighbours(X, rows, groups)
    assert np.isfinite(found.distances).all()
    assert (groups[found.rows] != groups[:, None]).all()
    exact = np.where(groups[:200, None] == groups, np.inf, cdist(X[:200], X)).argmin(axis=1)
    assert (found.rows[:200, 0] == exact).mean() > 0.9


def test_one_groups_mistakes_do_not_make_that_mistake_look_common():
    true, groups = np.arange(600) % 3, np.arange(600)
    labels, patient = true.copy(), np.flatnonzero(true == 0)[:40]
    labels[patient], groups[patient] = 1, 0
    opinion = 0.9 * one_hot(true, 3) + 0.03
    loose, strict = (infer([opinion], labels, groups=g, lean=1.6) for g in (None, groups))
    assert strict.channel[1, patient].max() < loose.channel[1, patient].min() / 3

"""The paths for many rows and many classes, with their thresholds lowered."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

import labelsift
from labelsift.auditing import judge, parts
from labelsift.common.arrays import softmax, unit_rows
from labelsift.common.parallel import one_core
from labelsift.common.views import Views
from labelsift.signals import evidence


def f1(flagged, wrong):
    return 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum())


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "PART_ROWS", 800)


@pytest.fixture(scope="module")
def sorted_rows():
    X, y = make_blobs([900, 900, 580, 20], 6, cluster_std=2.0, shuffle=False, random_state=0)
    labels = y.copy()
    labels[5:2_380:10] = (y[5:2_380:10] + np.arange(238) % 2 + 1) % 3
    labels[-3:] = 0
    order = np.argsort(labels, kind="stable")
    return X[order], y[order], labels[order]


def test_parts_of_a_sorted_set_find_what_the_whole_does(sorted_rows, request):
    X, y, labels = sorted_rows
    whole = labelsift.audit(X, labels)
    request.getfixturevalue("small_parts")
    steps = set()
    cut = labelsift.audit(X, labels, progress=lambda step, *_: steps.add(step))
    assert "Weighing the labels (part 3 of 3)" in steps
    assert (
        f1(cut.wrong | cut.check, labels != y) > f1(whole.wrong | whole.check, labels != y) - 0.02
    )
    assert cut.noise_rate == pytest.approx(whole.noise_rate, abs=0.01)
    # Every part knows the rare class.
    assert (cut.assessment.alternative[(y == 3) & (labels == 0)] == 3).all()
    assert not (cut.wrong | cut.check)[labels == 3].any()
    # Neighbours are rows of the whole set, and all parts share one map.
    assert (y[cut.assessment.neighbours[:, 0]] == y).mean() > 0.97
    sketch = cut.assessment.sketch.astype(float)
    centres = np.array([sketch[y == c].mean(axis=0) for c in range(4)])
    assert (np.square(sketch[:, None] - centres).sum(axis=2).argmin(axis=1) == y).mean() > 0.95


def test_copies_conflicts_gaps_and_a_known_rate_across_parts(sorted_rows, small_parts):
    X, y, labels = sorted_rows
    X = np.vstack([X, X[:50], X[100:101]])
    labels = np.concatenate([labels, labels[:50], [2]]).astype(object)
    labels[1_000:1_100] = None
    result = labelsift.audit(X, labels, noise_rate=0.08)
    assert np.array_equal(result.p_wrong[:50], result.p_wrong[-51:-1])
    assert result.findings["reason"].iloc[[100, -1]].str.contains("identical").all()
    assert (result.assessment.suggested == np.append(y, [0] * 51))[1_000:1_100].mean() > 0.95
    assert result.noise_rate == pytest.approx(0.08, abs=1e-4)


def test_every_part_gets_scarce_labels_and_each_of_a_few_inputs(small_parts):
    rows = np.arange(8_000)
    plan = parts.plan_parts(rows, np.where(rows < 300, rows % 2, -1), None)
    assert plan.count == 10
    assert all(set(range(300)) <= set(plan.rows(part)) for part in range(10))
    plan = parts.plan_parts(rows % 8, rows % 2, None)
    assert all(len(set(rows[plan.home == part] % 8)) == 8 for part in range(10))


def many_classes(n_classes, size, width=48):
    rng, y = np.random.default_rng(0), np.arange(n_classes).repeat(size)
    X = rng.normal(size=(n_classes, width))[y] + 0.8 * rng.normal(size=(len(y), width))
    wrong = rng.random(len(y)) < 0.1
    labels = (y + wrong * rng.integers(1, n_classes, len(y))) % n_classes
    return unit_rows(X).astype(np.float32), y, labels


def test_thousands_of_classes_need_no_array_of_rows_by_classes():
    X, y, labels = many_classes(2_000, 10)
    tracemalloc.start()
    with one_core():
        judgement = judge(Views(dense=X), labels, 2_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(y) * 2_000 * 4
    assert f1(judgement.verdict != "ok", labels != y) > 0.93
    assert (judgement.alternative == y)[labels != y].mean() > 0.95
    assert (judgement.beliefs.classes[:, 0] == labels).all()


@pytest.mark.parametrize("view", ["probs", "sparse", "clean"])
def test_shortlists_of_other_inputs(view, monkeypatch):
    monkeypatch.setattr(evidence, "_MANY_CELLS", 0)
    X, y, labels = many_classes(210, 10)
    labels, known = y if view == "clean" else labels, np.arange(len(y)) % 20 > 0
    if view == "probs":
        means = unit_rows(X.reshape(210, 10, -1).mean(axis=1))
        views = Views(probs=softmax(12 * X @ means.T))
    elif view == "sparse":  # the dense view is useless
        words = sparse.csr_matrix(np.eye(210, dtype="f4")[y])
        views = Views(dense=np.random.default_rng(0).permutation(X), sparse=words)
    else:
        views = Views(dense=X)
    judgement = judge(views, np.where(known, labels, -1), 210)
    assert (judgement.alternative == y)[~known].mean() > 0.95
    # Beside a useless dense view the rate comes out low, so some wrong labels go unflagged.
    most = 0.03 if view == "sparse" else 0.02
    assert ((judgement.verdict != "ok") != (labels != y))[known].mean() < most


def test_right_labels_that_miss_the_shortlist_are_not_called_wrong(monkeypatch):
    monkeypatch.setattr(evidence, "_MANY_CELLS", 0)
    rng = np.random.default_rng(0)
    y = rng.integers(400, size=4_000)  # dozens of classes share each input
    X = np.sign(3 * rng.normal(size=(400, 4))[y] + rng.normal(size=(4_000, 4)))
    judgement = judge(Views(dense=X.astype(np.float32)), y, 400)
    assert not (judgement.verdict == "wrong").any()
    assert judgement.noise_rate_interval[0] == 0

"""Matrices whose form could hide a plain rule from the trees or from the linear model."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import average_precision_score

import labelsift
from labelsift import noise
from labelsift.signals.evidence import POOLED_PAST


def one_hot(rng):
    levels = rng.integers(10, size=(1_500, 30))
    matrix = sparse.csr_matrix(np.eye(10)[levels].reshape(len(levels), -1))
    return matrix, (levels[:, 0] < 5) == (levels[:, 1] < 3)


def vibration(rng):
    loud, shocks = rng.random(800) < 0.5, rng.normal(size=(800, 136))
    return sum(shocks[:, lag : lag + 128] for lag in range(8)) * (1 + loud[:, None]), loud


def wide(rng):
    cells = rng.normal(size=(700, 1_500))
    return cells, (cells[:, 0] > 0) & (cells[:, 1] > -0.5) | (cells[:, 2] > 1)


def fine(rng):
    cells = rng.random((4_000, 4))
    return cells, np.sin(120 * cells[:, 0]) > 0


def spectra(rng):
    place, peaked = np.linspace(0, 1, 256), rng.random(800) < 0.5
    baseline = rng.normal(1, 0.3, (800, 1)) + rng.normal(0, 0.3, (800, 1)) * place
    peak = 0.03 * np.exp(-(((place - 0.4) / 0.014) ** 2))
    return baseline + peaked[:, None] * peak + rng.normal(0, 0.003, baseline.shape), peaked


def survey(rng):
    answers = rng.normal(size=(800, 8)) @ rng.normal(size=(8, 128)) / 3 + rng.normal(
        size=(800, 128)
    )
    names = [
        f"{topic} {number}" for topic in ("work", "home", "food", "rest") for number in range(32)
    ]
    return pd.DataFrame(answers, columns=names), (answers[:, 0] > 0) ^ (answers[:, 1] > 0.7)


def flipped(make):
    rng = np.random.default_rng(1)
    X, gold = make(rng)
    return X, gold, noise.corrupt(gold.astype(int), noise.symmetric(2, 0.08), rng).labels


@pytest.mark.parametrize("make", [one_hot, vibration, wide, fine, survey])
def test_wrong_labels_are_found(make):
    X, gold, labels = flipped(make)
    result = labelsift.audit(X, labels)
    assert average_precision_score(labels != gold, result.p_wrong) > 0.85
    assert result.wrong[labels == gold].mean() < 0.01


@pytest.mark.parametrize("make", [wide, spectra])
def test_the_default_model_takes_the_part_that_suits(make):
    X, gold, labels = flipped(make)
    model = labelsift.RobustClassifier().fit(X[:500], labels[:500])
    assert np.mean(model.predict(X[500:]) == gold[500:]) > 0.96


def test_a_sparse_row_without_entries_is_empty():
    X, gold = one_hot(np.random.default_rng(0))
    findings = labelsift.audit(sparse.vstack([X, X[:30] * 0]), [*gold, *gold[:30]]).findings
    assert set(findings.row[findings.reason == "The row is empty."]) == {*range(1_500, 1_530)}


@pytest.mark.parametrize("density", [0.005, 0.1])
@pytest.mark.parametrize("stored", [sparse.csr_matrix, np.asarray])
def test_new_rows_may_be_stored_otherwise(stored, density):
    cells = sparse.random(100, 400, density, rng=0).toarray()
    model = labelsift.train_model(stored(cells), cells.sum(axis=1) > 200 * density)
    assert np.allclose(model.predict_proba(cells), model.predict_proba(sparse.csr_matrix(cells)))


def test_a_large_table_is_ranked_without_each_row_s_trajectory():
    def large(rng):
        cells = rng.normal(size=(POOLED_PAST + 1, 3))
        return cells, cells[:, 0] * cells[:, 1] > 0

    X, gold, labels = flipped(large)
    result = labelsift.audit(X, labels)
    assert average_precision_score(labels != gold, result.p_wrong) > 0.98
    assert result.noise_rate == pytest.approx(0.08, abs=0.01)

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_blobs

import labelsift
from labelsift import noise
from labelsift.common.views import Views
from labelsift.signals import gather
from labelsift.signals.anchors import anchored, stray_share
from labelsift.signals.meta import describe
from labelsift.signals.sparse import naive_bayes


def overlapping(rows):
    X, y = make_blobs(rows, centers=[[0, 0], [2, 0], [1, 1.7]], random_state=0)
    return X.astype(np.float32), y


def evidence_of(X, labels):
    return gather(Views(dense=X), labels, 3)


@pytest.mark.parametrize("rate", [0, 0.25])
def test_the_surest_rows_show_the_noise_and_not_the_overlap(rate):
    X, y = overlapping(3_000)
    truth = noise.pair_flip(3, rate)
    evidence = evidence_of(X, noise.corrupt(y, truth).labels)
    assert np.mean(describe(evidence).rows["final doubt"] > 0) > 0.2
    found = next(anchored(evidence.final, evidence.labels, [0.15], None)).transitions
    assert found == pytest.approx(truth, abs=0.1)


@pytest.mark.parametrize(
    ("shape", "other", "matrix"),
    [
        ("symmetric", "paired", noise.symmetric(3, 0.2)),
        ("paired", "symmetric", noise.pair_flip(3, 0.2)),
    ],
)
def test_the_shape_that_the_noise_has_fits_best_and_finds_the_noise(shape, other, matrix):
    X, y = overlapping(4_000)
    whole = describe(evidence_of(X, noise.corrupt(y, matrix).labels)).whole
    assert whole[f"{shape} fit"] > whole[f"{other} fit"]
    assert 0.1 < whole[f"{shape} rate"] ** 2 < 0.25 < whole["final disagreement"] ** 2


def test_the_stray_share_is_that_of_labels_given_at_random():
    X, y = make_blobs(1_500, centers=[[0, 0], [6, 0], [3, 6]], random_state=0)
    labels = np.where(np.random.default_rng(0).random(len(y)) < 0.3, 2, y)
    evidence = evidence_of(X.astype(np.float32), labels)
    shares = stray_share(evidence.final, evidence.labels)
    assert shares[:2].max() < 0.05
    assert shares[2] == pytest.approx(0.3 / np.mean(labels == 2), abs=0.15)


def test_copies_second_each_other_only_if_they_were_labelled_afresh():
    X, y = overlapping(600)
    rows, flips = np.r_[:600, :200, [599] * 9], noise.symmetric(3, 0.2)
    pasted = describe(evidence_of(X[rows], noise.corrupt(y, flips).labels[rows]))
    assert not pasted.rows["seconded"].any()

    labels = noise.corrupt(y[rows], flips).labels
    labels[rows == 599] = y[599]
    evidence = evidence_of(X[rows], labels)
    seconded = describe(evidence).rows["seconded"][evidence.copies.stand_in] > 0
    assert (seconded[:200] == (labels[:200] == labels[600:800])).all()
    assert not seconded[200:600].any()


def test_a_copy_does_not_rescue_a_flagrant_label_even_then():
    X, y = make_blobs(900, centers=[[0, 0], [9, 0], [4, 9]], random_state=0)
    rows = np.r_[:900, :300]
    labels = noise.corrupt(y[rows], noise.symmetric(3, 0.1)).labels
    labels[:5] = labels[900:905] = (y[:5] + 1) % 3
    assert labelsift.audit(X[rows], labels).p_wrong[:5].min() > 0.85


def test_naive_bayes_heeds_a_shared_word_but_not_a_rows_own_label():
    labels = np.random.default_rng(0).permutation(np.arange(200) % 2)
    own_words = sparse.identity(200, np.float32, "csr")
    assert naive_bayes(own_words, labels, 2) == pytest.approx(0.5, abs=0.02)
    telling = sparse.hstack([own_words, sparse.csr_matrix(np.eye(2, dtype="f4")[labels])], "csr")
    assert (naive_bayes(telling, labels, 2).argmax(axis=1) == labels).all()

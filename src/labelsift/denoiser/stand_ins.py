"""Probabilities such as users bring, for a denoiser to learn from."""

import numpy as np

from labelsift.common.arrays import one_hot, softmax
from labelsift.common.views import Views
from labelsift.denoiser.generated import Rng, log_uniform
from labelsift.signals import Evidence
from labelsift.signals.folds import make_folds
from labelsift.signals.trajectory import standardised, training_epochs


def users_probs(
    views: Views, codes: np.ndarray, true_codes: np.ndarray, evidence: Evidence, rng: Rng
) -> np.ndarray:
    """They may be too sure or too timid, weigh the classes alike, or be the votes of a few."""
    assert views.dense is not None
    sizes, kind = np.bincount(codes), rng.random()
    if kind < 0.4:
        logits = _own_opinion(evidence, rng)
    elif kind < 0.9:
        taught = true_codes if kind < 0.5 else codes
        logits = _out_of_fold(views.dense, taught, len(sizes), rng)
    else:
        logits = _outside_model(true_codes, len(sizes), rng)
    if rng.random() < 0.1:
        logits = logits - np.log(sizes)
    power = log_uniform(rng, 0.7, 2.5) if rng.random() < 0.8 else log_uniform(rng, 0.05, 10)
    probs = softmax(logits * power)
    if rng.random() < 0.15:
        voters = round(log_uniform(rng, 1, 100))
        return rng.multinomial(voters, probs.astype(np.float64) * (1 - 1e-6)) / voters
    return probs


def _own_opinion(evidence: Evidence, rng: Rng) -> np.ndarray:
    names = [name for name in ("trees", "sparse", "kernel", "linear") if name in evidence.opinions]
    opinion = evidence.opinions[rng.choice(names)][evidence.copies.stand_in]
    return np.log(opinion.clip(0) + 0.02 / opinion.shape[1])


def _out_of_fold(dense: np.ndarray, codes: np.ndarray, n_classes: int, rng: Rng) -> np.ndarray:
    """Of logistic regression or a small network, whose least chances still tell something."""
    inputs, logits = standardised(dense), np.empty((len(codes), n_classes), np.float32)
    widths, epochs = [64] * rng.integers(2) + [n_classes], round(log_uniform(rng, 3, 20))
    for train, test in make_folds(codes, len(codes), 3, None):
        *_, (network, _) = training_epochs(inputs[train], codes[train], widths, epochs)
        logits[test] = network(inputs[test])
    return logits


def _outside_model(true_codes: np.ndarray, n_classes: int, rng: Rng) -> np.ndarray:
    """One that learnt from other rows, and so knows even the classes that are rare here."""
    lead = np.sqrt(2 * np.log(n_classes)) + rng.uniform(0.3, 2.5)
    clarity = rng.gamma(shape := log_uniform(rng, 6, 100), 1 / shape, (len(true_codes), 1))
    likeness = rng.exponential(rng.uniform(0, 0.4), (n_classes, n_classes))
    scores = lead * clarity * one_hot(true_codes, n_classes) + (likeness + likeness.T)[true_codes]
    return 0.7 * lead * (scores + rng.normal(size=scores.shape))

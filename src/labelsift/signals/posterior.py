"""Pool the models' opinions, fit a noise model under them, and infer each row's true class.

P(label | row) = sum over c of P(c | row) T[c, label], where P(c | row) is a softmax of the
weighted opinions. Weights and T are fitted together by maximum likelihood.
"""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import softmax

_CANDIDATES = 8
_FITTING_ROWS = 8_000
_ITERATIONS = 14
_PRIOR_ROWS = 8.0
_WEIGHT_PRIOR = 1.0


class Posterior(NamedTuple):
    """Arrays by row are (candidates, rows); a labelled row's first candidate is its label."""

    classes: np.ndarray
    belief: np.ndarray
    """P(true class | row), which has not seen the row's label."""
    truth: np.ndarray
    """P(true class | row, label), for the labelled rows."""
    channel: np.ndarray
    """T[candidate, label] for the labelled rows, estimated without the row itself."""
    transitions: np.ndarray
    rate: float

    def soft_labels(self) -> np.ndarray:
        count = self.truth.shape[1]
        labels = np.zeros((count, len(self.transitions)), np.float32)
        labels[np.arange(count), self.classes[:, :count]] = self.truth
        return labels


def infer(opinions: list[np.ndarray], labels: np.ndarray) -> Posterior:
    """`opinions` are (rows, classes) estimates of probability that did not see the row's label."""
    count, n_classes = len(labels), opinions[0].shape[1]
    classes = _candidates(opinions, labels)
    raw = np.stack([np.take_along_axis(opinion, classes.T, 1).T for opinion in opinions])
    # Straight and logarithmic forms together can undo the floor that noise puts under a class.
    terms = np.concatenate([4 * raw, np.log(raw.clip(0) + 0.05 / n_classes**0.5)], dtype="f4")
    terms -= terms.mean(axis=1, keepdims=True)

    fitting = min(count, _FITTING_ROWS)
    weights, bias, transitions = _fit(terms[..., :fitting], classes[:, :fitting], n_classes)
    belief = softmax(np.tensordot(weights, terms, 1) + bias[classes], axis=0)
    known = classes[:, :count]
    for _ in range(3):
        truth = _normalised(belief[:, :count] * transitions[known, labels])
        counts, rate = _smoothed_counts(truth, known, n_classes)
        transitions = counts / counts.sum(axis=1, keepdims=True)
    channel = (counts[known, labels] - truth) / (counts.sum(axis=1)[known] - truth)
    truth = _normalised(belief[:, :count] * channel)
    return Posterior(classes, belief, truth, channel, transitions, rate)


def _candidates(opinions: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """The likeliest few classes of each row, which keeps the rest cheap when classes are many."""
    support = np.sum(opinions, axis=0)
    support[np.arange(len(labels)), labels] = np.inf
    return np.ascontiguousarray(np.argsort(-support, axis=1)[:, :_CANDIDATES].T)


def _fit(
    terms: np.ndarray, classes: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fisher scoring for the weights, in turn with EM steps for the class biases and T."""
    terms, classes = np.ascontiguousarray(terms), np.ascontiguousarray(classes)
    start = np.full(len(terms), 1.5 / len(terms), np.float32)
    weights, bias = start.copy(), np.zeros(n_classes, np.float32)
    transitions = 0.8 * np.eye(n_classes) + 0.2 / n_classes
    for _ in range(_ITERATIONS):
        belief = softmax(np.tensordot(weights, terms, 1) + bias[classes], axis=0)
        for _ in range(2):
            truth = _normalised(belief * transitions.astype("f4")[classes, classes[0]])
            counts, _rate = _smoothed_counts(truth, classes, n_classes)
            transitions = counts / counts.sum(axis=1, keepdims=True)
        found, expected = (np.bincount(classes.flat, p.flat, n_classes) for p in (truth, belief))
        bias += np.log((found + 3) / (expected + 3 + 3 * bias.clip(-0.9)))

        slopes = np.einsum("tcr,cr->tr", terms, truth - belief)
        gradient = slopes.sum(axis=1) - _WEIGHT_PRIOR * (weights - start)
        # A negative weight could read a row's label back out of a leave-one-out estimate.
        free = (weights > 0) | (gradient > 0)
        curvature = (slopes[free] @ slopes[free].T).astype(np.float64)
        curvature += np.diag(_WEIGHT_PRIOR + 0.01 * curvature.diagonal())
        step = np.linalg.solve(curvature, gradient[free])
        weights[free] = (weights[free] + step / max(1, 2 * np.abs(step).max(initial=0))).clip(0)
    return weights, bias, transitions


def _smoothed_counts(
    truth: np.ndarray, classes: np.ndarray, n_classes: int
) -> tuple[np.ndarray, float]:
    """Expected rows of each true class and label, drawn towards symmetric noise; and its rate."""
    cells = classes * n_classes + classes[0]
    counts = np.bincount(cells.ravel(), truth.ravel(), n_classes**2).reshape(n_classes, -1)
    rate = float((counts.sum() - counts.trace() + 0.5) / (counts.sum() + 5))
    prior = np.full_like(counts, rate / (n_classes - 1))
    np.fill_diagonal(prior, 1 - rate)
    return counts + _PRIOR_ROWS * prior, rate


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=0)

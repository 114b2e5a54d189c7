"""Pool the models' opinions, fit a noise model under them, and infer each row's true class.

P(label | row) = sum over c of P(c | row) T[c, label], where P(c | row) is a softmax of the
weighted opinions. Weights and T are fitted together by maximum likelihood.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import softmax, sums_by
from labelsift.common.parallel import blocks

_CANDIDATES = 8
_FITTING_ROWS = 8_000
_FITTING_CELLS = 100_000
_ITERATIONS = 8  # more let the noise model drift, and rank worse
_STEP_SHARES = (1, 0.4, 0.1, 0.02)
_PRIOR_ROWS = 8.0
_WEIGHT_PRIOR = 2.0
_LEAN = 1.05
"""Where noise and a softer belief explain the labels equally well, the fit drifts to noise."""


class Posterior(NamedTuple):
    """Arrays by row are (candidates, rows); a labelled row's first candidate is its label."""

    classes: np.ndarray
    belief: np.ndarray
    """P(true class | row), which has not seen the row's label."""
    truth: np.ndarray
    """P(true class | row, label), for the labelled rows."""
    channel: np.ndarray
    """T[candidate, label] for the labelled rows, estimated without the row or its group."""
    transitions: np.ndarray
    rate: float

    def rival_places(self) -> np.ndarray:
        """For each labelled row, the likeliest candidate other than its label."""
        return 1 + self.truth[1:].argmax(axis=0)

    def rivals(self) -> np.ndarray:
        """The classes in those places."""
        return self.classes[self.rival_places(), np.arange(self.truth.shape[1])]

    def surprise(self) -> np.ndarray:
        """Each label's log loss."""
        return -np.log((self.belief[:, : self.truth.shape[1]] * self.channel).sum(axis=0) + 1e-4)

    def soft_labels(self) -> np.ndarray:
        count = self.truth.shape[1]
        labels = np.zeros((count, len(self.transitions)), np.float32)
        labels[np.arange(count), self.classes[:, :count]] = self.truth
        return labels


def infer(
    opinions: list[np.ndarray],
    labels: np.ndarray,
    earlier: Posterior | None = None,
    groups: np.ndarray | None = None,
    lean: float = _LEAN,
    focus: float | None = None,
) -> Posterior:
    """`opinions` are (rows, classes) estimates of probability that did not see the row's label.

    Models trained on cleaned labels are all sure of themselves, and then a softer belief explains
    the labels as well as noise does. So their weights are fitted under an `earlier` noise model.
    With a `focus`, the noise treats all classes alike; see `_evened`.
    """
    count, (rows, n_classes) = len(labels), opinions[0].shape
    fitting = min(count, _FITTING_ROWS, max(_FITTING_CELLS // n_classes, 200))
    noise_model = partial(_noise_model, n_classes=n_classes, groups=groups, lean=lean, focus=focus)
    weights, bias, transitions = _fit(
        _terms(opinions, slice(fitting)), labels[:fitting], earlier, noise_model
    )

    classes = np.empty((min(n_classes, _CANDIDATES), rows), np.intp)
    belief = np.empty(classes.shape, np.float32)
    for block in blocks(rows, _FITTING_CELLS // n_classes + 1):
        everything = softmax(np.tensordot(weights, _terms(opinions, block), 1) + bias[:, None], 0)
        standing = -everything
        standing[labels[block], np.arange(len(labels[block]))] = -np.inf
        classes[:, block] = standing.argsort(axis=0)[:_CANDIDATES]
        belief[:, block] = np.take_along_axis(everything, classes[:, block], 0)

    known = classes[:, :count]
    channel = transitions[known, labels]
    for _ in range(3):
        truth = _normalised(belief[:, :count] * channel)
        transitions, channel, rate = noise_model(truth, known, labels)
    truth = _normalised(belief[:, :count] * channel)
    return Posterior(classes, belief, truth, channel, transitions, rate)


def _terms(opinions: list[np.ndarray], rows: slice) -> np.ndarray:
    """(terms, classes, rows). Straight and logarithmic forms together can undo the floor that
    noise puts under every class."""
    raw = np.array([opinion[rows].T for opinion in opinions], np.float32)
    floor = np.float32(0.05 / raw.shape[1] ** 0.5)
    return np.concatenate([4 * raw, np.log(np.maximum(raw, 0) + floor)])


def _fit(
    terms: np.ndarray, labels: np.ndarray, earlier: Posterior | None, noise_model: Callable
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fisher scoring for the weights, in turn with EM steps for the class biases and T."""
    n_classes = terms.shape[1]
    classes = np.arange(n_classes)[:, None]
    start = np.full(len(terms), 2 / len(terms), np.float32)
    weights, bias = start.copy(), np.zeros(n_classes, np.float32)
    transitions = earlier.transitions if earlier else 0.7 * np.eye(n_classes) + 0.3 / n_classes
    channel = transitions[:, labels].astype(np.float32)
    if earlier:
        own = earlier.classes[:, : len(labels)], np.arange(len(labels))
        channel[own] = earlier.channel[:, : len(labels)]

    def belief_by(weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(weights, terms, 1) + bias[:, None], axis=0)

    def merit(belief: np.ndarray, weights: np.ndarray, bias: np.ndarray) -> float:
        penalty = _WEIGHT_PRIOR * np.square(weights - start).sum() + 3 * np.square(bias).sum()
        return np.log((belief * channel).sum(axis=0) + 1e-9).sum(dtype=float) - penalty / 2

    belief = belief_by(weights, bias)
    for _ in range(_ITERATIONS):
        truth = _normalised(belief * channel)
        if not earlier:
            transitions, channel, _rate = noise_model(truth, classes, labels)
            truth = _normalised(belief * channel)
        shift = np.log((truth.sum(axis=1) + 3) / (belief.sum(axis=1) + 3 + 3 * bias.clip(-0.9)))

        slopes = np.einsum("tcr,cr->tr", terms, truth - belief)
        gradient = slopes.sum(axis=1) - _WEIGHT_PRIOR * (weights - start)
        # A negative weight could read a row's label back out of a leave-one-out estimate.
        free = (weights > 0) | (gradient > 0)
        curvature = (slopes[free] @ slopes[free].T).astype(np.float64)
        curvature += np.diag(_WEIGHT_PRIOR + 0.01 * curvature.diagonal())
        step = np.zeros_like(weights)
        step[free] = np.linalg.solve(curvature, gradient[free])
        step /= max(1, 2 * np.abs(step).max())

        # Where the belief is nearly sure, the curvature is underrated and a full step overshoots.
        so_far = merit(belief, weights, bias)
        for share in _STEP_SHARES:
            moved = (weights + share * step).clip(0), bias + share * shift
            if merit(trial := belief_by(*moved), *moved) > so_far:
                belief, (weights, bias) = trial, moved
                break
    return weights, bias, transitions


def _noise_model(
    truth: np.ndarray,
    classes: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    groups: np.ndarray | None,
    lean: float,
    focus: float | None,
) -> tuple[np.ndarray, np.ndarray, float]:
    """T, each row's entries of T as estimated without that row or its group, and the noise rate."""
    cells = classes * n_classes + labels
    counts: np.ndarray = np.bincount(cells.ravel(), truth.ravel(), n_classes**2)
    counts = counts.reshape(n_classes, -1)
    rate = float((counts.sum() - counts.trace() + 0.5) / (counts.sum() + 5))
    prior = np.full_like(counts, rate / (n_classes - 1))
    np.fill_diagonal(prior, 1 - rate)
    own = counts.diagonal().copy()
    counts *= lean
    np.fill_diagonal(counts, own)
    counts += (_PRIOR_ROWS + n_classes / 4) * prior
    counted = truth if groups is None else truth * np.where(classes == labels, 1, lean)
    transitions, channel = transitions_from(counts, classes, cells, counted, groups)
    if focus is not None:
        left_out = np.where(classes == labels, 1, channel.clip(0) / transitions.take(cells))
        transitions = _evened(transitions, rate, focus)
        channel = (transitions.take(cells) * left_out**focus).astype(np.float32)
    return transitions, channel.clip(1e-12), rate


def _evened(transitions: np.ndarray, rate: float, focus: float) -> np.ndarray:
    """Every class loses that share of its labels, and every label gains about as much.

    A `focus` of 0 spreads the mistakes evenly. One above 1 draws them, step by step, to one label.
    """
    same = np.eye(len(transitions))
    leaks = transitions**focus * (1 - same)
    for _ in range(3):
        leaks /= leaks.sum(axis=1, keepdims=True)
        leaks /= leaks.sum(axis=0)
    return rate * leaks / leaks.sum(axis=1, keepdims=True) + (1 - rate) * same


def transitions_from(
    counts: np.ndarray,
    classes: np.ndarray,
    cells: np.ndarray,
    counted: np.ndarray,
    groups: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """T, and each row's entries of T as estimated without that row or its group.

    Each of a row's candidate `classes` added `counted` to its place in `counts`, named by `cells`.
    """
    totals = counts.sum(axis=1)
    in_cell = in_class = counted
    if groups is not None:
        offsets = groups[: cells.shape[1]] * counts.size
        in_cell, in_class = sums_by(offsets + cells, counted), sums_by(offsets + classes, counted)
    channel = (counts.take(cells) - in_cell) / (totals[classes] - in_class)
    return counts / totals[:, None], channel.astype(np.float32)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=0)

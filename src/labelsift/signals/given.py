"""The probabilities of a user's own model."""

import numpy as np

from labelsift.common.arrays import softmax

_SAMPLE = 2_000
_POWERS = 0.7 ** np.arange(-22, 9)
_SOFTENING = 0.3
_MOST_FLAT_DENIALS = 0.1


def and_softened(given: np.ndarray) -> dict[str, np.ndarray]:
    """The pool cannot tell a chance of 1 in 1,000 from one in a million, unless it is softened."""
    return {
        "given": given.astype(np.float32, copy=False),
        "softened": softmax(_SOFTENING * _logs(given)),
    }


def tempered(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """As soft or sharp as fits the labels best. The noise model would take a too sure model's
    doubts all for 0, and a timid one's differences for nothing."""
    if are_votes(probs):
        return probs.astype(np.float32)
    own = labels[:_SAMPLE]
    some = _logs(probs[: len(own)])

    def loss(power: float) -> float:
        chances = softmax(np.float32(power) * some)[np.arange(len(own)), own]
        return -np.log(chances + 0.05 / probs.shape[1]).mean()

    power = min(_POWERS, key=loss)
    if 0.6 < power < 2.5:
        return probs.astype(np.float32)
    # Sharpened all the way, a timid model's guesses would pass for proof.
    return softmax(np.float32(power / 2 if power > 1 else power) * _logs(probs))


def are_votes(probs: np.ndarray) -> bool:
    """Whether nearly every row gives one class everything, as predicted labels or a tree do."""
    return bool(np.mean(np.count_nonzero(probs[:_SAMPLE], axis=1) == 1) > 0.9)


def are_coarse(probs: np.ndarray, labels: np.ndarray) -> bool:
    """Whether the model often gives everything to a class other than the label, as a single tree
    or a few neighbours do. Its own mistakes then look just as sure as the labels'."""
    rows = np.flatnonzero(labels >= 0)[:: 1 + len(labels) // (10 * _SAMPLE)]
    disputed = probs[rows[probs[rows].argmax(axis=1) != labels[rows]]]
    return np.sum(np.count_nonzero(disputed, axis=1) == 1) > _MOST_FLAT_DENIALS * len(disputed)


def _logs(probs: np.ndarray) -> np.ndarray:
    return np.log(probs.astype(np.float32).clip(1e-38))

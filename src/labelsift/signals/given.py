"""The probabilities of a user's own model."""

import numpy as np

from labelsift.common.arrays import softmax

_SAMPLE = 2_000
_POWERS = 0.7 ** np.arange(9)


def tempered(probs: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """As soft as fits the labels best. A model that is too sure tells its doubts apart by
    probabilities so small that the noise model takes them all for 0."""
    if are_votes(probs):
        return probs.astype(np.float32)
    own = labels[:_SAMPLE]
    some = _logs(probs[: len(own)])

    def loss(power: float) -> float:
        chances = softmax(np.float32(power) * some)[np.arange(len(own)), own]
        return -np.log(chances + 0.05 / probs.shape[1]).mean()

    power = min(_POWERS, key=loss)
    return softmax(np.float32(power) * _logs(probs)) if power < 0.6 else probs.astype(np.float32)


def are_votes(probs: np.ndarray) -> bool:
    """Whether nearly every row gives one class everything, as predicted labels or a tree do."""
    return bool(np.mean(np.count_nonzero(probs[:_SAMPLE], axis=1) == 1) > 0.9)


def _logs(probs: np.ndarray) -> np.ndarray:
    return np.log(probs.astype(np.float32).clip(1e-38))

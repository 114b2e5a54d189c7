"""MeDe's own meta feature: how a small network's view of each label changes as it trains."""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.common.network import Network
from labelsift.common.parallel import blocks

EPOCHS = 8


class Trajectory(NamedTuple):
    """(labelled rows, epochs), each taken in the training pass just before the row's update."""

    mismatch: np.ndarray
    """MeDe-C: the largest probability less that of the label."""
    margin: np.ndarray
    """The label's logit less the largest other one."""


def train_and_record(
    dense: np.ndarray, labels: np.ndarray, n_classes: int, epochs: int = EPOCHS
) -> Trajectory:
    rng, count = np.random.default_rng(0), len(labels)
    inputs = dense[:count] - dense[:count].mean(axis=0)
    inputs /= inputs[:2_000].std() + 1e-9
    network = Network.fresh([inputs.shape[1], 64 if n_classes < 16 else 128, n_classes], rng)
    batches = blocks(count, int(np.clip(count / 24, 8, 512)))
    peak_rate = min(0.03, 0.15 / inputs.shape[1] ** 0.5)
    recorded = Trajectory(*np.empty((2, count, epochs), np.float32))
    logits = np.empty((count, n_classes), np.float32)
    given = np.arange(count), labels
    for epoch in range(epochs):
        order = rng.permutation(count)
        for rows in (order[batch] for batch in batches):
            layers = network.forward(inputs[rows])
            logits[rows] = layers[-1]
            errors = softmax(layers[-1])
            errors[np.arange(len(rows)), labels[rows]] -= 1
            network.step(layers, errors, peak_rate * (1 - epoch / epochs), decay=0.1)
        probs, own = softmax(logits), logits[given]
        recorded.mismatch[:, epoch] = probs.max(axis=1) - probs[given]
        logits[given] = -np.inf
        recorded.margin[:, epoch] = own - logits.max(axis=1)
    return recorded

"""MeDe's own meta feature: how a small network's view of each label changes as it trains."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import by_column, softmax
from labelsift.common.network import Network
from labelsift.common.parallel import blocks
from labelsift.signals.folds import make_folds

EPOCHS = 8
_FOLDS = 3


class Trajectory(NamedTuple):
    """(labelled rows, epochs), each taken in the training pass just before the row's update."""

    mismatch: np.ndarray
    """MeDe-C: the largest probability less that of the label."""
    margin: np.ndarray
    """The label's logit less the largest other one."""


def train_and_record(
    dense: np.ndarray,
    labels: np.ndarray,
    n_classes: int,
    epochs: int = EPOCHS,
    groups: np.ndarray | None = None,
) -> Trajectory:
    """With `groups`, a row is recorded by a network that trains on other groups only."""
    count = len(labels)
    inputs, widths = standardised(dense[:count]), [64 if n_classes < 16 else 128, n_classes]
    recorded = Trajectory(*np.empty((2, count, epochs), np.float32))

    def record(rows: np.ndarray | slice, epoch: int, logits: np.ndarray) -> None:
        given, logits = (np.arange(len(logits)), labels[rows]), by_column(logits)
        probs, own = softmax(logits), logits[given]
        recorded.mismatch[rows, epoch] = probs.max(axis=1) - probs[given]
        logits[given] = -np.inf
        recorded.margin[rows, epoch] = own - logits.max(axis=1)

    if groups is None:
        for epoch, (_, logits) in enumerate(training_epochs(inputs, labels, widths, epochs)):
            record(slice(None), epoch, logits)
        return recorded
    for train, test in make_folds(labels, count, _FOLDS, groups[:count]):
        training = training_epochs(inputs[train], labels[train], widths, epochs)
        for epoch, (network, _) in enumerate(training):
            record(test, epoch, network(inputs[test]))
    return recorded


def standardised(dense: np.ndarray) -> np.ndarray:
    inputs = dense - dense.mean(axis=0)
    inputs /= inputs[:2_000].std() + 1e-9
    return inputs


def training_epochs(
    inputs: np.ndarray, labels: np.ndarray, widths: list[int], epochs: int
) -> Iterator[tuple[Network, np.ndarray]]:
    """After each epoch, the network and the logits that each row had just before its update."""
    rng, count = np.random.default_rng(0), len(labels)
    network = Network.fresh([inputs.shape[1], *widths], rng)
    batches = blocks(count, int(np.clip(count / 24, 8, 512)))
    peak_rate = min(0.03, 0.15 / inputs.shape[1] ** 0.5)
    logits = np.empty((count, widths[-1]), np.float32)
    for epoch in range(epochs):
        order = rng.permutation(count)
        for rows in (order[batch] for batch in batches):
            layers = network.forward(inputs[rows])
            logits[rows] = layers[-1]
            errors = softmax(by_column(layers[-1]))
            errors[np.arange(len(rows)), labels[rows]] -= 1
            network.step(layers, errors, peak_rate * (1 - epoch / epochs), decay=0.1)
        yield network, logits

"""How well a model's opinions follow the labels, which belong to their first rows."""

import numpy as np

from labelsift.common.arrays import one_hot


def skill(probs: np.ndarray, labels: np.ndarray) -> float:
    """The share of the labels' variance that `probs` explain."""
    targets = one_hot(labels, probs.shape[1])
    errors = np.square(probs[: len(labels)] - targets).mean()
    return float(1 - errors / (targets.var(axis=0).mean() + 1e-12))


def accuracy(probs: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(probs[: len(labels)].argmax(axis=1) == labels))


def agreement(opinion: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each row's part in the covariance of opinions and labels."""
    guesses, targets = opinion[: len(labels)], one_hot(labels, opinion.shape[1])
    return np.einsum("ij,ij->i", guesses - guesses.mean(axis=0), targets - targets.mean(axis=0))


def z_of_sum(values: np.ndarray) -> float:
    return float(values.sum() / (np.sqrt(np.square(values).sum()) + 1e-9))

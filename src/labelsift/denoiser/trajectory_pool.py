"""Sum a recorded run up as one margin and one rival class for each row."""

from typing import NamedTuple

import numpy as np

from labelsift.denoiser.trajectories import Trajectories

_CANDIDATES = 8


class Pool(NamedTuple):
    """The run's opinion of each row, mostly from before it learnt the labels by heart."""

    weights: np.ndarray
    """For each epoch; they sum to 1."""
    margin: np.ndarray
    """In units of the typical margin."""
    rival: np.ndarray
    loyalty: np.ndarray
    """The share of the weight that had this rival."""


def pool_epochs(run: Trajectories, margins: np.ndarray, labels: np.ndarray) -> Pool:
    """An epoch counts as far as it has learnt the task, and yet disputes some labels."""
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    learnt = np.maximum((margins > 0).mean(axis=0) - chance, 0.01)
    weights = (np.maximum(-margins, 0).mean(axis=0) + 1e-4) * learnt**2
    weights[0] *= 0.3
    weights = (weights / weights.sum()).astype(np.float32)
    if run.rival is None:
        return Pool(weights, margins @ weights, labels, np.ones(len(labels)))
    votes = weights * (1 + np.maximum(-margins, 0))
    return Pool(weights, margins @ weights, *likeliest_rival(run.rival, votes))


def likeliest_rival(rival: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The class with the most of each row's (rows, epochs) `votes`, and its share of them."""
    votes = (votes + np.float32(1e-9)) * (rival >= 0)
    spent = votes.mean(axis=0, dtype=float).cumsum()
    epochs = np.searchsorted(spent, (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES * spent[-1])
    strongest = rival[np.arange(len(rival)), votes.argmax(axis=1)]
    candidates = np.stack([strongest, *rival[:, np.unique(epochs)].T])
    totals = np.stack([np.einsum("ij,ij->i", votes, rival == c[:, None]) for c in candidates])
    best = totals.argmax(axis=0), np.arange(len(rival))
    return candidates[best], totals[best] / (votes.sum(axis=1) + 1e-30)

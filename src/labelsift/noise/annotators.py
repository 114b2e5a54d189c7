"""Simulated annotators, whose mistakes depend on the row as people's and rules' mistakes do."""

import numpy as np

from labelsift.common.arrays import one_hot
from labelsift.noise.sampling import Noisy, Seed


def weak_annotator(
    impressions: np.ndarray, y: np.ndarray, rate: float, seed: Seed = 0, *, whim: float = 1.0
) -> Noisy:
    """Someone who sees the truth, but is swayed by `impressions` and by chance.

    `impressions` are (rows, classes) scores, say from a model that saw part of each row. With a
    `whim` of 0 they alone decide which rows go wrong, so the noise is wholly systematic.
    """
    rng, rows = np.random.default_rng(seed), np.arange(len(y))
    scores = impressions + whim * rng.gumbel(size=impressions.shape)
    own = scores[rows, y].copy()
    scores[rows, y] = -np.inf
    temptation = scores.max(axis=1) - own
    swayed = temptation > np.quantile(temptation, 1 - rate)
    return Noisy.against(y, np.where(swayed, scores.argmax(axis=1), y))


def rule_votes(cues: np.ndarray, y: np.ndarray, fallback: np.ndarray, seed: Seed = 0) -> Noisy:
    """The majority vote of labelling rules, and `fallback` where none fires.

    `cues` is a (rows, rules) mask, such as keywords. A rule votes for the class that it favours.
    """
    rng, targets = np.random.default_rng(seed), one_hot(y, y.max() + 1)
    favour = (cues.T @ targets) / np.sqrt(targets.sum(axis=0) + 1)
    votes = cues @ one_hot(favour.argmax(axis=1), targets.shape[1])
    winners = (votes + 0.5 * rng.random(votes.shape)).argmax(axis=1)
    return Noisy.against(y, np.where(cues.any(axis=1), winners, fallback))

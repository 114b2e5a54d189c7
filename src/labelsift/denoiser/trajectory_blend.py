"""Blend the learnt ranking of a run's rows with AUM's.

The learnt one is far better where noise is systematic or the model memorises, and a little worse
on some other runs. So networks choose its share for each run.
"""

import numpy as np

from labelsift.common.arrays import ranks, sigmoid
from labelsift.denoiser.trajectory_features import correlation
from labelsift.signals.meta import MetaFeatures

SHARES = (0, 0.25, 0.5, 0.75, 1, 1.3)
"""Of the learnt ranking. At 0 the order is AUM's."""


def blended(meta: MetaFeatures, scores: np.ndarray, share: float) -> np.ndarray:
    """The same scores, dealt out in the order of the blend, so that their level stays."""
    aum, places = _aum(meta), (np.arange(len(scores)) + 0.5) / len(scores)
    return np.interp(ranks(aum + share * (scores - aum)), places, np.sort(scores))


def disagreement(meta: MetaFeatures, scores: np.ndarray) -> np.ndarray:
    """One row, near standard scores: how far the rankings differ, and what that would cost AUM."""
    aum, p_wrong = _aum(meta), sigmoid(scores.astype(float)) + 1e-9
    lead = average_precision(p_wrong, scores) - average_precision(p_wrong, aum)
    unlike = 1.001 - correlation(scores, aum)
    return np.array([[np.log(unlike) + 3, 10 * max(lead, 0) ** 0.5 - 1.5]], np.float32)


def average_precision(wrong: np.ndarray, scores: np.ndarray) -> float:
    """About its expectation, where `wrong` holds probabilities."""
    hits = wrong[np.argsort(-scores, kind="stable")]
    precision = (hits.cumsum() - hits + 1) / np.arange(1, len(hits) + 1)
    return float(precision @ hits / hits.sum())


def _aum(meta: MetaFeatures) -> np.ndarray:
    """On the scale of the scores."""
    return -2 * meta.rows["area"].astype(float) - 0.3 * meta.rows["area rank"]

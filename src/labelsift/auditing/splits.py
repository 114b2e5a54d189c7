"""The noise in each split, such as "train" and "test".

`p_wrong` assumes one rate for all rows, so its mean would pull a clean test set towards a noisy
training set. Each split therefore gets its own shift of the log-odds, as in Saerens, Latinne and
Decaestecker (2002), but averaged over a prior, so that a small split stays near the whole.
"""

from dataclasses import dataclass

import numpy as np

from labelsift.auditing.assessment import VERDICTS, Assessment, factorized
from labelsift.common.arrays import logit, sigmoid, softmax
from labelsift.common.intervals import Z

_SHIFTS = np.linspace(-6, 6, 241)
_SHIFT_PRIOR = -2 * np.log1p(_SHIFTS**2 / 1.5)  # most splits are alike, and a few differ a lot
_HARDER_Z, _HARDER_SHARE = 3, 0.03
_EDGES = np.linspace(-10, 10, 81)


@dataclass(frozen=True)
class SplitNoise:
    rows: int
    counts: dict[str, int]
    """The rows of each verdict."""
    noise_rate: float | None
    """None where no label was judged."""
    noise_rate_interval: tuple[float, float]
    """Of 90%."""

    @property
    def in_words(self) -> str:
        low, high = self.noise_rate_interval
        if self.noise_rate is None or high - low > 0.9:
            return "unknown"
        return f"{self.noise_rate:.1%} ({low:.1%} to {high:.1%})"


def noise_by_split(audit: Assessment) -> dict[str, SplitNoise]:
    """In order of first appearance. Rows without a split are in none."""
    if audit.splits is None:
        return {}
    places, names = factorized(audit.splits)
    counts = [np.bincount(places[audit.verdict == v], minlength=len(names)) for v in VERDICTS]
    labelled = audit.labels.codes >= 0
    harder = _are_harder(audit.doubt[labelled], places[labelled], len(names))
    figures = _rates(audit, audit.p_wrong[labelled], places[labelled], harder)
    judged = np.bincount(places, labelled & (audit.doubt != 0), len(names)) > 0
    known = judged if judged.any() else np.bincount(places, labelled, len(names)) > 0
    return {
        str(name): SplitNoise(
            sum(tally),
            dict(zip(VERDICTS, tally, strict=True)),
            *((rate, (low, high)) if is_known else (None, (0.0, 1.0))),
        )
        for name, tally, (rate, low, high), is_known in zip(
            names, np.transpose(counts).tolist(), figures.tolist(), known, strict=True
        )
        if name is not None
    }


def _are_harder(doubt: np.ndarray, places: np.ndarray, count: int) -> np.ndarray:
    """A mask of the splits on whose rows the models are clearly less sure, for or against the
    label. Their mistakes there pass for noise."""
    sureness, sizes = np.abs(np.nan_to_num(doubt)), np.bincount(places, minlength=count).clip(1)
    lag = sureness.mean() - np.bincount(places, sureness, count) / sizes
    chance = sureness.std() * np.sqrt((1 / sizes - 1 / len(places)).clip(0))
    return lag > np.maximum(_HARDER_Z * chance, _HARDER_SHARE * sureness.mean())


def _rates(
    audit: Assessment, p_wrong: np.ndarray, places: np.ndarray, harder: np.ndarray
) -> np.ndarray:
    """(splits, 3): the rate and the ends of its interval."""
    count = len(harder)
    sizes = np.bincount(places, minlength=count).clip(1)
    found = np.bincount(places[p_wrong == 1], minlength=count)
    undecided = np.bincount(places[(p_wrong > 0) & (p_wrong < 1)], minlength=count)
    left, variance = _wrong_labels_left(p_wrong, places, count)
    # So that the splits add up to the whole.
    left *= max(audit.noise_rate * len(p_wrong) - found.sum(), 0) / max(left.sum(), 1e-12)
    left = np.minimum(left, undecided)

    # What the audit cannot tell about the whole, it cannot tell about any part.
    reach = np.abs(np.subtract(audit.noise_rate_interval, audit.noise_rate)) * len(p_wrong)
    shared = np.sqrt(left / max(left.sum(), 1e-12) * undecided / max(undecided.sum(), 1))
    own = Z * np.sqrt(variance * (1 - sizes / len(p_wrong)).clip(0))
    margins = np.hypot(shared[:, None] * reach, own[:, None]) * [-1, 1]
    if audit.noise_rate_interval == (0, 1):
        margins[:] = -np.inf, np.inf
    margins[harder, 0] = -np.inf
    ends = (left[:, None] + margins).clip(0, undecided[:, None])
    return (found[:, None] + np.column_stack([left, ends])) / sizes[:, None]


def _wrong_labels_left(
    p_wrong: np.ndarray, places: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each split, the mean and variance of their number among the undecided rows."""
    # Rows of nearly equal scores are taken together. Decided ones have the two outer bins.
    width = len(_EDGES) + 3
    bins = np.searchsorted(_EDGES, logit(p_wrong)) + 1 - (p_wrong == 0) + (p_wrong == 1)
    tally = np.bincount(places.astype(np.int64) * width + bins, minlength=count * width)
    rows = tally.reshape(count, width).astype(float)
    score = (np.bincount(bins, p_wrong, width) / rows.sum(axis=0).clip(1))[:, None]

    rate = np.clip(p_wrong.mean(), 1e-6, 1 - 1e-6)
    shifted = sigmoid(logit(rate, 0) + _SHIFTS)
    if_wrong, if_right = score * shifted / rate, (1 - score) * (1 - shifted) / (1 - rate)
    weights = softmax(rows @ np.log(if_wrong + if_right) + _SHIFT_PRIOR)
    chance = (if_wrong / (if_wrong + if_right))[1:-1]
    means, variances = rows[:, 1:-1] @ chance, rows[:, 1:-1] @ (chance * (1 - chance))
    mean = (weights * means).sum(axis=1)
    return mean, (weights * (variances + (means - mean[:, None]) ** 2)).sum(axis=1)

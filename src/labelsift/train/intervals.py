"""Intervals for accuracies, and for the difference between two models on the same rows."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from labelsift.common.intervals import CONFIDENCE, wilson_interval

_POWER = 0.8


@dataclass(frozen=True)
class Estimate:
    """A value and its 90% interval."""

    value: float
    low: float
    high: float

    def percent(self) -> str:
        return f"{self.value:.1%} ({100 * self.low:.1f} to {100 * self.high:.1f})"

    def points(self) -> str:
        return f"{100 * self.value:+.1f} ({100 * self.low:+.1f} to {100 * self.high:+.1f})"


def accuracy(right: np.ndarray, keys: np.ndarray | None = None) -> Estimate:
    """The share of True, with Wilson's interval. Rows with equal `keys` may go together."""
    rows, share = len(right) / _design_effect(right, keys), float(right.mean())
    return Estimate(share, *map(float, wilson_interval(share, rows)))


def difference(
    right: np.ndarray, other: np.ndarray, comparisons: int = 1, keys: np.ndarray | None = None
) -> Estimate:
    """The first accuracy minus the second, with Agresti and Min's interval for paired rows.

    The intervals of that many `comparisons` hold together (Bonferroni), so that picking the
    largest difference does not make it look surer than it is.
    """
    effect = _design_effect(right.astype(int) - other, keys)
    wins, losses = int((right & ~other).sum()) / effect, int((other & ~right).sum()) / effect
    rows = len(right) / effect + 2
    centre = (wins - losses) / rows
    reach = _z(comparisons) * math.sqrt(wins + losses + 1 - (wins - losses) * centre) / rows
    value = int(right.sum() - other.sum()) / len(right)
    return Estimate(value, max(centre - reach, -1.0), min(centre + reach, 1.0))


def rows_to_separate(
    right: np.ndarray, other: np.ndarray, comparisons: int = 1, keys: np.ndarray | None = None
) -> int | None:
    """The rows at which the interval of `difference` would exclude 0 four times in five, if the
    difference seen here is the true one. None where the two are level."""
    gap = float(right.mean() - other.mean())
    if gap == 0:
        return None
    variance = float((right != other).mean()) - gap**2
    z = _z(comparisons) + NormalDist().inv_cdf(_POWER)
    # The second term is the interval's own half-count in each cell.
    rows = z**2 * variance / gap**2 + 1 / abs(gap)
    return math.ceil(rows * _design_effect(right.astype(int) - other, keys))


def _design_effect(values: np.ndarray, keys: np.ndarray | None) -> float:
    """How many rows tell as much of the mean as one independent row would (Kish 1965)."""
    if keys is None:
        return 1.0
    _, cluster, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    if len(sizes) == len(keys):
        return 1.0
    deviations = values - values.mean()
    if len(sizes) == 1 or not deviations.any():  # nothing shows that the rows differ at all
        return float(np.square(sizes).sum() / len(keys))
    effect = np.square(np.bincount(cluster, deviations)).sum() / np.square(deviations).sum()
    # Few clusters give a loose variance. This is about Student's t over z, with Bessel's factor.
    return float(max(effect, 1) * (1 + 3 / (len(sizes) - 1)))


def _z(comparisons: int) -> float:
    return NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / (2 * comparisons))

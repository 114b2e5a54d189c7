"""Intervals for accuracies, and for the difference between two models on the same rows."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

CONFIDENCE = 0.9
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


def accuracy(right: np.ndarray) -> Estimate:
    """The share of True, with Wilson's interval."""
    rows, share, z = len(right), float(right.mean()), _z(1)
    centre = (share * rows + z**2 / 2) / (rows + z**2)
    reach = z * math.sqrt(rows * share * (1 - share) + z**2 / 4) / (rows + z**2)
    return Estimate(share, max(centre - reach, 0.0), min(centre + reach, 1.0))


def difference(right: np.ndarray, other: np.ndarray, comparisons: int = 1) -> Estimate:
    """The first accuracy minus the second, with Agresti and Min's interval for paired rows.

    The intervals of that many `comparisons` hold together (Bonferroni), so that picking the
    largest difference does not make it look surer than it is.
    """
    wins, losses = int((right & ~other).sum()), int((other & ~right).sum())
    rows = len(right) + 2
    centre = (wins - losses) / rows
    reach = _z(comparisons) * math.sqrt(wins + losses + 1 - (wins - losses) * centre) / rows
    value = (wins - losses) / len(right)
    return Estimate(value, max(centre - reach, -1.0), min(centre + reach, 1.0))


def rows_to_separate(right: np.ndarray, other: np.ndarray, comparisons: int = 1) -> int | None:
    """The rows at which the interval of `difference` would exclude 0 four times in five, if the
    difference seen here is the true one. None where the two are level."""
    gap = float(right.mean() - other.mean())
    if gap == 0:
        return None
    variance = float((right != other).mean()) - gap**2
    z = _z(comparisons) + NormalDist().inv_cdf(_POWER)
    # The second term is the interval's own half-count in each cell.
    return math.ceil(z**2 * variance / gap**2 + 1 / abs(gap))


def _z(comparisons: int) -> float:
    return NormalDist().inv_cdf(1 - (1 - CONFIDENCE) / (2 * comparisons))

"""Which rows to review next, and when to stop."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from labelsift.auditing.assessment import Assessment
from labelsift.review.learning import Estimate

_GOLDEN = (5**0.5 - 1) / 2
HORIZON = 50
_UNSETTLED = 0.02
_WORTHWHILE = 0.1  # finds a row
_OPENING = 3  # the very worst rows come first
_EARLY_TURNS = 50
_EARLY_SHARE, _LATER_SHARE = 0.9, 0.02
_WIDE_INTERVAL = 0.08  # where the audit is surer of the rate, it gets fewer spot checks


@dataclass(frozen=True)
class Outlook:
    """How far a review has come, and what more of it would bring. Intervals are of 90%."""

    reviewed: int
    """Labelled rows with a decision."""
    found: int
    """Those of them that were relabelled or dropped."""
    left: float
    """The wrong labels to expect among the other rows."""
    left_interval: tuple[float, float]
    next_rows: int
    """50, unless fewer are left."""
    next_finds: float
    """The wrong labels to expect among those next rows."""
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    likeliest: float = 0.0
    """The highest `p_wrong` among the next rows."""
    still_to_check: int = 0
    """The decisions that are lacking before the audit's own figures can be trusted."""

    @property
    def advice(self) -> str:
        return self.plain_advice or self._advice_on_stopping

    @property
    def plain_advice(self) -> str:
        """By the next rows alone. It is empty where they hold few finds."""
        if not self.next_rows:
            return "No rows are left to review here."
        if self.next_finds >= _WORTHWHILE * self.next_rows:
            return "It is worth going on."
        return "It is worth going on for a few rows more." if self.likeliest > 0.5 else ""

    @property
    def _advice_on_stopping(self) -> str:
        unsettled = self.noise_rate_interval[1] > self.noise_rate + _UNSETTLED
        if unsettled and self.left_interval[1] > max(4 * self.left, 10):
            return (
                f"Few are expected, but {self.left_interval[1]:,.0f} may be left. More will tell."
            )
        if self.still_to_check:
            return (
                "Few are expected, but a consistent mistake shows only in review. "
                f"Rows still to check: {self.still_to_check}."
            )
        if self.left_interval[1] < max(3, self.found / 10):
            return "A good place to stop: few wrong labels are left."
        return "A good place to stop: what is left is spread thinly."


class Queue:
    """The likeliest wrong labels first, with spot checks between them.

    The worst rows say little about the rest: they are wrong whether the noise is 5% or 30%.
    Spot checks are a sample of all open rows, spread evenly over their ranks and weighted by the
    standard deviation of each answer (Neyman's allocation), which settles the rate soonest.
    """

    def __init__(self, assessment: Assessment, seed: int = 0) -> None:
        self._phase = np.random.default_rng(seed).random()
        self._doubt = np.nan_to_num(assessment.doubt)
        self._by_rank = np.lexsort((self._doubt, assessment.p_wrong))
        low, high = assessment.noise_rate_interval
        small = len(self._doubt) / (10 * _EARLY_TURNS)  # at most a tenth of the rows
        self._early_share = _EARLY_SHARE * min((high - low) / _WIDE_INTERVAL, small, 1)

    def next_rows(
        self,
        estimate: Estimate,
        count: int,
        among: np.ndarray | None = None,
        spot_checks: bool = True,
    ) -> dict[int, bool]:
        """Up to `count` open rows of the mask `among`, each with whether it is a spot check."""
        allowed = estimate.open_rows if among is None else estimate.open_rows & among
        worst = iter(worst_rows(estimate.p_wrong, self._doubt, allowed, count).tolist())
        pool = self._by_rank[allowed[self._by_rank]]
        p_wrong = estimate.p_wrong[pool]
        weights = np.cumsum(np.sqrt(p_wrong * (1 - p_wrong)))
        chosen: dict[int, bool] = {}
        first = estimate.decided
        for turn in range(first, first + min(count, len(pool))):
            if spot_checks and (check := self._checks_by(turn + 1)) > self._checks_by(turn):
                position = (self._phase + check * _GOLDEN) % 1
                row = int(pool[np.searchsorted(weights, weights[-1] * position)])
                if row not in chosen:
                    chosen[row] = True
                    continue
            chosen[next(row for row in worst if row not in chosen)] = False
        return chosen

    def outlook(self, estimate: Estimate, coming: Iterable[int] | None = None) -> Outlook:
        """`coming` saves finding the next rows again; it must reach as far as HORIZON."""
        coming = self.next_rows(estimate, HORIZON) if coming is None else coming
        rows = list(coming)[:HORIZON]
        return Outlook(
            reviewed=estimate.decided,
            found=estimate.found,
            left=estimate.left,
            left_interval=estimate.left_interval,
            next_rows=len(rows),
            next_finds=float(estimate.p_wrong[rows].sum()),
            noise_rate=estimate.noise_rate,
            noise_rate_interval=estimate.noise_rate_interval,
            likeliest=float(estimate.p_wrong[rows].max(initial=0)),
            still_to_check=max(min(_EARLY_TURNS, estimate.labelled // 10) - estimate.decided, 0),
        )

    def _checks_by(self, turn: int) -> int:
        """How many of the first `turn` rows are spot checks."""
        early = max(min(turn, _EARLY_TURNS) - _OPENING, 0)
        return int(early * self._early_share + max(turn - _EARLY_TURNS, 0) * _LATER_SHARE)


def worst_rows(p_wrong: np.ndarray, doubt: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """The rows of the mask `among` with the highest `p_wrong`; `doubt` breaks ties."""
    rows = np.flatnonzero(among)
    if len(rows) > count:
        rows = rows[p_wrong[rows] >= np.partition(p_wrong[rows], -count)[-count]]
    return rows[np.lexsort((-doubt[rows], -p_wrong[rows]))[:count]]

"""What the engine makes of every label, before it is put into words."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from labelsift.auditing.assessment import Signal
from labelsift.auditing.verdicts import PROOF, assign_verdicts
from labelsift.common.arrays import logit, sigmoid
from labelsift.common.intervals import Z

SHOWN_NEIGHBOURS = 5
VOTERS = 10
_SHORT_OF_PROOF = PROOF - 0.09  # and a tenth of the row's own, which keeps the order


class Beliefs(NamedTuple):
    """(rows, up to 8): the label and the likeliest classes, with chances by the inputs alone."""

    classes: np.ndarray
    chances: np.ndarray


@dataclass(frozen=True)
class Judgement:
    """Arrays have an entry for each input row; see `Assessment` for the meaning of most."""

    p_wrong: np.ndarray
    alternative: np.ndarray
    doubt: np.ndarray
    neighbours: np.ndarray
    sketch: np.ndarray
    votes: np.ndarray
    """How many of the nearest `voters` rows are labelled with the alternative."""
    conflict: np.ndarray
    """A mask of the rows whose inputs also occur with another label."""
    blank: np.ndarray
    """A mask of the rows with nothing to judge by."""
    unread: np.ndarray
    """A mask of the rows with an image that is missing or cannot be read."""
    voters: int
    collapsed: bool
    """Whether equal rows count as copies, rather than as separate cases that look alike."""
    margins: np.ndarray
    """For each true class, the share of it with its own label, less the largest with another."""
    noise_rate_interval: tuple[float, float]
    signal: Signal
    beliefs: Beliefs | None = None
    """None where they were let go to save memory."""
    memorised: bool = False
    """Whether the user's probabilities seem to have been fitted to these labels."""
    overruled: tuple[float, float] | None = None
    """The audit's own interval, where the user's rate lies outside it."""

    @property
    def noise_rate(self) -> float:
        return float(np.nanmean(self.p_wrong))

    @property
    def verdict(self) -> np.ndarray:
        return assign_verdicts(self.p_wrong, self.doubt, self.signal)

    def with_users_rate(self, noise_rate: float | None) -> Self:
        """A rate above what the data allow for may be a rough guess, and so proves no label."""
        if noise_rate is None:
            return self
        low, high = self.noise_rate_interval
        found = self.given_rate(noise_rate, proves=noise_rate <= high)
        return found if low <= noise_rate <= high else replace(found, overruled=(low, high))

    def given_rate(self, noise_rate: float, proves: bool = True) -> Self:
        """With all log-odds moved alike until they imply that rate. Unless it `proves`, none that
        was short of proof reaches it."""
        judged = ~np.isnan(self.p_wrong) & ~self.blank
        own = self.p_wrong[judged]
        highest = np.where(proves | (own >= PROOF), np.inf, logit(_SHORT_OF_PROOF + own / 10))
        shifted = sigmoid(shifted_to(logit(own, 1e-15), noise_rate, highest))
        rate = float(shifted.mean())
        p_wrong = np.where(np.isnan(self.p_wrong), np.nan, rate)
        p_wrong[judged] = shifted
        error = Z * (rate * (1 - rate) / len(shifted)) ** 0.5
        interval = max(rate - error, 0.0), min(rate + error, 1.0)
        return replace(self, p_wrong=p_wrong, noise_rate_interval=interval)


def shifted_to(
    log_odds: np.ndarray, rate: float, highest: np.ndarray | float = np.inf
) -> np.ndarray:
    """All moved alike, as far as `highest`, until their probabilities have that mean."""
    low, high = -30.0, 30.0
    for _ in range(40):
        middle = (low + high) / 2
        short = sigmoid(np.minimum(log_odds + middle, highest)).mean() < rate
        low, high = (middle, high) if short else (low, middle)
    return np.minimum(log_odds + low, highest)

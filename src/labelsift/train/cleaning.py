"""The ways of turning given labels and an audit of them into a training set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsift.auditing import Judgement
from labelsift.common.arrays import place_in_class

AS_IS, REWEIGHT, DROP, RELABEL, STUDENT = "as is", "reweight", "drop", "relabel", "student"
KEPT_PER_CLASS = 5
"""No class is left with fewer of its own rows, so five folds inside an estimator still work."""
_RARE = 0.7  # of the rows that a class would have if all were equal
_LEAST_WEIGHT = 0.1
_PROVEN_SHARE = 0.01


@dataclass(frozen=True)
class Lesson:
    """What to train on: for each row a class code, and a weight that is 0 if it is left out."""

    codes: np.ndarray
    weights: np.ndarray

    @classmethod
    def plain(cls, codes: np.ndarray) -> Self:
        return cls(codes, np.ones(len(codes)))

    def distance(self, other: Self) -> np.ndarray:
        """How differently the two treat each row, from 0 to 1."""
        relabelled = np.maximum(self.weights, other.weights)
        return np.where(self.codes == other.codes, np.abs(self.weights - other.weights), relabelled)


class Cleaner:
    """Makes lessons from one audit. Whatever the lesson, it spares the same rows."""

    def __init__(self, codes: np.ndarray, judgement: Judgement, reviewed: np.ndarray) -> None:
        self.codes, self.judgement = codes, judgement
        verdict = judgement.verdict
        self._flagged = verdict != "ok"
        sizes = np.bincount(codes)
        self.rare_classes = sizes < _RARE * sizes.mean()
        self.noise_is_proven = bool(np.mean(verdict == "wrong") >= _PROVEN_SHARE)
        # Models doubt a rare class's true rows too, so it takes more to touch one. But where there
        # is noise, a little of a large class is much of a rare one.
        beyond_doubt = judgement.p_wrong >= 0.5 if self.noise_is_proven else verdict == "wrong"
        self._spared = reviewed | (self.rare_classes[codes] & ~beyond_doubt)
        self._spared |= place_in_class(codes, judgement.p_wrong) < KEPT_PER_CLASS
        self._spared |= judgement.signal == "none"

    def lesson(self, name: str) -> Lesson:
        if name == AS_IS:
            return Lesson.plain(self.codes)
        if name == RELABEL:
            return self.taught(np.where(self._flagged, self.judgement.alternative, self.codes))
        if name == DROP:
            return Lesson(self.codes, 1.0 * (self._spared | ~self._flagged))
        # A flexible model fits a row of half the weight all the same, so weights fall steeply.
        trust = (1 - self.judgement.p_wrong) ** 2
        trust[trust < _LEAST_WEIGHT] = 0
        return Lesson(self.codes, np.where(self._spared, 1.0, trust))

    def taught(self, predicted: np.ndarray) -> Lesson:
        """With a teacher's labels in place of the given ones."""
        return Lesson.plain(np.where(self._spared, self.codes, predicted))

    def suspect_classes(self) -> np.ndarray:
        """Those in which the audit flags nearly every row."""
        flagged = np.bincount(self.codes, self._flagged)
        return np.flatnonzero(flagged > 0.9 * np.bincount(self.codes))

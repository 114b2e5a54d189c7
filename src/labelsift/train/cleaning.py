"""The ways of turning given labels and an audit of them into a training set."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from labelsift.auditing import Judgement
from labelsift.common.arrays import logit, place_in_class, sigmoid

AS_IS, REWEIGHT, DROP, RELABEL, STUDENT = "as is", "reweight", "drop", "relabel", "student"
CLEANINGS = (REWEIGHT, DROP, RELABEL, STUDENT)
"""From the mildest to the boldest."""
KEPT_PER_CLASS = 5
"""No class is left with fewer of its own rows, so five folds inside an estimator still work."""
LIKELY_NOISE = 0.04
HEAVY_NOISE = 0.15
"""Above the rates that an audit gives to clean sets whose classes overlap."""
_RARE, _SCARCE = 0.7, 0.25  # of the rows that a class would have if all were equal
_LEAST_WEIGHT = 0.03
_PROVEN_SHARE = 0.01
_FEARED_SHARE, _MOST_FEARED = 0.75, 0.2  # of the top of the rate's interval, and of the rows
_CLEAR_DOUBT, _DRAINED_SHARE, _LEAST_DRAINED = 1.0, 0.12, 8


@dataclass(frozen=True)
class Lesson:
    """What to train on. Both arrays are (copies, rows): a row may be taught as several classes.

    A weight of 0 leaves that copy out.
    """

    codes: np.ndarray
    weights: np.ndarray

    @classmethod
    def plain(cls, codes: np.ndarray, kept: np.ndarray | bool = True) -> Self:
        return cls(codes[None], kept * np.ones((1, len(codes))))

    def weight_on(self, codes: np.ndarray) -> np.ndarray:
        """What each row has on that class of its own."""
        return (self.weights * (self.codes == codes)).sum(axis=0)

    def heaviest(self) -> np.ndarray:
        """Each row's class of most weight, or -1 where it is left out."""
        codes = np.take_along_axis(self.codes, self.weights.argmax(axis=0)[None], 0)[0]
        return np.where(self.weights.any(axis=0), codes, -1)


class Cleaner:
    """Makes lessons from one audit, and spares rare classes no more than a `proven` one did.

    `class_weights` tells that the model will weigh its classes.
    """

    def __init__(
        self,
        codes: np.ndarray,
        judgement: Judgement,
        reviewed: np.ndarray,
        proven: Cleaner | None = None,
        class_weights: bool = False,
    ) -> None:
        self.codes, self.judgement, self._class_weights = codes, judgement, class_weights
        verdict = judgement.verdict
        self._flagged = verdict != "ok"
        sizes = np.bincount(codes)
        self.rare_classes = sizes < _RARE * sizes.mean()
        audits = [judgement, *([proven.judgement] if proven else [])]
        self.noise_is_proven = any(np.mean(a.verdict == "wrong") >= _PROVEN_SHARE for a in audits)
        # Models doubt a rare class's true rows too, so it takes more to touch one. But where there
        # is noise, a little of a large class is much of a rare one.
        beyond_doubt = judgement.p_wrong >= 0.5 if self.noise_is_proven else verdict == "wrong"
        self._fixed = reviewed | (place_in_class(codes, judgement.p_wrong) < KEPT_PER_CLASS)
        self._fixed |= judgement.signal == "none"
        noisy = judgement.signal == "strong" and judgement.noise_rate >= LIKELY_NOISE
        touchable = judgement.p_wrong >= 0.5 if noisy else beyond_doubt
        self._spared = self._fixed | (self.rare_classes[codes] & ~touchable)
        self._full_weight = self._fixed
        # Under a weak signal, a high rate may be overlap, and that falls on scarce classes most.
        if not self.noise_is_proven and (
            judgement.signal != "strong" or all(a.noise_rate < HEAVY_NOISE for a in audits)
        ):
            # Sparing a larger class would move the border, as only its rivals would be cleaned.
            scarce = sizes < _SCARCE * sizes.mean()
            self._full_weight = self._fixed | (scarce[codes] & ~beyond_doubt)

    def lesson(self, name: str) -> Lesson:
        if name == AS_IS:
            return Lesson.plain(self.codes)
        if name == RELABEL:
            return self.taught(np.where(self._flagged, self.judgement.alternative, self.codes))
        if name == DROP:
            return Lesson.plain(self.codes, self._spared | ~self._flagged)
        return self._reweighted()

    def likely_truth(self, places: np.ndarray) -> Lesson:
        """These rows' labels and their likeliest other classes, each by its chance."""
        p_wrong = np.where(self._fixed, 0, self.judgement.p_wrong)[places]
        classes = np.array([self.codes, self.judgement.alternative])[:, places]
        return Lesson(classes, np.array([1 - p_wrong, p_wrong]))

    def taught(self, predicted: np.ndarray) -> Lesson:
        """With a teacher's labels in place of the given ones."""
        return Lesson.plain(np.where(self._spared, self.codes, predicted))

    @property
    def drains_a_class(self) -> bool:
        """Whether much of some class clearly went to other labels, as missed positives do. Among
        all the rows, those may be few."""
        judgement, sizes = self.judgement, np.bincount(self.codes)
        strays = self._flagged & (judgement.doubt > _CLEAR_DOUBT)
        lost = np.bincount(judgement.alternative[strays], minlength=len(sizes))[: len(sizes)]
        drained = lost >= np.maximum(_DRAINED_SHARE * (sizes + lost), _LEAST_DRAINED)
        return judgement.signal == "strong" and bool(drained.any())

    def suspect_classes(self) -> np.ndarray:
        """Those in which the audit finds nearly every row more likely wrong than right."""
        flagged = np.bincount(self.codes, self._flagged & (self.judgement.p_wrong > 0.5))
        return np.flatnonzero(flagged > 0.9 * np.bincount(self.codes))

    def _reweighted(self) -> Lesson:
        """Each row as its own class and as its likeliest other one, by the chance of each."""
        classes = np.array([self.codes, self.judgement.alternative])
        weights = self._expected_weights() if self._class_weights else self._steep_weights()
        return Lesson(classes, np.where(weights < _LEAST_WEIGHT, 0, weights))

    def _expected_weights(self) -> np.ndarray:
        """These keep the rows where classes overlap, which class weights are meant to win."""
        p_wrong = np.where(self._full_weight, 0, self.judgement.p_wrong)
        share = self._belief_in(self.judgement.alternative) / (
            1 - self._belief_in(self.codes) + 1e-6
        )
        return np.array([1 - p_wrong, p_wrong * share.clip(0, 1)])

    def _steep_weights(self) -> np.ndarray:
        # A label that the models dispute teaches little even if it is right, and may be noise
        # that the audit took for overlap.
        odds = 0.75 * logit(self._feared().p_wrong, 1e-9) + 0.25 * self.judgement.doubt
        p_wrong = np.where(self._full_weight, 0, sigmoid(odds))
        # A flexible model fits a row of half the weight all the same, so weights fall steeply.
        weights = np.square([1 - p_wrong, p_wrong])
        weights[1] *= self._belief_in(self.judgement.alternative)
        return weights

    def _feared(self) -> Judgement:
        """At a rate near the top of the interval. People's mistakes follow the inputs, so an audit
        finds too few, and under a strong signal too much cleaning costs less than too little."""
        judgement = self.judgement
        if judgement.signal != "strong":
            return judgement
        rate = min(_FEARED_SHARE * judgement.noise_rate_interval[1], _MOST_FEARED)
        return judgement.given_rate(rate) if rate > judgement.noise_rate else judgement

    def _belief_in(self, codes: np.ndarray) -> np.ndarray:
        """By the inputs alone. A wrong label does not make the rival right."""
        assert self.judgement.beliefs is not None  # `judge` always gives them
        classes, chances = self.judgement.beliefs
        return (chances * (classes == codes[:, None])).sum(axis=1)

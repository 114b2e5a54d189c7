"""What a reviewer's decisions say about the rows that nobody has looked at."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from labelsift import auditing
from labelsift.auditing.assessment import Assessment
from labelsift.review.decisions import Decision, checked

if TYPE_CHECKING:
    from labelsift.review.calibration import Calibration

_MISFIT = 1.6  # the model is only roughly right: without this the intervals are too narrow
_HALF_LIFE = 8  # decisions
_REASONS = {
    "keep": "Kept in review.",
    "relabel": "Relabelled in review.",
    "drop": "Dropped in review.",
}


@dataclass(frozen=True)
class Estimate:
    """The state of knowledge after some decisions."""

    p_wrong: np.ndarray
    """0 or 1 for decided rows; NaN where there is no label."""
    open_rows: np.ndarray
    """A mask of the labelled rows without a decision."""
    labelled: int
    found: int
    """Labels that were relabelled or dropped."""
    left: float
    """How many wrong labels the open rows should hold."""
    left_interval: tuple[float, float]

    @property
    def decided(self) -> int:
        return self.labelled - int(self.open_rows.sum())

    @property
    def noise_rate(self) -> float:
        return (self.found + self.left) / self.labelled

    @property
    def noise_rate_interval(self) -> tuple[float, float]:
        low, high = self.left_interval
        return (self.found + low) / self.labelled, (self.found + high) / self.labelled


def updated(assessment: Assessment, decisions: Mapping[int, Decision]) -> Assessment:
    """The audit in the light of all the decisions so far. Give it the audit as first made.

    The labels stay as given: a relabelled or dropped row is `wrong`, and a kept one `ok`.
    """
    if not decisions:
        return assessment
    decisions = checked(assessment, decisions)
    return revised(assessment, decisions, Learner(assessment).estimate(decisions))


class Learner:
    """For many updates of one audit."""

    def __init__(self, assessment: Assessment) -> None:
        self.assessment = assessment
        self._code_of = {name: code for code, name in enumerate(assessment.labels.classes)}

    @cached_property
    def calibration(self) -> Calibration:
        from labelsift.review.calibration import Calibration

        return Calibration(self.assessment)

    def estimate(self, decisions: Mapping[int, Decision]) -> Estimate:
        audit, codes = self.assessment, self.assessment.labels.codes
        labelled = codes >= 0
        count = int(labelled.sum())
        rows = np.fromiter(decisions, np.intp, len(decisions))
        truth = np.array([self._truth(*item) for item in decisions.items()], np.intp)
        teaches = np.array([decision.teaches for decision in decisions.values()], bool)
        rows, truth, teaches = (values[labelled[rows]] for values in (rows, truth, teaches))
        open_rows = labelled.copy()
        open_rows[rows] = False
        if not len(rows):
            low, high = audit.noise_rate_interval
            left = audit.noise_rate * count
            return Estimate(audit.p_wrong, open_rows, count, 0, left, (low * count, high * count))

        teaches &= truth >= 0  # a row can be dropped for many reasons besides its label
        belief = self.calibration.belief(rows[teaches], truth[teaches], open_rows)
        p_wrong = np.where(labelled, belief.p_wrong, np.nan)
        p_wrong[rows] = truth != codes[rows]
        unknown = p_wrong[open_rows]
        left = float(unknown.sum())

        # The audit's own interval gives way to the model's gradually, so that it never jumps.
        stated = left + (np.array(audit.noise_rate_interval) - audit.noise_rate) * len(unknown)
        learnt = np.array(_count_interval(unknown, belief.model_variance))
        fade = 0.5 ** (teaches.sum() / _HALF_LIFE)
        low, high = (fade * stated + (1 - fade) * learnt).clip(0, len(unknown)).tolist()
        return Estimate(p_wrong, open_rows, count, int(p_wrong[rows].sum()), left, (low, high))

    def _truth(self, row: int, decision: Decision) -> int:
        if decision.label is not None:
            return self._code_of[decision.label]
        return -1 if decision.action == "drop" else self.assessment.labels.codes[row]


def revised(audit: Assessment, decisions: Mapping[int, Decision], estimate: Estimate) -> Assessment:
    """The audit with the verdicts, suggestions and reasons that follow from the estimate."""
    if not decisions:
        return audit
    codes = audit.labels.codes
    verdict = auditing.assign_verdicts(estimate.p_wrong, audit.doubt, audit.signal)
    # A row that is flagged with nothing to suggest, such as an unreadable one, stays flagged.
    verdict[(audit.verdict == "check") & (audit.suggested == codes)] = "check"
    suggested, reason = audit.suggested.copy(), audit.reason.copy()
    changed = np.flatnonzero(estimate.open_rows & (verdict != audit.verdict))
    cleared = verdict[changed] == "ok"
    suggested[changed] = np.where(cleared, codes[changed], audit.alternative[changed])
    reason[changed[cleared]] = "The review shows that labels like this one are mostly right."
    reason[changed[audit.verdict[changed] == "ok"]] = (
        "The review shows that labels like this one are often wrong."
    )
    code_of = {name: code for code, name in enumerate(audit.labels.classes)}
    for row, decision in decisions.items():
        reason[row] = _REASONS[decision.action]
        if decision.label is not None:
            suggested[row] = code_of[decision.label]
        if codes[row] >= 0:
            verdict[row] = "ok" if decision.action == "keep" else "wrong"
            if decision.label is None:
                suggested[row] = codes[row] if verdict[row] == "ok" else audit.alternative[row]
    note = f"Review has settled {estimate.decided:,} labels"
    if any(decision.teaches for decision in decisions.values()):
        note += f", {estimate.found:,} of them as wrong, and these figures learn from that."
    else:
        note += ", but these figures for the others are the audit's alone."
    note += f" About {estimate.left:,.0f} wrong labels are left."
    return replace(
        audit,
        p_wrong=estimate.p_wrong,
        suggested=suggested,
        verdict=verdict,
        reason=reason,
        noise_rate=estimate.noise_rate,
        noise_rate_interval=estimate.noise_rate_interval,
        notes=(note, *audit.notes),
    )


def decided_action(audit: Assessment, row: int) -> str | None:
    """What a reviewer did with that row of an updated audit, if anything."""
    return next((action for action, why in _REASONS.items() if why == audit.reason[row]), None)


def decided_rows(audit: Assessment) -> np.ndarray:
    """A mask of the rows of an updated audit that a reviewer has settled."""
    return np.isin(audit.reason, list(_REASONS.values()))


def _count_interval(p_wrong: np.ndarray, model_variance: float) -> tuple[float, float]:
    """A 90% interval of how many of the rows are wrong: the model's doubt, and chance."""
    from scipy.special import betaincinv

    if not (count := len(p_wrong)):
        return 0.0, 0.0
    share = float(np.clip(p_wrong.mean(), 1e-9, 1 - 1e-9))
    variance = (_MISFIT * model_variance + p_wrong @ (1 - p_wrong)) / count**2
    trials = share * (1 - share) / max(variance, 1e-18)
    # Jeffreys' interval for a sample of that precision: it stays in range, and skews near 0.
    low, high = betaincinv(share * trials + 0.5, (1 - share) * trials + 0.5, [0.05, 0.95])
    return min(float(low), share) * count, max(float(high), share) * count

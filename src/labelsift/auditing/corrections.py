"""Rules that correct a denoiser on sets unlike those that it learnt from."""

import numpy as np

from labelsift.auditing.groups import TINY_CLASS, in_stranded_class, in_tiny_class
from labelsift.auditing.judgement import shifted_to
from labelsift.common.arrays import ranks, sigmoid, sums_by
from labelsift.common.families import outvoted
from labelsift.signals import Evidence
from labelsift.signals.meta import MetaFeatures

MOST_UNPROVEN = 0.7
_USUAL_SHARE = 0.15
_UNFLAGGED = -2.5
_MANY_DISPUTED = 0.4


def corrected(log_odds: np.ndarray, evidence: Evidence, meta: MetaFeatures) -> np.ndarray:
    log_odds = _within_reason(log_odds, meta) + _flagrancy(meta) - _majority(evidence, meta)
    log_odds += _dissent(evidence)
    # Too low to flag, but still in order.
    held_down = np.minimum(log_odds, _UNFLAGGED + 0.02 * (log_odds.clip(max=10) - 10))
    usual = _usual_among_equals(evidence, float(sigmoid(log_odds).mean()))
    return np.where(_may_be_a_rare_class(evidence) | usual, held_down, log_odds)


def _within_reason(log_odds: np.ndarray, meta: MetaFeatures) -> np.ndarray:
    """While the models agree with most labels, nothing shows that most are wrong. If they agree
    with nearly all, a keyword rule may have made them, but so may an easy task."""
    disputed = meta.whole["final disagreement"] ** 2
    most = np.interp(disputed, [0, 0.03, 0.09], [0.01, 0.08, 0.5])
    if disputed < _MANY_DISPUTED and sigmoid(log_odds).mean() > most:
        return shifted_to(log_odds, most)
    return log_odds


def _flagrancy(meta: MetaFeatures) -> np.ndarray:
    """Extra log-odds where every model is firmly against a label, and they seldom are.

    Sources have stray errors that count as right, so in a nearly clean set a denoiser is too mild.
    """
    nearly_clean = np.interp(meta.whole["final disagreement"] ** 2, [0.05, 0.08], [1, 0])
    firm = (meta.rows["highest margin"] < -0.45) & (meta.rows["final doubt"] > 3)
    firmness = np.interp(meta.rows["highest margin"], [-1, -0.8], [3.0, 2.0]).astype(np.float32)
    return np.float32(nearly_clean) * firmness * firm * meta.whole.get("kernel ran", 0)


def _majority(evidence: Evidence, meta: MetaFeatures) -> np.ndarray:
    """Log-odds for a label that outvotes others among equal rows, as far as each was labelled
    afresh, if some model backs it. They see one row of each label, each beside its dissenter."""
    agreeing, opposing = evidence.equals
    lead = (agreeing + 1 - opposing).clip(0, 6)
    lead *= (opposing > 0) & (meta.rows["highest margin"] > 0) & evidence.copies.collapsed
    return (1.5 * min(1, 8 * meta.whole["copies differ"] ** 2) * lead).astype(np.float32)


def _dissent(evidence: Evidence) -> np.ndarray:
    """Log-odds against a label that strays from its group's, which the models could not see."""
    if evidence.groups is None:
        return np.zeros(len(evidence.labels), np.float32)
    groups = evidence.groups[: len(evidence.labels)]
    return 1.5 * outvoted(groups, evidence.codes).astype(np.float32)


def drawn_in(log_odds: np.ndarray, interval_width: float) -> np.ndarray:
    """Where the rate could be almost anything, the models may have learnt the wrong labels as the
    right ones. The highest odds are then drawn in, so that little counts as proved."""
    slope = np.float32(np.interp(interval_width, [0.45, 0.6], [1, 0.5]))
    return np.minimum(log_odds, 1 + slope * (log_odds - 1))


def heaviest_rate(meta: MetaFeatures) -> float:
    """Where the models dispute nearly half of the labels or more, all of those may be wrong. A
    denoiser has seen little noise so heavy."""
    disputed = meta.whole["final disagreement"] ** 2
    error = (disputed * (1 - disputed) / meta.size) ** 0.5
    return float(min(disputed + error, 1)) if disputed > _MANY_DISPUTED else 0.0


def beyond_proof(evidence: Evidence) -> np.ndarray:
    """A mask of the rows that can be `check` at most: all, under coarse probabilities.

    And where equal rows are separate cases, or very many, a label that many of them have may be
    right for those.
    """
    copies = evidence.copies
    share = copies.agreeing / (copies.agreeing + copies.opposing + 1)
    return ((share > _USUAL_SHARE) & (copies.contested | (not copies.collapsed))) | evidence.coarse


def _usual_among_equals(evidence: Evidence, noise_rate: float) -> np.ndarray:
    """Rows of a common input that has this label more often than noise explains, and often
    another: it tells too little."""
    (agreeing, opposing), copies = evidence.equals, evidence.copies
    usual = agreeing > (_USUAL_SHARE + noise_rate) * (agreeing + opposing)
    return copies.collapsed & copies.contested[copies.kept[: len(usual)]] & usual


def _may_be_a_rare_class(evidence: Evidence) -> np.ndarray:
    """Rows of a tiny class that keep together or lie apart. No model can learn so few rows, nor
    a class that only the row's own group has."""
    codes = evidence.codes
    groups = None if evidence.groups is None else evidence.groups[: len(codes)]
    tiny = in_tiny_class(codes, groups) & ~_known_to_users_model(evidence)
    if (neighbours := evidence.neighbours) is None:
        return tiny
    together = codes[neighbours.rows[: len(codes), 0]] == codes
    apart = ranks(neighbours.distances[: len(codes), 0]) > 0.9
    return (tiny & (together | apart)) | in_stranded_class(codes, groups)


def _known_to_users_model(evidence: Evidence) -> np.ndarray:
    """A mask of the rows in classes of a size whose labels it mostly predicts, as one does that
    has learnt from other data."""
    codes = evidence.codes
    if "given" not in evidence.opinions:
        return np.zeros(len(codes), bool)
    hits = evidence.opinions["given"][: len(codes)].argmax(axis=1) == evidence.labels
    sizes = np.bincount(codes)[codes].clip(max=TINY_CLASS + 1)
    return sums_by(sizes, hits - 0.5) > 1

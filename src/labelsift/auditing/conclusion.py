"""From the models' evidence and a denoiser to a judgement."""

import numpy as np

from labelsift.auditing.corrections import (
    MOST_UNPROVEN,
    beyond_proof,
    corrected,
    drawn_in,
    heaviest_rate,
)
from labelsift.auditing.judgement import SHOWN_NEIGHBOURS, VOTERS, Beliefs, Judgement
from labelsift.auditing.strength import find_link, signal_strength
from labelsift.common.arrays import logit, ranks, sigmoid
from labelsift.denoiser import Denoiser
from labelsift.noise.bounds import class_margins
from labelsift.signals import Evidence
from labelsift.signals.meta import describe

_PRIOR_ROWS = 8
_HOPELESS, _LEAST_BACKED = 0.5, 8
_HINT = 0.1  # log-odds between the first row and the last


def conclude(
    evidence: Evidence, codes: np.ndarray, blank: np.ndarray, n_classes: int, denoiser: Denoiser
) -> Judgement:
    meta, final, count = describe(evidence), evidence.final, len(evidence.labels)
    learnt = denoiser.log_odds(meta)
    log_odds = corrected(learnt, evidence, meta)
    link = find_link(evidence, meta)
    signal = signal_strength(link, evidence, meta, sigmoid(log_odds))
    if signal == "none":
        # A link too faint to prove may still be there, so the order is kept.
        log_odds = np.log(np.mean(sigmoid(log_odds))) + _HINT * (ranks(log_odds) - 0.5)
        log_odds = log_odds.astype(np.float32)

    # Where many classes suit a row, a right label often misses the shortlist, as wrong ones do.
    unproven = link == "faint" or (signal == "weak" and evidence.shortlists is not None)
    if unproven:
        log_odds = logit(MOST_UNPROVEN * sigmoid(log_odds), 1e-12)

    stand_in = evidence.copies.stand_in
    judged = stand_in < count
    rate = float(sigmoid(log_odds[stand_in[judged]]).mean())
    low, high = (0.0, 1.0) if signal == "none" else denoiser.interval(meta, log_odds, rate)
    high = max(high, float(sigmoid(learnt).mean()))
    p_judged = sigmoid(drawn_in(log_odds, high - low)[stand_in[judged]].astype(np.float64))
    if (held := beyond_proof(evidence)[judged] & (p_judged > MOST_UNPROVEN)).any():
        p_judged[held] = np.interp(p_judged[held], [MOST_UNPROVEN, 1], [MOST_UNPROVEN, 0.85])
        low *= 1 - min(2 * p_judged[held].sum() / p_judged.sum(), 1)
    p_wrong, doubt = np.where(codes >= 0, p_judged.mean(), np.nan), np.zeros(len(codes), np.float32)
    p_wrong[judged], doubt[judged] = p_judged, meta.rows["final doubt"][stand_in[judged]]

    place, each = final.belief.argmax(axis=0), np.arange(len(evidence.sketch))
    place[:count] = final.rival_places()
    alternative = evidence.classes(each, final.classes[place, each]).astype(np.intp)
    neighbours = np.full((len(each), SHOWN_NEIGHBOURS), -1, np.int32)
    agreeing = np.zeros((len(each), VOTERS), bool)
    if evidence.neighbours is not None:
        nearest = evidence.neighbours.rows[:, :VOTERS]
        neighbours[:, : nearest.shape[1]] = evidence.copies.kept[nearest[:, :SHOWN_NEIGHBOURS]]
        agreeing = evidence.codes[nearest] == alternative[:, None]
    return Judgement(
        p_wrong,
        alternative[stand_in],
        doubt,
        neighbours[stand_in],
        evidence.sketch.astype(np.float16)[stand_in],
        votes=agreeing.sum(axis=1, dtype=np.int8)[stand_in],
        conflict=evidence.copies.conflict,
        blank=blank,
        unread=np.zeros_like(blank),
        voters=agreeing.shape[1],
        collapsed=evidence.copies.collapsed,
        margins=_margins(evidence, n_classes),
        noise_rate_interval=(
            0.0 if unproven or evidence.coarse else low,
            max(high, heaviest_rate(meta)),
        ),
        signal=signal,
        beliefs=Beliefs(
            evidence.classes(each, final.classes).T[stand_in], final.belief.T[stand_in]
        ),
        memorised=_memorised(evidence),
    )


def _memorised(evidence: Evidence) -> bool:
    """Whether the user's model often backs the labels that ours find hopeless."""
    count, opinions = len(evidence.labels), evidence.opinions
    if "given" not in opinions or not (ours := evidence.own_opinions):
        return False
    given, rows = opinions["given"], np.arange(count)
    own = np.mean([each[:count] for each in ours], axis=0)
    hopeless = rows[own.max(axis=1) - own[rows, evidence.labels] > _HOPELESS]
    backed = np.sum(given[hopeless].argmax(axis=1) == evidence.labels[hopeless])
    return bool(backed >= max(_LEAST_BACKED, len(hopeless) / 3))


def _margins(evidence: Evidence, n_classes: int) -> np.ndarray:
    final, codes = evidence.final, evidence.codes
    if evidence.shortlists is None:
        return class_margins(final.transitions)
    # A matrix of all pairs of classes would be too large, and nearly empty.
    places, each = final.rival_places(), np.arange(len(codes))
    rivals = evidence.classes(each, final.classes[places, each]).astype(np.int64)
    pairs, pair = np.unique(rivals * n_classes + codes, return_inverse=True)
    flows, largest = np.bincount(pair, final.truth[places, each]), np.zeros(n_classes)
    np.maximum.at(largest, pairs // n_classes, flows)
    own = np.bincount(codes, final.truth[0], n_classes) + _PRIOR_ROWS
    return (own - largest) / (own + np.bincount(pairs // n_classes, flows, n_classes))

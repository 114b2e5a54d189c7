"""From matrices and class codes to a judgement of every label."""

from dataclasses import dataclass

import numpy as np

from labelsift.auditing.assessment import Signal
from labelsift.auditing.verdicts import assign_verdicts
from labelsift.common.arrays import one_hot, ranks, sigmoid
from labelsift.common.errors import InputError
from labelsift.common.parallel import own_threads
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.denoiser import Denoiser, shipped
from labelsift.signals import Evidence, gather
from labelsift.signals.meta import MetaFeatures, describe

TINY_CLASS = 4
_MAX_CELLS = 200_000_000
_LEAST_Z = 3.0
_STRONG_ERROR_RATIO = 0.4


@dataclass(frozen=True)
class Judgement:
    """Arrays have an entry for each input row; see `Assessment` for their meaning."""

    p_wrong: np.ndarray
    alternative: np.ndarray
    doubt: np.ndarray
    noise_rate_interval: tuple[float, float]
    signal: Signal
    evidence: Evidence

    @property
    def noise_rate(self) -> float:
        return float(np.nanmean(self.p_wrong))

    @property
    def verdict(self) -> np.ndarray:
        return assign_verdicts(self.p_wrong, self.doubt, self.signal)


def judge(
    views: Views,
    codes: np.ndarray,
    n_classes: int,
    *,
    denoiser: Denoiser | None = None,
    noise_rate: float | None = None,
    progress: Progress = silent,
) -> Judgement:
    """`codes` holds each row's class, or -1. `noise_rate` is the user's own, if they know it."""
    usable = codes if views.blank is None else np.where(views.blank, -1, codes)
    if len(np.unique(usable[usable >= 0])) < 2:
        raise InputError("Fewer than two classes have a row with a usable text, image or vector.")
    if len(codes) * n_classes > _MAX_CELLS:
        raise InputError(
            f"{len(codes):,} rows of {n_classes:,} classes are too many for one audit: the limit "
            f"on their product is {_MAX_CELLS:,}. Audit a part of the classes at a time."
        )
    with own_threads():
        evidence = gather(views, usable, n_classes, progress)
        return conclude(evidence, codes, denoiser or shipped(), noise_rate)


def conclude(
    evidence: Evidence, codes: np.ndarray, denoiser: Denoiser, noise_rate: float | None = None
) -> Judgement:
    meta, final, count = describe(evidence), evidence.final, len(evidence.labels)
    log_odds = denoiser.log_odds(meta) + _flagrancy(meta)
    log_odds = np.where(_may_be_a_rare_class(evidence), np.minimum(log_odds, -2.5), log_odds)
    signal = _signal(evidence, meta, sigmoid(log_odds))
    if signal == "none":
        log_odds = np.full_like(log_odds, np.log(np.mean(sigmoid(log_odds))))

    stand_in = evidence.copies.stand_in
    judged = stand_in < count
    odds = log_odds[stand_in[judged]].astype(np.float64)
    p_judged = sigmoid(odds if noise_rate is None else _shifted(odds, noise_rate))
    rate = float(p_judged.mean())
    p_wrong, doubt = np.where(codes >= 0, rate, np.nan), np.zeros(len(codes), np.float32)
    p_wrong[judged], doubt[judged] = p_judged, meta.rows["final doubt"][stand_in[judged]]

    place = final.belief.argmax(axis=0)
    place[:count] = final.rival_places()
    alternative = final.classes[place, np.arange(len(place))][stand_in]
    if noise_rate is not None:
        error = 1.645 * (rate * (1 - rate) / len(odds)) ** 0.5
        interval = max(rate - error, 0.0), min(rate + error, 1.0)
    elif signal == "none":
        interval = 0.0, 1.0
    else:
        interval = denoiser.interval(meta, log_odds, rate)
    return Judgement(p_wrong, alternative, doubt, interval, signal, evidence)


def _flagrancy(meta: MetaFeatures) -> np.ndarray:
    """Extra log-odds where every model is firmly against a label, and they seldom are.

    Sources have stray errors that count as right, so in a nearly clean set a denoiser is too mild.
    """
    nearly_clean = np.interp(meta.whole["final disagreement"] ** 2, [0.04, 0.06], [1, 0])
    firm = (meta.rows["highest margin"] < -0.45) & (meta.rows["final doubt"] > 3)
    return np.float32(1.6 * nearly_clean) * firm * meta.whole.get("kernel ran", 0)


def _may_be_a_rare_class(evidence: Evidence) -> np.ndarray:
    """Rows of a tiny class that keep together or lie apart. No model can learn so few rows."""
    labels = evidence.labels
    tiny = np.bincount(labels)[labels] <= TINY_CLASS
    if (neighbours := evidence.neighbours) is None:
        return tiny
    together = labels[neighbours.rows[: len(labels), 0]] == labels
    return tiny & (together | (ranks(neighbours.distances[: len(labels), 0]) > 0.9))


def _signal(evidence: Evidence, meta: MetaFeatures, p_wrong: np.ndarray) -> Signal:
    labels = evidence.labels[:20_000]
    targets = one_hot(labels, len(evidence.final.transitions))
    shares = targets.mean(axis=0)

    def z_score(opinion: np.ndarray) -> float:
        """How surely the opinion rises and falls with the labels."""
        guesses = opinion[: len(labels)] - opinion[: len(labels)].mean(axis=0)
        products = np.einsum("ij,ij->i", guesses, targets - shares)
        return float(products.sum() / (np.sqrt(np.square(products).sum()) + 1e-9))

    # Rows vouch for each other in pairs, which doubles the variance; few rows can show little.
    needed = min(_LEAST_Z * 2**0.5, 0.55 * len(labels) ** 0.5)
    first_round = [o for name, o in evidence.opinions.items() if not name.startswith("cleaned")]
    if evidence.copies.distinct < 2 or not any(
        z_score(opinion) > needed for opinion in first_round
    ):
        return "none"
    errors = np.average(meta.rows["final doubt"] > 0, weights=1 - p_wrong + 1e-9)
    return "strong" if errors < _STRONG_ERROR_RATIO * (1 - shares.max()) else "weak"


def _shifted(log_odds: np.ndarray, rate: float) -> np.ndarray:
    """Move all log-odds alike until they imply `rate`."""
    low, high = -30.0, 30.0
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if sigmoid(log_odds + middle).mean() < rate else (low, middle)
    return log_odds + low

"""The shipped trajectory denoiser: any recorded run in, the probability of a wrong label out."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from labelsift.common.arrays import sigmoid
from labelsift.common.errors import InputError
from labelsift.denoiser.model import Denoiser
from labelsift.denoiser.trajectories import Trajectories
from labelsift.denoiser.trajectory_blend import SHARES, blended, disagreement
from labelsift.denoiser.trajectory_features import describe_run
from labelsift.denoiser.trajectory_pool import likeliest_rival
from labelsift.signals.meta import MetaFeatures

SHIPPED = Path(__file__).with_name("trajectory.safetensors")
_SIGNAL_CUTS = -1.5, 0
"""The first is low, since runs with no signal were rare among the lessons."""


class TrajectoryDenoiser(Denoiser):
    """Stored as the main denoiser is. Here the "pooled" networks rate each blend with AUM, and
    the "signal" ones how much the model learnt."""

    def log_odds(self, meta: MetaFeatures) -> np.ndarray:
        outputs = self.outputs("detailed", meta)
        return self.levelled(meta, self._blended(meta, starting_scores(meta) + outputs[:, 0]))

    def signal(self, meta: MetaFeatures) -> np.ndarray:
        """The log-odds that the run had no signal, and that it had a strong one."""
        return self._mean("signal", self.scalers["whole"](meta.whole, 1))[0]

    def blend_inputs(self, meta: MetaFeatures, scores: np.ndarray) -> np.ndarray:
        return np.hstack([self.set_inputs(meta, scores), disagreement(meta, scores)])

    def _blended(self, meta: MetaFeatures, scores: np.ndarray) -> np.ndarray:
        if not self.networks.get("pooled"):
            return scores
        merits = self._mean("pooled", self.blend_inputs(meta, scores))
        return blended(meta, scores, SHARES[merits.argmax()])


@dataclass(frozen=True)
class RunJudgement:
    """Arrays have an entry for each row; see `Assessment` for their meaning."""

    p_wrong: np.ndarray
    """The noise rate for a labelled row that was never seen."""
    alternative: np.ndarray
    """-1 where the run names none."""
    doubt: np.ndarray
    noise_rate_interval: tuple[float, float]
    signal: Literal["strong", "weak", "none"]


def p_wrong(trajectories: Trajectories, labels: Any) -> np.ndarray:
    """For each row, the probability that its label is wrong; NaN where the label is negative."""
    return judge_run(trajectories, labels).p_wrong


def judge_run(run: Trajectories, labels: Any) -> RunJudgement:
    codes = np.asarray(labels).astype(np.int64)
    if run.margin.shape[:1] != codes.shape:
        raise InputError(f"The run has {len(run.margin):,} rows, but the labels {codes.shape}.")
    if not all(np.isfinite(values).all() for values in run[:3]):
        raise InputError("The trajectories hold NaN or infinity. A recorder fills such gaps.")
    seen = (np.ones(run.margin.shape, bool) if run.rival is None else run.rival >= 0).any(axis=1)
    judged = seen & (codes >= 0)
    if not judged.any():
        raise InputError("No labelled row was recorded. Record at least one whole epoch.")
    known = run if judged.all() else run.take(judged)
    meta, pool = describe_run(known, codes[judged])
    denoiser = shipped_trajectory_denoiser()
    log_odds, (blind, strong) = denoiser.log_odds(meta), denoiser.signal(meta) > _SIGNAL_CUTS
    p_judged = sigmoid(log_odds.astype(np.float64))
    rate = float(p_judged.mean())

    p_all, doubt = np.where(codes >= 0, rate, np.nan), np.zeros(len(codes), np.float32)
    p_all[judged], doubt[judged] = p_judged, -(known.margin @ pool.weights)
    alternative = np.full(len(codes), -1)
    if run.rival is not None:
        alternative[judged] = pool.rival
        if (guessed := seen & (codes < 0)).any():
            sureness = np.exp(-run.loss[guessed])
            alternative[guessed] = likeliest_rival(run.rival[guessed], sureness)[0]
    if blind:
        return RunJudgement(p_all, alternative, doubt, (0.0, 1.0), "none")
    low, high = denoiser.interval(meta, log_odds, rate)
    interval = min(low, rate), max(high, rate)
    return RunJudgement(p_all, alternative, doubt, interval, "strong" if strong else "weak")


@cache
def shipped_trajectory_denoiser() -> TrajectoryDenoiser:
    return TrajectoryDenoiser.load(SHIPPED)


def starting_scores(meta: MetaFeatures) -> np.ndarray:
    """What the networks correct. It follows the margins, for a sane ranking in a strange run."""
    pooled, area, rank = (meta.rows[n].astype(np.float32) for n in ("pooled", "area", "area rank"))
    return -2 - pooled - area - 0.3 * rank

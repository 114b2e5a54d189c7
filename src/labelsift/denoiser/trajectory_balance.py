"""Undo what class weights or a balancing sampler did to a recorded run.

They raise the logits of rare classes by the log of their weights. The model then disputes the large
classes' hard rows, and accepts a large class's rows that went astray into a rare one.
"""

import numpy as np

from labelsift.common.arrays import logit
from labelsift.denoiser.trajectories import Trajectories

_POWERS = np.linspace(0, 1.2, 13)
_LEAST_POWER = 0.35  # a model that has barely begun shows a little without any weights
_SHARPNESSES = (0.01, 0.03, 0.1, 1.2, 1.5, 2, 3, 5, 10)
_LEAST_IMBALANCE = 0.5
_CELLS = 30_000


def unbalanced(run: Trajectories, labels: np.ndarray) -> Trajectories:
    """`run` itself, unless its logits favour rare classes: then as plain training would give it."""
    assert run.rival is not None
    known = (labels >= 0)[:, None] & (run.rival >= 0)
    judged = known.any(axis=1)
    sizes = np.bincount(labels[judged], minlength=max(labels.max(), run.rival.max()) + 1)
    logs = np.log(sizes.clip(1), dtype=np.float32)
    rival = _held(run.rival)
    shifts = (logs[labels, None] - logs[rival]) * (sizes[rival] > 0) * judged[:, None]
    known[:, 0] = False
    step = 1 + known.sum() // _CELLS
    margins, leads = run.margin[known][::step], shifts[known][::step]
    if not len(leads) or np.abs(leads).mean() < _LEAST_IMBALANCE:
        return run

    def misfit(power: float, sharpness: float) -> float:
        return np.logaddexp(0, -sharpness * (margins + power * leads)).mean()

    power = min(_POWERS, key=lambda power: misfit(power, 1))
    # Timid logits, as under label smoothing, also give a rare class more than its share, and so
    # do the wild ones of unscaled inputs.
    if power < _LEAST_POWER or misfit(power, 1) > min(misfit(0, each) for each in _SHARPNESSES):
        return run
    shifts *= np.float32(power)
    # The classes beyond the rival are not recorded, so they move with it.
    loss = np.logaddexp(0, -logit(np.exp(-run.loss), 1e-12) - shifts)
    margin, others = run.margin + shifts, -np.expm1(-loss)
    mismatch = np.minimum(np.exp((-margin - loss).clip(max=0)), others) - np.exp(-loss)
    return Trajectories(loss, mismatch.clip(0), margin, run.rival)


def _held(rival: np.ndarray) -> np.ndarray:
    """With one of the row's own rivals for the epochs that it missed."""
    return np.where(rival >= 0, rival, rival.max(axis=1, keepdims=True))

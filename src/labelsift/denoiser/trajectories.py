"""What a recorded training run leaves behind, as NumPy arrays."""

from typing import NamedTuple

import numpy as np

LEAST_EPOCHS = 3
"""What the shipped denoiser needs to judge a run."""


class Trajectories(NamedTuple):
    """Each array is (rows, epochs), and the first three are float32."""

    loss: np.ndarray
    """MeDe-L: the cross-entropy of the label."""
    mismatch: np.ndarray
    """MeDe-C: the largest probability less that of the label."""
    margin: np.ndarray
    """The label's logit less the largest other one. AUM is its mean."""
    rival: np.ndarray | None = None
    """The class of that other logit, or -1 where the row was not seen in the epoch."""

    def take(self, rows: np.ndarray | slice) -> Trajectories:
        """The trajectories of some of the rows."""
        rival = None if self.rival is None else self.rival[rows]
        return Trajectories(self.loss[rows], self.mismatch[rows], self.margin[rows], rival)


def without_collapses(run: Trajectories, labels: np.ndarray) -> Trajectories:
    """Without the epochs in which training had diverged: their loss is far above an earlier one,
    and about that of guessing or worse. They dispute right labels, and would count the most."""
    shares = np.unique(labels[labels >= 0], return_counts=True)[1] / np.sum(labels >= 0)
    guessing, loss = -shares @ np.log(shares), run.loss[labels >= 0].mean(axis=0, dtype=float)
    sound = (loss < 0.9 * guessing) | (loss <= 1.5 * np.minimum.accumulate(loss))
    if sound.all() or sound.sum() < 2:
        return run
    rival = None if run.rival is None else run.rival[:, sound]
    return Trajectories(run.loss[:, sound], run.mismatch[:, sound], run.margin[:, sound], rival)


def fill_gaps(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Bridge the epochs that a row missed with a straight line, and hold its first and last value.

    A row that was never seen gets each epoch's median, which is neither for nor against it.
    """
    filled, epochs = values.copy(), np.arange(seen.shape[1], dtype=np.int32)
    known = seen.any(axis=1)
    rows = np.flatnonzero(known & ~seen.all(axis=1))
    before = np.maximum.accumulate(np.where(seen[rows], epochs, -1), axis=1)
    after = np.minimum.accumulate(np.where(seen[rows], epochs, len(epochs))[:, ::-1], axis=1)
    after = np.where(after[:, ::-1] == len(epochs), before, after[:, ::-1])
    before = np.where(before < 0, after, before)
    start, end = values[rows[:, None], before], values[rows[:, None], after]
    filled[rows] = start + (end - start) * (epochs - before) / np.maximum(after - before, 1)
    if known.any() and not known.all():
        filled[~known] = np.median(filled[known], axis=0)
    return filled


def resample(values: np.ndarray, epochs: int) -> np.ndarray:
    """Interpolate (rows, any epochs) to `epochs` columns, over the fraction of training done."""
    count = values.shape[1]
    places = np.maximum(np.arange(1, epochs + 1) * count / epochs - 1, 0)
    before = places.astype(np.intp)
    start, end = values[:, before], values[:, np.minimum(before + 1, count - 1)]
    return start + (end - start) * (places - before).astype(np.float32)

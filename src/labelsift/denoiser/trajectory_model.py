"""The shipped trajectory denoiser: any recorded run in, the probability of a wrong label out."""

from typing import Any

import numpy as np

from labelsift.common.arrays import sigmoid
from labelsift.denoiser.trajectories import Trajectories


def p_wrong(trajectories: Trajectories, labels: Any) -> np.ndarray:
    """For each row, the probability that its label is wrong."""
    margin = trajectories.margin[:, min(1, trajectories.margin.shape[1] - 1) :].mean(axis=1)
    return sigmoid(-4 * margin.astype(np.float64) / (margin.std() + 1e-6))

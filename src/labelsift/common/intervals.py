"""What all intervals share."""

from statistics import NormalDist
from typing import Any

import numpy as np

CONFIDENCE = 0.9
Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
"""The standard errors that such an interval reaches each way."""


def wilson_interval(share: Any, trials: Any) -> tuple[Any, Any]:
    """For numbers or arrays."""
    centre = (share * trials + Z**2 / 2) / (trials + Z**2)
    reach = Z * np.sqrt(np.maximum(trials * share * (1 - share), 0) + Z**2 / 4) / (trials + Z**2)
    return np.maximum(centre - reach, 0), np.minimum(centre + reach, 1)

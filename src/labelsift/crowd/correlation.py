"""People err on the same items, so n votes count as n / (1 + (n - 1) × ρ): Kish's rule."""

import numpy as np

_USUAL, _LEAST = 0.35, 0.02
_MANY_VOTES = 8
_HIDDEN = 4  # mistakes that most of an item's votes share look like agreement


def vote_weights(item: np.ndarray, annotator: np.ndarray, agrees: np.ndarray) -> np.ndarray:
    """For each item, what one of its votes counts for. `agrees` marks those for its consensus.

    Only many votes an item can show that ρ is lower than usual.
    """
    votes, correlation = np.bincount(item), _USUAL
    if (many := votes >= _MANY_VOTES).any():
        usual = np.bincount(annotator, agrees) / np.bincount(annotator).clip(1)
        slips = (agrees - usual[annotator]) * many[item]
        alone, together = np.bincount(item, slips**2), np.bincount(item, slips) ** 2
        seen = (together - alone).sum() / max((alone * (votes - 1)).sum(), 1e-9)
        correlation = np.clip(_HIDDEN * seen + many.sum() ** -0.5, _LEAST, _USUAL)
    return (1 / (1 + (votes - 1) * np.where(many, correlation, _USUAL))).astype(np.float32)

"""People err on the same items, so n votes count as n / (1 + (n - 1) × ρ): Kish's rule."""

import numpy as np

_USUAL, _LEAST = 0.35, 0.02
_MANY_VOTES = 8
_PRIOR_VOTES = 20
_HIDDEN = 4  # mistakes that most of an item's votes share look like agreement


def vote_weights(
    item: np.ndarray, annotator: np.ndarray, agrees: np.ndarray, n_classes: int
) -> np.ndarray:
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
    # Weak colleagues count for less, or they would cut an expert's vote below the models'. Only by
    # half, since an expert shares their mistakes too.
    worth = _information(annotator, agrees, n_classes)[annotator]
    peers = (votes + np.bincount(item, worth) ** 2 / np.bincount(item, worth**2)) / 2
    return (1 / (1 + (peers - 1) * np.where(many, correlation, _USUAL))).astype(np.float32)


def _information(annotator: np.ndarray, agrees: np.ndarray, n_classes: int) -> np.ndarray:
    """The log-odds that one vote of each annotator adds to the true class, on average."""
    right = np.bincount(annotator, agrees) + _PRIOR_VOTES * agrees.mean()
    right = (right / (np.bincount(annotator) + _PRIOR_VOTES)).clip(0.01, 0.99)
    astray = (1 - right) / (n_classes - 1)
    return (right - astray) * np.log(right / astray) + 1e-3

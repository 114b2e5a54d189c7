"""A permutation test of whether the columns' means differ between the classes.

It needs no model that predicts, and so finds a link in far fewer rows than one does.
"""

import numpy as np

_SHUFFLES = 399
_EMPHASIS = 1.5  # between a few strong columns and many weak ones


def chance_of_association(dense: np.ndarray, labels: np.ndarray) -> float:
    """The share of shuffles of the labels that the columns follow as closely."""
    classes, sizes = np.unique(labels, return_counts=True)
    if (freedom := len(classes) - 1) < 1:
        return 1.0
    scores = (dense - dense.mean(axis=0)) / (dense.std(axis=0) + 1e-9)
    shuffled = np.random.default_rng(0).permuted(np.tile(labels, (_SHUFFLES, 1)), axis=1)
    orders = np.vstack([labels, shuffled])
    explained = sum(
        np.square((orders == code).astype(np.float32) @ scores) / size
        for code, size in zip(classes, sizes, strict=True)
    )
    # By chance that is chi-squared, whose cube root is about normal.
    z = np.cbrt(explained / freedom) * (4.5 * freedom) ** 0.5
    closeness = np.exp(_EMPHASIS * (z - z.max())).sum(axis=1)
    return float(np.mean(closeness >= closeness[0]))

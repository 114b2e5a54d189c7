"""How much each vote counts before anything is known of the true classes.

By a plain majority, two people who always click the first class would outvote a careful one, and
every later round would confirm them.
"""

import numpy as np

from labelsift.common.arrays import sums_by

_PRIOR_VOTES = 20
_FULL_SHARE = 0.5  # of the best annotator's agreement
_FULL_VARIETY = 0.2  # of the most varied annotator's
_LEAST_WEIGHT = 0.05
_SURE_ERRORS, _LEAST_AGREEMENT = 3, 0.02


def first_weights(
    item: np.ndarray, annotator: np.ndarray, classes: np.ndarray, hit: np.ndarray
) -> np.ndarray:
    """Up to 1 for each vote, by how far its annotator agrees with others beyond their habits.

    `classes` holds each vote's candidates, and `hit` marks the one that it names.
    """
    cast = np.bincount(annotator)
    habit = sums_by(annotator[:, None] * (classes.max() + 1) + classes, hit) / cast[annotator, None]
    beyond = hit - habit
    others = np.column_stack([np.bincount(item, each) for each in beyond.T])[item] - beyond
    agreement = (others * beyond).sum(axis=1) / np.maximum(np.bincount(item)[item] - 1, 1)
    own = (np.bincount(annotator, agreement) + _PRIOR_VOTES * agreement.mean()) / (
        cast + _PRIOR_VOTES
    )
    error = np.sqrt(np.bincount(annotator, np.square(agreement))) / (cast + _PRIOR_VOTES)
    # Random clickers agree by luck, and more than careful people can where a class is rare.
    best = (own - _SURE_ERRORS * error).max()
    if best < _LEAST_AGREEMENT:
        # Nobody agrees beyond chance with one who nearly always gives the same class. If that vote
        # won its ties, soon every item would be of that class.
        variety = 1 - np.bincount(annotator, (habit * hit).sum(axis=1)) / cast.clip(1)
        variety += 1 / (cast + 1)
        weights = np.square(variety / (_FULL_VARIETY * variety[annotator].max()))
        return np.where(np.bincount(item)[item] == 2, weights.clip(_LEAST_WEIGHT, 1)[annotator], 1)
    return (own / (_FULL_SHARE * best)).clip(_LEAST_WEIGHT, 1)[annotator]

"""How much each vote counts before anything is known of the true classes.

By a plain majority, two people who always click the first class would outvote a careful one, and
every later round would confirm them.
"""

import numpy as np

from labelsift.common.arrays import sums_by

_PRIOR_VOTES = 20
_FULL_SHARE = 0.5  # of the best annotator's merit
_LEAST_WEIGHT = 0.05
_WORTH_OF_VARIETY = 0.05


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
    # Beside nothing but constant votes, whoever tells items apart at all is the best guide.
    merit = agreement + _WORTH_OF_VARIETY * (beyond * hit).sum(axis=1)
    own = (np.bincount(annotator, merit) + _PRIOR_VOTES * merit.mean()) / (cast + _PRIOR_VOTES)
    return ((own + 1e-6) / (_FULL_SHARE * own.max() + 1e-6)).clip(_LEAST_WEIGHT, 1)[annotator]

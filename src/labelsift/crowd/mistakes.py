"""How often each annotator takes one class for another.

Each probability is estimated without the item that it is used for, or an annotator with few votes
would vouch for themselves.
"""

import numpy as np

from labelsift.common.arrays import logit, sigmoid
from labelsift.crowd.tally import Tally

_PRIOR_VOTES = 8.0
_LIKENESSES = (3.0, 10.0, 30.0, 100.0, 1000.0)
"""How many of an annotator's own votes on a class weigh as much as the crowd's habits."""
_TUNING_VOTES = 20_000


class Mistakes:
    """Dawid and Skene's matrix for each annotator, drawn towards the crowd's at their own skill.

    Arrays are (votes, candidates).
    """

    def __init__(
        self, annotator: np.ndarray, code: np.ndarray, classes: np.ndarray, n_classes: int
    ) -> None:
        self._n_classes, self._classes = n_classes, classes
        self._hit = classes == code[:, None]
        own_class = annotator[:, None] * n_classes + classes
        self._by_annotator, self._by_own_class = Tally(annotator), Tally(own_class)
        self._by_confusion = Tally(classes * n_classes + code[:, None])
        self._by_own_confusion = Tally(own_class * n_classes + code[:, None])
        self._votes = self._by_annotator.others(np.ones(len(code), np.float32))

    def likelihood(self, weights: np.ndarray) -> np.ndarray:
        """P(vote | the candidate is true), given the probability that each candidate is."""
        right = (weights * self._hit).sum(axis=1)
        overall = (right.sum() + 1) / (len(right) + 2)
        accuracy = self._by_annotator.others(right) + _PRIOR_VOTES * overall
        skill = logit(accuracy / (self._votes + _PRIOR_VOTES)) - logit(overall)

        seen = np.bincount(self._classes.ravel(), weights.ravel(), self._n_classes)
        hits = np.bincount(self._classes[self._hit], weights[self._hit], self._n_classes)
        ease = logit((hits + _PRIOR_VOTES * overall) / (seen + _PRIOR_VOTES)).astype(np.float32)
        p_hit = sigmoid(ease[self._classes] + skill[:, None]).clip(1e-4, 1 - 1e-4)
        misses = (seen - hits).astype(np.float32)[self._classes] - weights
        way = self._by_confusion.others(weights) + _PRIOR_VOTES / (self._n_classes - 1)
        usual = np.where(self._hit, p_hit, (1 - p_hit) * way / (misses.clip(0) + _PRIOR_VOTES))

        own, total = self._by_own_confusion.others(weights), self._by_own_class.others(weights)

        def blended(likeness: float, part: slice) -> np.ndarray:
            return (own[part] + likeness * usual[part]) / (total[part] + likeness)

        some = slice(None, None, 1 + len(right) // _TUNING_VOTES)
        likeness = max(_LIKENESSES, key=lambda k: np.sum(weights[some] * np.log(blended(k, some))))
        return blended(likeness, slice(None))

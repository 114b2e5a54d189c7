"""What it says of an item's class that a certain annotator was given it.

Where a team sees only some of the classes, a model without this explains the lack of the others by
mistakes: it takes half of the team's cats for foxes that nobody recognised.
"""

import numpy as np

from labelsift.crowd.tally import Tally

_PRIOR_ITEMS = (1e9, 300.0, 30.0, 3.0)
"""From items dealt at random to a class for each annotator."""
_TUNING_VOTES = 20_000


class Routing:
    """Arrays are (votes, candidates).

    Only the `telling` votes count, on items that have several: a lone vote cannot show whether
    the annotator met that class or only likes it.
    """

    def __init__(self, annotator: np.ndarray, classes: np.ndarray, telling: np.ndarray) -> None:
        self._classes, self._telling = classes, telling[:, None].astype(np.float32)
        self._by_own_class = Tally(annotator[:, None] * (classes.max() + 1) + classes)
        self._seen = Tally(annotator).others(self._telling[:, 0])[:, None]
        self._tuning = np.flatnonzero(telling)[:: 1 + telling.sum() // _TUNING_VOTES]

    def lift(self, weights: np.ndarray) -> np.ndarray:
        """The log of each candidate's share of the annotator's items, over its share of all."""
        weights = weights * self._telling
        sizes = np.bincount(self._classes.ravel(), weights.ravel()) + 1
        usual = (sizes / sizes.sum()).astype(np.float32)[self._classes]
        own, some = self._by_own_class.others(weights) / usual, self._tuning

        def under(prior: float, part: np.ndarray | slice) -> np.ndarray:
            return np.log((own[part] + prior) / (self._seen[part] + prior))

        prior = max(_PRIOR_ITEMS, key=lambda k: np.sum(weights[some] * under(k, some)))
        return under(prior, slice(None))

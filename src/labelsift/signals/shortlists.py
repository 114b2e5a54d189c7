"""Opinions on a few candidate classes for each row, where there are thousands of classes.

The classes are dealt out to a few places. In each place a row keeps the class that suits it best,
and in its label's place the label. The posterior and the denoiser take the places for classes.
"""

from collections.abc import Callable

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.common.parallel import blocks, thread_map
from labelsift.common.views import Views
from labelsift.signals.centroids import likeness_opinion
from labelsift.signals.class_means import ClassMeans, membership, within_precision
from labelsift.signals.folds import Fold
from labelsift.signals.neighbours import Neighbours
from labelsift.signals.posterior import Posterior

PLACES = 32
_CELLS = 2_000_000
_NOMINATORS = 6
_SAMPLE = 20_000


class Shortlists:
    """Its models are made of class means, out of fold, so their cost does not grow as rows ×
    classes. Only drawing up the lists does, a block at a time."""

    def __init__(
        self,
        views: Views,
        labels: np.ndarray,
        n_classes: int,
        folds: list[Fold],
        neighbours: Neighbours | None,
    ) -> None:
        """`views.dense` is centred, and the first rows are those of `labels`."""
        self._views, self._labels, self._n_classes = views, labels, n_classes
        self._folds, self._neighbours = folds, neighbours
        self.classes = np.empty((sum(len(fold.test) for fold in folds), PLACES), np.int32)
        """(rows, places)"""
        if views.dense is not None:
            self._precision = within_precision(views.dense, labels, n_classes)
        self._draw_up()

    def opinions(self, cleaned: Posterior | None = None) -> dict[str, np.ndarray]:
        """(rows, places) from each model, fitted to the labels or to `cleaned` ones."""
        views, classes, neighbours = self._views, self.classes, self._neighbours
        if neighbours is None:
            return {}
        scores = {name: np.empty(classes.shape, np.float32) for name in ("centroid", "linear")}
        if views.sparse is not None:
            scores["sparse centroid"] = np.empty(classes.shape, np.float32)

        def score(rows: np.ndarray, means: ClassMeans) -> None:
            listed, dense = classes[rows], means.dense[rows][:, :, None]
            scores["centroid"][rows] = (means.directions[listed] @ dense)[..., 0]
            scores["linear"][rows] = (means.slopes[listed] @ dense)[..., 0] + means.offsets[listed]
            if views.sparse is not None:
                scores["sparse centroid"][rows] = np.take_along_axis(means.overlap(rows), listed, 1)

        named, weights = self._targets(cleaned)
        self._by_block(score, named, weights)
        linear = _tempered(scores.pop("linear"), self._labels % PLACES)
        return {
            **{name: likeness_opinion(likeness) for name, likeness in scores.items()},
            "linear": linear,
            "near": self._votes(neighbours, named, weights, reach=1.5),
            "wide": self._votes(neighbours, named, weights, reach=10),
        }

    def _draw_up(self) -> None:
        probs, labels, neighbours = self._views.probs, self._labels, self._neighbours

        def choose(rows: np.ndarray, means: ClassMeans | None) -> None:
            # Columns past the last class fill up the last round of places.
            merit = np.zeros((len(rows), -(-self._n_classes // PLACES) * PLACES), np.float32)
            real, each = merit[:, : self._n_classes], np.arange(len(rows))
            merit[:, self._n_classes :] = -np.inf
            if means is not None and neighbours is not None:
                # In standard deviations, with a bonus for whatever any other view suggests.
                real += means.dense[rows] @ means.slopes.T
                real += means.offsets
                real /= real[:, :256].std(axis=1, keepdims=True) + 1e-9
                if self._views.sparse is not None:
                    real += 20 * means.overlap(rows)
                real[each[:, None], labels[neighbours.rows[rows, :_NOMINATORS]]] += 2
            if probs is not None:
                real += 100 * probs[rows]
            best = merit.reshape(len(rows), -1, PLACES).argmax(axis=1) * PLACES + np.arange(PLACES)

            # A class that the label pushes out takes the weakest of the other places.
            each, own = each[rows < len(labels)], labels[rows[rows < len(labels)]]
            standing = np.take_along_axis(merit, best, 1)[each]
            standing[np.arange(len(each)), own % PLACES] = np.inf
            pushed, weakest = best[each, own % PLACES], standing.argmin(axis=1)
            moves = (pushed != own) & (merit[each, pushed] > standing.min(axis=1, initial=np.inf))
            best[each[moves], weakest[moves]] = pushed[moves]
            best[each, own % PLACES] = own
            self.classes[rows] = best

        if neighbours is None:
            for block in blocks(len(self.classes), 1 + _CELLS // self._n_classes):
                choose(np.arange(block.start, block.stop), None)
        else:
            self._by_block(choose, *self._targets(None))

    def _targets(self, cleaned: Posterior | None) -> tuple[np.ndarray, np.ndarray]:
        """(labelled rows, a few): the classes that each row counts for, and how much."""
        count = len(self._labels)
        if cleaned is None:
            return self._labels[:, None], np.ones((count, 1), np.float32)
        places = np.stack([np.zeros(count, np.intp), cleaned.rival_places()], axis=1)
        each = np.arange(count)[:, None]
        return self.classes[each, cleaned.classes[places, each]], cleaned.truth[places, each]

    def _by_block(
        self, work: Callable[[np.ndarray, ClassMeans], None], named: np.ndarray, weights: np.ndarray
    ) -> None:
        """Call `work` for every block of rows, with the means of the other folds."""
        members = membership(named, weights, self._n_classes, len(self.classes))
        assert self._views.dense is not None
        widest = max(self._n_classes, PLACES * self._views.dense.shape[1])

        def run(fold: Fold) -> None:
            outside = np.ones(len(self.classes), np.float32)
            outside[fold.test] = 0
            others = members.multiply(outside).tocsr()
            others.eliminate_zeros()
            means = ClassMeans(self._views, others, self._precision)
            for block in blocks(len(fold.test), 1 + _CELLS // widest):
                work(fold.test[block], means)

        list(thread_map(run, self._folds))

    def _votes(
        self, neighbours: Neighbours, named: np.ndarray, weights: np.ndarray, reach: float
    ) -> np.ndarray:
        votes = np.zeros(self.classes.shape, np.float32)
        for place, share in enumerate(neighbours.weights(reach)):
            for column in range(named.shape[1]):
                voters = neighbours.rows[:, place]
                rows, places = np.nonzero(self.classes == named[voters, column, None])
                votes[rows, places] += share * weights[voters[rows], column]
        return votes


def _tempered(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A softmax, as sharp as the labels bear out."""
    labels = labels[:_SAMPLE]

    def fit(sharpness: float) -> float:
        probs = softmax(scores[: len(labels)] * sharpness)
        return np.log(probs[np.arange(len(labels)), labels] + 0.1 / PLACES).sum()

    return softmax(scores * max((2.0**step for step in range(-5, 3)), key=fit))

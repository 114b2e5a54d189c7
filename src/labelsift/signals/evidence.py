"""Run every model that the views allow, in two rounds: on the labels, then on cleaned labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from labelsift.common.arrays import one_hot
from labelsift.common.memory import return_freed_memory
from labelsift.common.parallel import thread_map
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.signals.by_folds import linear_opinions, tree_opinions, with_one_kind_of_trees
from labelsift.signals.centroids import centroid_opinion
from labelsift.signals.column_weights import separation, weigh_columns
from labelsift.signals.copies import Copies
from labelsift.signals.distinct import distinct_rows
from labelsift.signals.folds import FINE_FOLDS, make_folds
from labelsift.signals.given import and_softened, are_coarse, tempered
from labelsift.signals.neighbours import Neighbours, find_neighbours
from labelsift.signals.posterior import Posterior, infer
from labelsift.signals.ridge import kernel_path, linear_path, sketch_of
from labelsift.signals.shortlists import PLACES, Shortlists
from labelsift.signals.trajectory import Trajectory, train_and_record

Effort = Literal["full", "quick", "least"]
"""The lesser ones suffice to clean a training set. "quick" goes without the network and the
neighbours, and has a coarse kernel and fewer folds. "least" also goes without the trees."""

POOLED_PAST = 40_000
"""Past that many rows the pool of opinions ranks alone, so no row's own trajectory is read."""
_RECORDED_ROWS = 10_000
_STEP = "Weighing the labels"
_MANY_ROWS = 110_000
_MANY_CLASSES = 200
_SAMPLE_ROWS = 2_000
_MANY_CELLS = 10_000_000
_SHORTLIST_LEAN = 1.4
"""Its few models leave the posterior more room to take noise for a soft belief."""


@dataclass(frozen=True)
class Evidence:
    """Arrays by row follow `copies.kept`."""

    copies: Copies
    labels: np.ndarray
    opinions: dict[str, np.ndarray]
    """Each model's (rows, classes) probabilities, made without the labels of the row's group."""
    first: Posterior
    final: Posterior
    sketch: np.ndarray
    """A few coordinates in which similar rows lie close."""
    neighbours: Neighbours | None = None
    trajectory: Trajectory | None = None
    groups: np.ndarray | None = None
    shortlists: np.ndarray | None = None
    """(rows, places): each row's candidate classes, where there are too many to weigh all. The
    labels, opinions and posteriors are then about places."""
    effort: Effort = "full"
    coarse: bool = False
    """Whether it rests on a user's probabilities alone, and they are too coarse to prove much."""
    sample: np.ndarray | None = None
    """The first labelled rows of the dense view."""

    def classes(self, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
        """The classes that these rows have in these places."""
        return places if self.shortlists is None else self.shortlists[rows, places]

    @property
    def first_opinions(self) -> list[np.ndarray]:
        """Those of the first round."""
        return [each for name, each in self.opinions.items() if not name.startswith("cleaned")]

    @property
    def own_opinions(self) -> list[np.ndarray]:
        """Those of the first round that do not come from the user's probabilities."""
        others = ("cleaned", "given", "softened")
        return [each for name, each in self.opinions.items() if not name.startswith(others)]

    @property
    def equals(self) -> tuple[np.ndarray, np.ndarray]:
        """For each labelled row, how many with its inputs have its label, and how many another."""
        judged = self.copies.kept[: len(self.labels)]
        return self.copies.agreeing[judged], self.copies.opposing[judged]

    @property
    def codes(self) -> np.ndarray:
        """The class of each label."""
        return self.classes(np.arange(len(self.labels)), self.labels)


def gather(
    views: Views,
    codes: np.ndarray,
    n_classes: int,
    progress: Progress = silent,
    effort: Effort = "full",
    shortlists: bool = False,
) -> Evidence:
    """`codes` holds each row's class, or -1 where it has none. With `shortlists`, or where there
    are too many classes to weigh all, each row has a few candidates."""
    views, copies = distinct_rows(views, codes, n_classes)
    labels = codes[copies.kept]
    labels = labels[labels >= 0]
    coarse = views.dense is None and views.probs is not None and are_coarse(views.probs, labels)
    if views.table is not None and (effort == "least" or n_classes > _MANY_CLASSES):
        weigh_columns(views, labels, *separation(views, labels, n_classes))
    if shortlists or (n_classes > _MANY_CLASSES and len(copies.kept) * n_classes > _MANY_CELLS):
        return replace(_among_shortlists(views, copies, labels, n_classes, progress), coarse=coarse)
    groups = views.groups
    opinions = {} if views.probs is None else and_softened(tempered(views.probs, labels))
    if views.dense is None:
        posterior = infer(list(opinions.values()), labels, groups=groups)
        sketch = sketch_of(opinions["given"])
        return Evidence(
            copies, labels, opinions, posterior, posterior, sketch, groups=groups, coarse=coarse
        )

    progress(_STEP, 0, 4)
    dense, count = views.dense, len(labels)
    if views.table is not None and effort != "least" and n_classes <= _MANY_CLASSES:
        opinions |= tree_opinions(views, labels, n_classes, coarse=effort == "quick")
    dense -= dense[:count].mean(axis=0)  # in place, as it is a copy
    opinions |= linear_opinions(views, labels, n_classes)
    views = replace(views, table=None, sparse=views.sparse if "sparse" in opinions else None)

    progress(_STEP, 1, 4)
    if len(dense) > _MANY_ROWS:
        return_freed_memory()
    folds = None if groups is None else make_folds(labels, len(dense), FINE_FOLDS, groups)
    full = effort == "full"
    recorded = labels[: _RECORDED_ROWS if "trees" in opinions and count > POOLED_PAST else count]
    jobs: list[Callable[[], Any]] = [
        lambda: kernel_path(dense, count, folds, coarse=not full),
        lambda: train_and_record(dense, recorded, n_classes, groups=groups) if full else None,
        lambda: find_neighbours(dense, count, groups) if full else None,
        lambda: linear_path(dense, count, folds),
    ]
    kernel, trajectory, neighbours, linear = thread_map(lambda job: job(), jobs)

    def consult(targets: np.ndarray) -> dict[str, np.ndarray]:
        found = {"centroid": centroid_opinion(dense, targets, folds)}
        if views.sparse is not None:
            found["sparse centroid"] = centroid_opinion(views.sparse, targets, folds)
        found["kernel"], found["smooth"] = kernel.predict(targets, stiffer=(0, 3))
        found["linear"] = linear.predict(targets)[0]
        if neighbours is not None:
            found["near"] = neighbours.average(targets, reach=1.5)
            found["wide"] = neighbours.average(targets, reach=10)
        return found

    progress(_STEP, 2, 4)
    again = consult(one_hot(labels, n_classes))
    opinions = with_one_kind_of_trees(opinions | again, labels)
    first = infer(list(opinions.values()), labels, groups=groups)
    progress(_STEP, 3, 4)
    # A group's labels have swayed the cleaned labels around it, and would vouch for it through
    # them. So with groups, the first opinions stand in for those of the second round.
    if groups is None:
        again = consult(first.soft_labels())
    opinions |= {f"cleaned {name}": probs for name, probs in again.items()}
    final = infer(list(opinions.values()), labels, first, groups)
    progress(_STEP, 4, 4)
    sketch, sample = sketch_of(dense), dense[: min(count, _SAMPLE_ROWS)].copy()
    found = opinions, first, final, sketch, neighbours, trajectory
    return Evidence(copies, labels, *found, groups, effort=effort, sample=sample)


def _among_shortlists(
    views: Views, copies: Copies, codes: np.ndarray, n_classes: int, progress: Progress
) -> Evidence:
    """The same two rounds, without the models whose cost is rows × classes."""
    progress(_STEP, 0, 4)
    dense, groups, labels, neighbours = views.dense, views.groups, codes % PLACES, None
    if dense is not None:
        dense -= dense[: len(codes)].mean(axis=0)
        neighbours = find_neighbours(dense, len(codes), groups)
    progress(_STEP, 1, 4)
    folds = make_folds(codes, len(copies.kept), FINE_FOLDS, groups)
    lists = Shortlists(views, codes, n_classes, folds, neighbours)
    progress(_STEP, 2, 4)
    opinions = dict(again := lists.opinions())
    if views.probs is not None:
        opinions |= and_softened(np.take_along_axis(views.probs, lists.classes, 1))
    first = final = infer(list(opinions.values()), labels, None, groups, _SHORTLIST_LEAN)
    progress(_STEP, 3, 4)
    if again:
        again = lists.opinions(first) if groups is None else again
        opinions |= {f"cleaned {name}": probs for name, probs in again.items()}
        final = infer(list(opinions.values()), labels, first, groups, _SHORTLIST_LEAN)
    progress(_STEP, 4, 4)
    sketch = sketch_of(np.asarray(views.probs) if dense is None else dense)
    return Evidence(
        copies, labels, opinions, first, final, sketch, neighbours, None, groups, lists.classes
    )

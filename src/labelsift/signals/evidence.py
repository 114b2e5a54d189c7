"""Run every model that the views allow, in two rounds: on the labels, then on cleaned labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from labelsift.common.arrays import one_hot
from labelsift.common.parallel import thread_map
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.signals.centroids import centroid_opinion
from labelsift.signals.copies import Copies, find_copies
from labelsift.signals.neighbours import Neighbours, find_neighbours
from labelsift.signals.posterior import Posterior, infer
from labelsift.signals.ridge import kernel_path, linear_path, main_directions
from labelsift.signals.sparse import sparse_ridge
from labelsift.signals.trajectory import Trajectory, train_and_record
from labelsift.signals.trees import boosted_trees

_STEP = "Weighing the labels"
_MAX_CLASSES_FOR_TREES = 200


@dataclass(frozen=True)
class Evidence:
    """Arrays by row follow `copies.kept`."""

    copies: Copies
    labels: np.ndarray
    opinions: dict[str, np.ndarray]
    """Each model's (rows, classes) probabilities, made without the row's label."""
    first: Posterior
    final: Posterior
    sketch: np.ndarray
    """A few coordinates in which similar rows lie close."""
    neighbours: Neighbours | None = None
    trajectory: Trajectory | None = None


def gather(
    views: Views, codes: np.ndarray, n_classes: int, progress: Progress = silent
) -> Evidence:
    """`codes` holds each row's class, or -1 where it has none."""
    copies = find_copies(views, codes)
    labels = codes[copies.kept]
    views, labels = views.take(copies.kept), labels[labels >= 0]
    opinions = {} if views.probs is None else {"given": views.probs.astype(np.float32)}
    if views.dense is None:
        posterior = infer(list(opinions.values()), labels)
        return Evidence(copies, labels, opinions, posterior, posterior, _sketch(opinions["given"]))

    progress(_STEP, 0, 4)
    dense, count = views.dense, len(labels)
    if views.table is not None and n_classes <= _MAX_CLASSES_FOR_TREES:
        opinions["trees"], gains = boosted_trees(views.table, views.categorical, labels, n_classes)
        dense = dense * _column_weights(views, gains, skill(opinions["trees"][:count], labels))
    dense = dense - dense[:count].mean(axis=0)
    if views.sparse is not None:
        opinions["sparse"] = sparse_ridge(views.sparse, labels, n_classes)

    progress(_STEP, 1, 4)
    jobs: list[Callable[[], Any]] = [
        lambda: kernel_path(dense, count),
        lambda: train_and_record(dense, labels, n_classes),
        lambda: find_neighbours(dense, count),
        lambda: linear_path(dense, count),
    ]
    kernel, trajectory, neighbours, linear = thread_map(lambda job: job(), jobs)

    def consult(targets: np.ndarray) -> dict[str, np.ndarray]:
        best, smooth = kernel.predict(targets, stiffer=(0, 3))
        matrices = {"centroid": dense, "sparse centroid": views.sparse}
        return {
            **{name: centroid_opinion(m, targets) for name, m in matrices.items() if m is not None},
            "kernel": best,
            "smooth": smooth,
            "linear": linear.predict(targets)[0],
            "near": neighbours.average(targets, reach=1.5),
            "wide": neighbours.average(targets, reach=10),
        }

    progress(_STEP, 2, 4)
    opinions |= consult(one_hot(labels, n_classes))
    first = infer(list(opinions.values()), labels)
    progress(_STEP, 3, 4)
    opinions |= {f"cleaned {name}": probs for name, probs in consult(first.soft_labels()).items()}
    final = infer(list(opinions.values()), labels, first)
    progress(_STEP, 4, 4)
    return Evidence(copies, labels, opinions, first, final, _sketch(dense), neighbours, trajectory)


def skill(probs: np.ndarray, labels: np.ndarray) -> float:
    """The share of the labels' variance that `probs` explain."""
    targets = one_hot(labels, probs.shape[1])
    return float(1 - np.square(probs - targets).mean() / (targets.var(axis=0).mean() + 1e-12))


def _sketch(matrix: np.ndarray) -> np.ndarray:
    return matrix @ main_directions(matrix, min(12, *matrix.shape))


def _column_weights(views: Views, gains: np.ndarray, trees_skill: float) -> np.ndarray:
    """Stretch the columns that the trees found useful, and shrink the idle ones."""
    assert views.origin is not None
    assert views.dense is not None
    in_table = views.origin >= 0
    weights = np.where(in_table, np.sqrt(gains[views.origin] + 0.02 / len(gains)), 1)
    if not in_table.all():
        # Beside an embedding, whose rows have unit length, the table counts as far as it predicts.
        spread = np.sum(views.dense[:2_000, in_table].var(axis=0) * weights[in_table] ** 2)
        weights[in_table] *= np.sqrt(np.clip(2 * trees_skill, 0.01, 1) / (spread + 1e-9))
    return weights.astype(np.float32)

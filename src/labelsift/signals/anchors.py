"""Read the noise off the rows that most surely belong to each class.

A fitted transition matrix takes overlap for noise. Among a class's surest rows overlap fades, and
the labels that still differ are noise.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import place_in_class
from labelsift.signals.posterior import Posterior, transitions_from

_USUAL_ROWS, _MOST_ROWS = 5_000, 20_000
_LEAST_ANCHORS = 8
_PRIOR_ROWS = 3


class Anchored(NamedTuple):
    transitions: np.ndarray
    channel: np.ndarray
    """T[candidate, label] for the labelled rows, estimated without the row or its group."""


def anchored(
    posterior: Posterior, labels: np.ndarray, shares: Iterable[float], groups: np.ndarray | None
) -> Iterator[Anchored]:
    """For each of `shares`: the labels of each class's surest rows, that share of its size."""
    n_classes, count = len(posterior.transitions), min(len(labels), _MOST_ROWS)
    classes, belief = posterior.classes[:, : len(labels)], posterior.belief[:, :count].ravel()
    contenders, cells = classes[:, :count].ravel(), classes * n_classes + labels
    sizes, places = np.bincount(contenders, belief, n_classes), place_in_class(contenders, -belief)
    for share in shares:
        wanted = np.maximum(share * sizes, _LEAST_ANCHORS)
        is_anchor = np.zeros(classes.shape, np.float32)
        is_anchor[:, :count] = (places < wanted[contenders]).reshape(-1, count)
        counts = np.bincount(cells.ravel(), is_anchor.ravel(), n_classes**2).reshape(n_classes, -1)
        rate = (counts.sum() - counts.trace() + 0.5) / (counts.sum() + 2)
        prior = np.where(np.eye(n_classes, dtype=bool), 1 - rate, rate / (n_classes - 1))
        counts = counts + _PRIOR_ROWS * prior
        yield Anchored(*transitions_from(counts, classes, cells, is_anchor, groups))


def stray_share(posterior: Posterior, labels: np.ndarray) -> np.ndarray:
    """For each class, how common its label is among rows unlike it, over how common it is in all.

    That is the share of its labels which chance explains.
    """
    n_classes, count = len(posterior.transitions), len(labels)
    classes, shares = posterior.classes[:, :count], np.bincount(labels, minlength=n_classes) / count
    alike = posterior.belief[:, :count] > 0.3 * shares[classes]
    strays = np.bincount(labels[~alike[0]], minlength=n_classes)
    expected = shares * (count - np.bincount(classes[alike], minlength=n_classes))
    # A large set must not give smaller shares than those that a denoiser has learnt from.
    prior = max(count / _USUAL_ROWS, 1)
    return (strays + 0.3 * prior) / (expected + 2 * prior)


def typicality(posterior: Posterior, labels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each row and its candidate in `places`: the share of rows with that label that are less
    like that class."""
    each, sizes = np.arange(len(labels)), np.bincount(labels, minlength=len(posterior.transitions))
    ladder = np.sort(2.0 * labels + posterior.belief[0, : len(labels)])
    classes = posterior.classes[places, each]
    below = np.searchsorted(ladder, 2.0 * classes + posterior.belief[places, each])
    return (below - (sizes.cumsum() - sizes)[classes] + 0.5) / (sizes[classes] + 1)

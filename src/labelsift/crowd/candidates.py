"""The few classes that each item may have, so that nothing is held for all items and classes."""

from typing import NamedTuple

import numpy as np

_CANDIDATES = 6
_LEAST_BELIEF = 1e-4


class Belief(NamedTuple):
    """What an item's inputs say of its class, from models that did not see its votes."""

    classes: np.ndarray
    """(items, a few) the likeliest ones, all different."""
    chance: np.ndarray


def vote_shares(code: np.ndarray, n_classes: int) -> np.ndarray:
    return (np.bincount(code, minlength=n_classes) + 1) / (len(code) + n_classes)


def choose_candidates(
    item: np.ndarray, code: np.ndarray, n_classes: int, belief: Belief | None
) -> Belief:
    """The classes with the most votes and belief together, each with its prior probability."""
    items, width = int(item.max()) + 1, min(n_classes, _CANDIDATES)
    shares = vote_shares(code, n_classes)
    commonest = np.tile(np.argsort(-shares, kind="stable")[:width], (items, 1))
    classes, chance = belief or (commonest, shares[commonest] * 1e-6)

    believed = np.arange(items)[:, None] * n_classes + classes
    cells, places = np.unique(
        np.concatenate([item * n_classes + code, believed.ravel()]), return_inverse=True
    )
    standing = np.bincount(places, np.concatenate([1 / np.bincount(item)[item], chance.ravel()]))
    starts = np.searchsorted(cells, np.arange(items) * n_classes)
    best = np.lexsort((-standing, cells // n_classes))[starts[:, None] + np.arange(width)]
    candidates = cells[best] % n_classes
    if belief is None:
        return Belief(candidates, shares[candidates])

    unlisted = (1 - chance.sum(axis=1)).clip(0) / max(n_classes - classes.shape[1], 1)
    prior = unlisted[cells // n_classes]
    prior[places[len(item) :]] = chance.ravel()
    return Belief(candidates, prior[best] + _LEAST_BELIEF / n_classes)

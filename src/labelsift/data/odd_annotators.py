"""Point out annotators whose votes cannot be what the user thinks they are."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from labelsift.common.arrays import distinct_pairs, sums_by
from labelsift.data.dataset import Labels
from labelsift.data.names import listing

_LEAST_VOTES, _USUAL, _NEARLY_ALL = 50, 0.7, 0.99


def odd_annotators(
    item: np.ndarray, annotator: np.ndarray, labels: Labels, annotators: Sequence[Any]
) -> Iterator[str]:
    """A sentence for each kind. The arrays have an entry for each vote."""

    def names(places: np.ndarray) -> str:
        return listing((annotators[place] for place in places), 3)

    if len(strangers := _strangers(annotator, labels)):
        yield (
            f"No label of {names(strangers)} is used by anyone else. Spell the classes alike, "
            "or leave out a column that holds no votes."
        )
    if len(constant := _constant(item, annotator, labels)):
        yield (
            f"All or nearly all votes of {names(constant)} are for one class, which others often "
            "do not give. Unless the others are wrong, leave those votes out."
        )


def _strangers(annotator: np.ndarray, labels: Labels) -> np.ndarray:
    """Those who share no class with the main team, as one who wrote 1 and 2 for cat and dog."""
    who, code = distinct_pairs(annotator, labels.codes)
    team = who == np.bincount(annotator).argmax()
    while (wider := np.isin(who, who[np.isin(code, code[team])])).sum() > team.sum():
        team = wider
    return np.setdiff1d(np.flatnonzero(np.bincount(who) > 1), who[team])


def _constant(item: np.ndarray, annotator: np.ndarray, labels: Labels) -> np.ndarray:
    def alike(owner: np.ndarray) -> np.ndarray:
        return sums_by(
            owner.astype(np.int64) * len(labels.classes) + labels.codes, np.ones(len(item))
        )

    cast = np.bincount(annotator)
    habitual = alike(annotator) >= _NEARLY_ALL * cast[annotator]
    others = np.bincount(annotator, habitual * (np.bincount(item)[item] - 1))
    agreeing = np.bincount(annotator, habitual * (alike(item) - 1))
    return np.flatnonzero((cast >= _LEAST_VOTES) & (agreeing < _USUAL * others - 5))

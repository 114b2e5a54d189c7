"""Point out annotators whose votes cannot be what the user thinks they are."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from labelsift.common.arrays import distinct_pairs, sums_by
from labelsift.data.dataset import Labels
from labelsift.data.names import listing

_LEAST_VOTES, _USUAL, _NEARLY_ALL = 50, 0.7, 0.99
_BUSIEST, _MOST_ITEMS = 30, 5_000
_AS_ONE, _CLEAR_LEAD = 0.93, 0.05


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
    if (constant := _constant(item, annotator, labels.codes, _NEARLY_ALL)).any():
        yield (
            f"All or nearly all votes of {names(np.flatnonzero(constant))} are for one class, "
            "which others often do not give. Unless the others are wrong, leave those votes out."
        )
    if len(copiers := _copiers(item, annotator, labels.codes)):
        yield (
            f"The votes of {names(copiers)} are nearly the same, even where the others agree "
            "against them. Unless they are experts, they may come from one source, such as a "
            "model's suggestions. Then leave all but one of them out."
        )


def telling_votes(item: np.ndarray, annotator: np.ndarray, code: np.ndarray) -> np.ndarray:
    """A mask that leaves each item a vote. Two who always click one class would pass for flawless,
    and outvote the careful."""
    idle = _constant(item, annotator, code, share=1)[annotator]
    return ~idle | (np.bincount(item, ~idle)[item] == 0)


def _constant(
    item: np.ndarray, annotator: np.ndarray, code: np.ndarray, share: float
) -> np.ndarray:
    """A mask of those who give that share of their items one class, against those who vary."""

    def alike(owner: np.ndarray, counted: np.ndarray) -> np.ndarray:
        return sums_by(owner.astype(np.int64) * (code.max() + 1) + code, counted)

    cast = np.bincount(annotator)
    habitual = alike(annotator, np.ones(len(code))) >= share * cast[annotator]
    steady = (cast >= _LEAST_VOTES) & (np.bincount(annotator, habitual) > 0)
    if not steady.any():
        return steady
    varies = ~steady[annotator]
    others = habitual * np.bincount(item, varies)[item]
    usual = np.bincount(code, varies)[code] / max(varies.sum(), 1)
    agreeing, by_chance, most = (
        np.bincount(annotator, each)
        for each in (habitual * alike(item, varies), usual * others, others)
    )
    # A rule that votes only where it sees its class is constant too, but beats chance.
    telling = agreeing > by_chance + np.maximum(_CLEAR_LEAD * most, np.sqrt(most))
    return steady & (agreeing < _USUAL * most - 5) & ~telling


def _strangers(annotator: np.ndarray, labels: Labels) -> np.ndarray:
    """Those who share no class with the main team, as one who wrote 1 and 2 for cat and dog."""
    who, code = distinct_pairs(annotator, labels.codes)
    team = who == np.bincount(annotator).argmax()
    while (wider := np.isin(who, who[np.isin(code, code[team])])).sum() > team.sum():
        team = wider
    return np.setdiff1d(np.flatnonzero(np.bincount(who) > 1), who[team])


def _copiers(item: np.ndarray, annotator: np.ndarray, code: np.ndarray) -> np.ndarray:
    """Those who vote as one, while the rest agree more among themselves than with them."""
    busiest = np.argsort(-np.bincount(annotator), kind="stable")[:_BUSIEST]
    place = np.full(annotator.max() + 1, -1)
    place[busiest] = np.arange(len(busiest))
    step = 1 + item.max() // _MOST_ITEMS
    kept = (place[annotator] >= 0) & (item % step == 0)
    said = np.full((len(busiest), item.max() // step + 1), np.nan)
    said[place[annotator[kept]], item[kept] // step] = code[kept]
    same, shared = _agreements(said)
    close = ((shared >= _LEAST_VOTES) & (same >= _AS_ONE * shared)).any(axis=1)
    same, shared = _agreements(said[:, np.isfinite(said[close]).any(axis=0)])
    among, across = np.ix_(~close, ~close), np.ix_(~close, close)
    if min(shared[among].sum() / 2, shared[across].sum()) < 2 * _LEAST_VOTES:
        return busiest[:0]
    lead = same[among].sum() / shared[among].sum() - same[across].sum() / shared[across].sum()
    return np.sort(busiest[close & (lead > _CLEAR_LEAD)])


def _agreements(said: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each two annotators: on how many items they agree, and how many they share."""
    voted, others = np.isfinite(said).astype(np.float32), 1 - np.eye(len(said))
    return (said[:, None] == said).sum(axis=2) * others, voted @ voted.T * others

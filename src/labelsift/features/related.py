"""Pairs of columns that say nearly the same, so that what tells is where they differ.

Such are the amounts invoiced and paid, or the countries of billing and of shipping.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from labelsift.data.dataset import Column
from labelsift.features.tables import loose_level

_SAMPLE, _MOST_COLUMNS, _MOST_PAIRS = 1_000, 30, 3
_IN_STEP, _LEAST_AMOUNTS = 0.9, 50
_LEAST_LEVELS, _LEAST_MATCHES = 8, 0.3


def amounts_in_step(columns: Sequence[Column]) -> list[list[int]]:
    """The positions of the few pairs whose logarithms go together most closely."""
    amounts = {p: each for p, each in _samples(columns, "number").items() if _are_amounts(each)}
    if len(amounts) < 2:
        return []
    logs = np.ma.log(np.ma.masked_invalid([*amounts.values()]))
    known = (~np.ma.getmaskarray(logs)).astype(float)
    logs = (logs - logs.mean(axis=1, keepdims=True)).filled(0)
    spread = np.square(logs) @ known.T  # each over the rows in which the other is known too
    likeness = np.triu(logs @ logs.T / np.sqrt(spread * spread.T + 1e-12), 1)
    likeness[(likeness > 1 - 1e-9) | (known @ known.T < known.shape[1] / 2)] = 0
    best = np.argsort(-likeness, axis=None, kind="stable")[:_MOST_PAIRS]
    pairs = np.transpose(np.unravel_index(best[likeness.flat[best] > _IN_STEP], likeness.shape))
    return np.array([*amounts])[pairs].tolist()


def categories_alike(columns: Sequence[Column]) -> list[list[int]]:
    """The positions of the pairs that share many levels, and agree far beyond chance."""
    samples = _samples(columns, "category")
    levels, found = {place: set(values) for place, values in samples.items()}, []
    for first, second in combinations(samples, 2):
        if len(levels[first] & levels[second]) < _LEAST_LEVELS:
            continue
        one, other = samples[first], samples[second]
        same = matches(one, other)
        by_chance = matches(one, np.random.default_rng(0).permutation(other))
        if (same == 0).any() and np.nansum(same) - np.nansum(by_chance) > _LEAST_MATCHES * len(one):
            found.append([first, second])
    return found[:_MOST_PAIRS]


def balance(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """In the order of their ratio, but finite where one is 0."""
    with np.errstate(invalid="ignore"):
        return np.round((one - other) / (np.abs(one) + np.abs(other)), 6)


def matches(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    meanings: dict[str | None, float] = {None: np.nan}
    code_of = {c: meanings.setdefault(loose_level(c), len(meanings)) for c in {*one, *other}}
    first, second = (np.array([code_of[cell] for cell in cells], float) for cells in (one, other))
    return np.where(np.isnan(first + second), np.nan, first == second)


def _are_amounts(values: np.ndarray) -> bool:
    return not (values < 0).any() and len(set(values[values > 0].tolist())) > _LEAST_AMOUNTS


def _samples(columns: Sequence[Column], kind: str) -> dict[int, np.ndarray]:
    """None where there are many, since a few pairs would then be no more than any others."""
    own = {place: column.values for place, column in enumerate(columns) if column.kind == kind}
    return {
        place: values[:: 1 + len(values) // _SAMPLE]
        for place, values in own.items()
        if len(own) <= _MOST_COLUMNS
    }

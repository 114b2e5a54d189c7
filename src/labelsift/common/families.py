"""Tell whether rows that belong together were given one label, or each its own."""

import numpy as np

from labelsift.common.arrays import distinct_pairs, sums_by

MOST_CONFLICTS = 0.05
_LEAST_FAMILIES = 8
"""What a class needs, for each of its families to be judged by the others."""
MOST_COUNTED = 12
_MOST_OF_CHANCE = 0.25  # where one class is rare, labels agree nearly always anyway
_MOST_STRAYS = 0.1


def row_weights(family_sizes: np.ndarray) -> np.ndarray:
    """By which no family counts for many rows: a huge one is often a placeholder, as "guest" is."""
    return np.minimum(MOST_COUNTED / family_sizes, 1)


def share_labels(family: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the rows of a family differ in label seldom, and far less often than by chance."""
    family, codes = family[codes >= 0], codes[codes >= 0]
    weights = row_weights(sizes := np.bincount(family)[family])
    related = weights[sizes > 1].sum()
    by_chance = weights @ dissent(family, np.random.default_rng(0).permutation(codes))
    most = min(MOST_CONFLICTS * related, _MOST_OF_CHANCE * by_chance)
    return bool(weights @ dissent(family, codes) < most)


def dissent(family: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For labelled rows, the share of the family's other rows that have another label. By pairs,
    so that one dissenter does not speak for a large family."""
    sizes = np.bincount(family)[family]
    return (sizes - _alike(family, codes)) / np.maximum(sizes - 1, 1)


def in_mixed_families(family: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A mask of the rows of large families with many dissenters. Those share a placeholder."""
    sizes, largest = sums_by(family, codes >= 0), np.zeros(family.max() + 1)
    np.maximum.at(largest, family, _alike(family, codes))
    by_chance = 1 - np.bincount(codes[codes >= 0]).max() / np.sum(codes >= 0)
    strays = min(_MOST_STRAYS, _MOST_OF_CHANCE * by_chance) * sizes
    return (sizes > MOST_COUNTED) & (sizes - largest[family] > np.maximum(strays, 2))


def outvoted(family: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For labelled rows: 1 for a tie in the family, 2 for a minority, and else 0. It is all zeros
    unless families share their labels."""
    if not share_labels(family, codes):
        return np.zeros(len(codes))
    lag = np.bincount(family)[family] - 2 * _alike(family, codes)
    return (lag + 1).clip(0, 2) * ~in_mixed_families(family, codes)


def dissolved(family: np.ndarray, alone: np.ndarray) -> np.ndarray:
    """With a family of its own for each row in that mask."""
    return np.where(alone, family.max() + alone.cumsum(), family)


def labelled_as_one(family: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each family has one label, and most classes have many families."""
    return share_labels(family, codes) and in_few_families(family, codes)[codes >= 0].mean() < 0.1


def in_few_families(family: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A mask of the rows whose class has too few families, or which have no label."""
    classes = distinct_pairs(family[codes >= 0], codes[codes >= 0])[1]
    return np.bincount(classes, minlength=codes.max() + 2)[codes] < _LEAST_FAMILIES


def _alike(family: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """For each labelled row, how many of its family have its label, itself included."""
    return sums_by(family.astype(np.int64) * (codes.max() + 2) + codes + 1, codes >= 0)

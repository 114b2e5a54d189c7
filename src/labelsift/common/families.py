"""Tell whether rows that belong together were given one label, or each its own."""

import numpy as np

from labelsift.common.arrays import distinct_pairs

MOST_CONFLICTS = 0.05
_LEAST_FAMILIES = 8
"""What a class needs, for each of its families to be judged by the others."""
_MOST_OF_CHANCE = 0.25  # where one class is rare, labels agree nearly always anyway


def share_labels(family: np.ndarray, codes: np.ndarray) -> bool:
    """Whether the rows of a family differ in label seldom, and far less often than by chance."""
    family, codes = family[codes >= 0], codes[codes >= 0]

    def in_conflict(codes: np.ndarray) -> int:
        return int(np.sum(np.bincount(distinct_pairs(family, codes)[0])[family] > 1))

    related = np.sum(np.bincount(family)[family] > 1)
    by_chance = in_conflict(np.random.default_rng(0).permutation(codes))
    return bool(in_conflict(codes) < min(MOST_CONFLICTS * related, _MOST_OF_CHANCE * by_chance))


def labelled_as_one(family: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each family has one label, and most classes have many families."""
    return share_labels(family, codes) and in_few_families(family, codes)[codes >= 0].mean() < 0.1


def in_few_families(family: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A mask of the rows whose class has too few families, or which have no label."""
    classes = distinct_pairs(family[codes >= 0], codes[codes >= 0])[1]
    return np.bincount(classes, minlength=codes.max() + 2)[codes] < _LEAST_FAMILIES

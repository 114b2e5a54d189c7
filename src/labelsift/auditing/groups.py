"""What groups leave to judge by. A row's label can be checked only by rows of other groups."""

from collections.abc import Sequence

import numpy as np

from labelsift.common.arrays import distinct_pairs
from labelsift.common.errors import InputError
from labelsift.data.names import listing

TINY_CLASS = 4
_LEAST_OUTSIDE = 10
_FEW_GROUPS = 10
_REMEDY = "Choose a column with more groups, or leave --group out."


def check_groups(codes: np.ndarray, groups: np.ndarray | None) -> None:
    if groups is None:
        return
    sizes = np.bincount(groups[codes >= 0])
    if np.count_nonzero(sizes) == 1:
        raise InputError(f"All labelled rows are in one group, so none can be checked. {_REMEDY}")
    if (outside := sizes.sum() - sizes.max()) < min(_LEAST_OUTSIDE, int(sizes.max())):
        raise InputError(
            f"One group holds all but {outside} of the labelled rows, which are too few to check "
            f"it by. {_REMEDY}"
        )
    stranded = in_stranded_class(codes, groups)
    if stranded.sum() > sizes.sum() / 2:
        raise InputError(
            "The groups coincide with the classes: most labels occur in one group only, so no "
            f"other group can check them. {_REMEDY}"
        )


def in_stranded_class(codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A mask of the rows whose class is more than a slip, yet occurs in their own group only."""
    if groups is None:
        return np.zeros(len(codes), bool)
    return (_groups_in_class(codes, groups) == 1) & ~in_tiny_class(codes, None) & (codes >= 0)


def in_tiny_class(codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """A mask of the rows whose class has too few rows, or too few of many groups, to be learnt."""
    tiny = np.bincount(codes + 1)[codes + 1] <= TINY_CLASS
    if groups is None:
        return tiny
    few = min(TINY_CLASS, np.count_nonzero(np.bincount(groups[codes >= 0])) / 8)
    return tiny | (_groups_in_class(codes, groups) <= few)


def group_notes(codes: np.ndarray, groups: np.ndarray | None, classes: Sequence[str]) -> list[str]:
    if groups is None:
        return []
    notes = []
    if (count := np.count_nonzero(np.bincount(groups[codes >= 0]))) < _FEW_GROUPS:
        notes.append(
            f"There are only {count} groups, and each is judged by the others. Where groups "
            "differ, right labels may look wrong."
        )
    if len(stranded := np.flatnonzero(np.bincount(codes[in_stranded_class(codes, groups)]))):
        notes.append(
            "A label that occurs in one group only cannot be checked: "
            f"{listing((classes[code] for code in stranded.tolist()), 3)}."
        )
    return notes


def _groups_in_class(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row, the number of groups in which its label occurs."""
    return np.bincount(distinct_pairs(codes + 1, groups)[0])[codes + 1]

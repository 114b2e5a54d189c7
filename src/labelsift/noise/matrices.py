"""Transition matrices: entry [i, j] is the probability that true class i is labelled j."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from labelsift.common.errors import InputError

_CIFAR10_MAP = {9: 1, 2: 0, 4: 7, 3: 5, 5: 3}
_STL10_MAP = {9: 2, 1: 0, 4: 6, 3: 5, 5: 3}
# fmt: off
_CIFAR100_SUPERCLASSES = (
    (4, 30, 55, 72, 95), (1, 32, 67, 73, 91), (54, 62, 70, 82, 92), (9, 10, 16, 28, 61),
    (0, 51, 53, 57, 83), (22, 39, 40, 86, 87), (5, 20, 25, 84, 94), (6, 7, 14, 18, 24),
    (3, 42, 43, 88, 97), (12, 17, 37, 68, 76), (23, 33, 49, 60, 71), (15, 19, 21, 31, 38),
    (34, 63, 64, 66, 75), (26, 45, 77, 79, 99), (2, 11, 35, 46, 98), (27, 29, 44, 78, 93),
    (36, 50, 65, 74, 80), (47, 52, 56, 59, 96), (8, 13, 48, 58, 90), (41, 69, 81, 85, 89),
)
# fmt: on


def symmetric(n_classes: int, rate: float) -> np.ndarray:
    """A share `rate` moves, evenly, to the other classes."""
    check_rate(rate, n_classes)
    identity = np.eye(n_classes)
    return (1 - rate) * identity + rate / (n_classes - 1) * (1 - identity)


def uniform(n_classes: int, rate: float) -> np.ndarray:
    """A share `rate` is drawn again from all classes, so some of it stays right."""
    check_rate(rate, n_classes)
    return symmetric(n_classes, rate * (n_classes - 1) / n_classes)


def class_map(n_classes: int, rate: float, targets: Mapping[int, int]) -> np.ndarray:
    """A share `rate` of each class in `targets` moves to its target."""
    check_rate(rate, n_classes)
    matrix = np.eye(n_classes)
    for source, target in targets.items():
        matrix[source, source] -= rate
        matrix[source, target] += rate
    return matrix


def cycles(n_classes: int, rate: float, groups: Iterable[Sequence[int]]) -> np.ndarray:
    """A share `rate` moves to the next class of its group, and the last to the first."""
    targets = {c: group[(i + 1) % len(group)] for group in groups for i, c in enumerate(group)}
    return class_map(n_classes, rate, targets)


def pair_flip(n_classes: int, rate: float) -> np.ndarray:
    """A share `rate` moves to the next class."""
    return cycles(n_classes, rate, [range(n_classes)])


def cifar10_map(rate: float) -> np.ndarray:
    """Truck to automobile, bird to airplane, deer to horse, and cat and dog to each other."""
    return class_map(10, rate, _CIFAR10_MAP)


def stl10_map(rate: float) -> np.ndarray:
    """The CIFAR-10 map in STL-10's class order."""
    return class_map(10, rate, _STL10_MAP)


def cifar100_superclass(rate: float) -> np.ndarray:
    """Cycles within the 20 real superclasses."""
    return cycles(100, rate, _CIFAR100_SUPERCLASSES)


def cifar100_blocks(rate: float) -> np.ndarray:
    """Cycles within classes 0-4, 5-9 and so on, which many papers use in place of superclasses."""
    return cycles(100, rate, [range(start, start + 5) for start in range(0, 100, 5)])


def check_matrix(matrix: ArrayLike) -> np.ndarray:
    """The matrix as an array, if it is square and each row is a distribution."""
    array = np.asarray(matrix, np.float64)
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise InputError(f"A transition matrix must be square, not of shape {array.shape}.")
    if (array < 0).any() or not np.allclose(array.sum(axis=1), 1):
        raise InputError("A transition matrix needs entries of 0 or more, and rows that sum to 1.")
    return array


def check_rate(rate: float, n_classes: int) -> None:
    if not 0 <= rate <= 1:
        raise InputError(f"A noise rate must lie between 0 and 1, not {rate}.")
    if n_classes < 2:
        raise InputError(f"Label noise needs two classes or more, not {n_classes}.")

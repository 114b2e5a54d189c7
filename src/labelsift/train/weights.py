"""The weights that a user gives to rows or classes, beside those that cleaning gives."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from labelsift.common.errors import InputError

_CLASS_WEIGHTS = ("class_weight", "class_weights", "auto_class_weights", "is_unbalance")


@dataclass(frozen=True)
class RowWeights:
    values: np.ndarray
    by_class: bool
    """Whether there is a value for each class, since each row's follows from its label."""

    @classmethod
    def of(cls, given: Any, codes: np.ndarray) -> Self:
        try:
            values = np.asarray(given, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError("sample_weight must be numbers, one for each row.") from error
        if values.shape != codes.shape:
            raise InputError(
                f"sample_weight has the shape {values.shape}, and there are {len(codes):,} rows."
            )
        used, classes = values[codes >= 0], codes[codes >= 0]
        if not (np.isfinite(used).all() and used.min() >= 0 and used.any()):
            raise InputError("sample_weight must be finite, not negative, and not all zero.")
        of_class = np.zeros(classes.max() + 1)
        of_class[classes] = used
        by_class = bool(np.ptp(used)) and np.array_equal(of_class[classes], used)
        return cls(of_class if by_class else values, by_class)

    def times(self, weights: np.ndarray | None, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """For these rows, taught as those classes: a class's weight goes with the class."""
        return self.values[codes if self.by_class else rows] * (1 if weights is None else weights)


def class_weighting(estimator: Any) -> Any:
    """The setting by which it or a part of it weighs classes, if there is one."""
    for name, value in estimator.get_params().items():
        setting = name.rpartition("__")[2]
        if setting in _CLASS_WEIGHTS and value is not None and value is not False:
            return value
        if setting == "scale_pos_weight" and value not in (None, 1):
            return value
    return None


def as_heavy_as_counted(weights: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each class weighs as much as it has rows, since some estimators balance by counting them."""
    return weights * np.bincount(codes)[codes] / (np.bincount(codes, weights)[codes] + 1e-12)

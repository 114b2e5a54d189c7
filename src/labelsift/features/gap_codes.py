"""Find the numbers that stand for gaps in a column, such as -999, or -1 among ages."""

import re

import numpy as np

_FAR_CODE = re.compile(r"-?(9+[6-9](\.9+)?|77+|88+)")
_MOST_CODES, _FEW_VALUES = 3, 10


def gap_codes(known: np.ndarray) -> list[float]:
    """They repeat, and lie beyond all the other numbers."""
    if not len(known) or not any(_may_be_code(end) for end in (known.min(), known.max())):
        return []
    distinct, counts = np.unique(known, return_counts=True)
    return _far_codes(distinct, counts) or _negative_codes(distinct, counts)


def _may_be_code(number: float) -> bool:
    return bool(number in range(-9, 0) or _FAR_CODE.fullmatch(f"{number:.15g}"))


def _far_codes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    for size in range(1, min(_MOST_CODES + 1, len(distinct) - 1)):
        for end in (slice(size), slice(-size, None)):
            codes, rest = distinct[end], np.delete(distinct, end)
            far = np.abs(rest[[0, -1], None] - codes).min() > 2 * np.ptp(rest)
            if far and counts[end].sum() > 1 and all(map(_may_be_code, codes.tolist())):
                return codes.tolist()
    return []


def _negative_codes(distinct: np.ndarray, counts: np.ndarray) -> list[float]:
    """Where nothing else is below zero. A real end of a range would not be so common."""
    codes, usual = distinct[distinct < 0].tolist(), counts[distinct >= 0]
    if not 0 < len(codes) <= _MOST_CODES or len(usual) <= _FEW_VALUES:
        return []
    common = counts[distinct < 0].max() > 3 * np.median(usual)
    return codes if common and all(map(_may_be_code, codes)) else []

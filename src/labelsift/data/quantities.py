"""Tell a column of amounts, such as ages or prices, from numbers that stand for classes."""

from collections.abc import Sequence

import numpy as np

from labelsift.data import arrow, spelling
from labelsift.data.names import name_words

_FEW = 20  # ratings, grades and the like are classes, whatever they measure
_AMOUNT_WORDS = {
    *("age", "price", "cost", "amount", "salary", "income", "wage", "revenue", "sales", "rent"),
    *("count", "quantity", "qty", "total", "score", "weight", "height", "length", "distance"),
    *("duration", "seconds", "minutes", "hours", "days", "months", "years", "temperature"),
}
_CLASS_WORDS = {"class", "category", "group", "band", "bin", "type", "id", "code", "sku"}
_FIRST_CODES = {10**digits + first for digits in range(2, 10) for first in (0, 1)}


def are_amounts(classes: Sequence[str], counts: np.ndarray, name: str) -> bool:
    """`counts` has the rows of each class, and `name` is that of their column."""
    if len(classes) <= _FEW:
        return False
    texts = spelling.without_missing(arrow.from_texts(classes))
    known = arrow.mask(texts.is_valid())
    numbers = spelling.parse_numbers(texts, decimal_comma=False).values[known]
    if len(numbers) <= _FEW or not np.isfinite(numbers).all():
        return False
    if np.mean(numbers != np.round(numbers)) > 0.5:
        return True
    words, zero_padded = name_words(name), any(c[:1] == "0" and c[1:].isdigit() for c in classes)
    if zero_padded or not _CLASS_WORDS.isdisjoint(words):
        return False
    if not _AMOUNT_WORDS.isdisjoint(words):
        return True
    values, places = np.unique(np.round(numbers), return_inverse=True)
    counts = np.bincount(places, counts[known])
    # Class ids may have a long tail too, from which a few are absent.
    gaps = 0.1 * len(values) if counts.argmax() == 0 else 0
    numbered = abs(values[0]) <= 1 and np.ptp(values) < len(values) + gaps
    years = values[0] >= 1800 and values[-1] <= 2100
    shapes = (_scattered, _heaped, _rounded, _spread_evenly)
    return not (numbered or years) and any(shape(values, counts) for shape in shapes)


def _scattered(values: np.ndarray, counts: np.ndarray) -> bool:
    """Few rows each, over a range with gaps."""
    return len(values) > max(50, counts.sum() / 5) and np.ptp(values) > 1.2 * len(values)


def _heaped(values: np.ndarray, counts: np.ndarray) -> bool:
    """Neighbouring values are about as common as each other, and thin out into a tail."""
    gaps, swing = np.diff(values), np.sqrt(counts) - np.sqrt(counts).mean()
    smooth = swing[1:] @ swing[:-1] > max(0.4, 2.5 / len(values) ** 0.5) * (swing @ swing)
    return smooth and min(counts[0], counts[-1]) <= 2 and np.median(gaps) == gaps.min()


def _rounded(values: np.ndarray, counts: np.ndarray) -> bool:
    """Mostly round sums, with many odd ones that come once."""
    round_share = counts[values % 5 == 0].sum() / counts.sum()
    return len(values) > 50 and round_share > 0.6 and np.mean(counts == 1) > 0.25


def _spread_evenly(values: np.ndarray, counts: np.ndarray) -> bool:
    """As if drawn by chance from a wide range, such as 18 to 80, at which no numbering starts."""
    if values[0] <= 10 or values[0] in _FIRST_CODES or values[-1] < 2 * values[0]:
        return False
    span = np.ptp(values) + 1
    expected = -span * np.expm1(-counts.sum() / span)
    return len(values) >= 0.9 * expected and np.ptp(counts) > 1

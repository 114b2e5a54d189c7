"""Tell whether a column that looks like an id or a time stamp says something fair of the labels.

Its place in a file that was sorted by label says much, and is not fair. So labels that come in a
run count as one piece of evidence.
"""

import re
from collections.abc import Sequence

import numpy as np

from labelsift.data.dataset import Column

STILL_TELLS = "it tells of the labels"

_SAMPLE, _BINS, _MOST_STEMS = 10_000, 8, 100
_DAY = 86_400
_LEAST_SHARE = 0.03


def tells_by_the_clock(stamps: Column, dates: Sequence[Column], codes: np.ndarray) -> bool:
    """By its hour, its weekday, or the time to another date. The trend alone does not count: a
    model that followed it would excuse a batch of wrong labels."""
    rows = _known_rows(stamps, codes)
    rows = rows[np.argsort(stamps.values[rows], kind="stable")]
    moments = stamps.values[rows]
    spans = [np.nan_to_num(each.values[rows] - moments) for each in dates if each is not stamps]
    cycles = [_binned(moments % _DAY), moments // _DAY % 7] if _lasts_weeks(moments) else []
    return any(_tells(bins, codes[rows]) for bins in [*cycles, *map(_binned, spans)])


def doubts_about(column: Column, reason: str, codes: np.ndarray) -> list[str]:
    """A sentence if the column, which is left out, tells of the labels by its size or its stem."""
    rows = _known_rows(column, codes)
    if column.kind in ("number", "date"):
        rows = rows[np.argsort(column.values[rows], kind="stable")]
        bins, option = _binned(column.values[rows]), "--keep"
    else:
        stems = [re.sub(r"\d+", "", text[:200]) for text in column.values[rows]]
        bins, option = np.unique(stems, return_inverse=True)[1], "--text"
    if bins.max(initial=0) >= _MOST_STEMS or not _tells(bins, codes[rows]):
        return []
    return [
        f"{column.name!r} was left out because {reason}, yet {STILL_TELLS}. If it is a fair input, "
        f"give it to {option} ({option[2:]}= in Python)."
    ]


def _known_rows(column: Column, codes: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(codes >= 0)[:: 1 + len(codes) // _SAMPLE]
    values = column.values[rows]
    return rows[np.isfinite(values) if values.dtype != object else values.astype(bool)]


def _lasts_weeks(moments: np.ndarray) -> bool:
    return len(moments) > 0 and moments[-1] - moments[0] > 14 * _DAY


def _binned(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), values) * _BINS // max(len(values), 1)


def _tells(bins: np.ndarray, codes: np.ndarray) -> bool:
    """Pearson's test, on as many cases as there are runs of labels."""
    bins, classes = (np.unique(each, return_inverse=True)[1] for each in (bins, codes))
    if not bins.any() or not classes.any():
        return False
    counts = np.zeros((bins.max() + 1, classes.max() + 1))
    np.add.at(counts, (bins, classes), 1)
    share = np.sum(counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))) - 1
    freedom = bins.max() * classes.max()
    changing = 1 - np.square(counts.sum(axis=0) / len(codes)).sum()  # in a random order
    cases = min(np.count_nonzero(np.diff(codes)) / changing, len(codes))
    excess = share * cases - freedom
    return bool(excess > max(6 * np.sqrt(2 * freedom), _LEAST_SHARE * cases))

"""Tell whether a column that looks like an id or a time stamp tells of the labels.

In a file that was sorted by label it always does, and that is not worth a word. So labels that
come in a run count as one piece of evidence.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelsift.data.compound import stems_of
from labelsift.data.dataset import DAY, Column

STILL_TELLS = "it tells of the labels"

_SAMPLE, _BINS, _MOST_STEMS = 10_000, 8, 100
_LEAST_SHARE, _LEAST_CLASS = 0.03, 20


def doubts_about(
    column: Column, reason: str, codes: np.ndarray, dates: Sequence[Column] = ()
) -> list[str]:
    """A sentence if the column, which is left out, does. `dates` are the table's."""
    labelled = np.flatnonzero(codes >= 0)[:: 1 + len(codes) // _SAMPLE]
    cells = column.values[labelled]
    filled = np.isfinite(cells) if cells.dtype != object else cells.astype(bool)
    rows = labelled[filled]
    if column.kind in ("number", "date"):
        rows = rows[np.argsort(column.values[rows], kind="stable")]
        values = column.values[rows]
        spans = [np.nan_to_num(each.values[rows] - values) for each in dates if each is not column]
        readings = [*map(_binned, [values, *spans])]
        if column.kind == "date":
            readings += [_binned(values % DAY), values % DAY // 3_600, values // DAY % 7]
    else:
        stems = stems_of([text[:200] for text in column.values[rows]])
        usual = dict(Counter(stems).most_common(_MOST_STEMS))
        readings = [np.array([stem if usual.get(stem, 0) > 4 else "" for stem in stems])]
        readings.append(_binned(np.array(list(map(len, column.values[rows])))))
    if not (_tells(filled, codes[labelled]) or any(_tells(bins, codes[rows]) for bins in readings)):
        return []
    return [
        f"{column.name!r} was left out because {reason}, yet {STILL_TELLS}. If it is a fair input, "
        "give it to --keep (keep= in Python)."
    ]


def _binned(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(values), values) * _BINS // max(len(values), 1)


def _tells(bins: np.ndarray, codes: np.ndarray) -> bool:
    """Pearson's test, on as many cases as there are runs of labels."""
    common = np.bincount(codes)[codes] >= _LEAST_CLASS
    bins, codes = bins[common], codes[common]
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

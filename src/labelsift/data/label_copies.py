"""Tell whether a column is the label again, in another spelling or an earlier version."""

import numpy as np

from labelsift.data.dataset import UNLABELLED, Column, Labels
from labelsift.data.names import name_words

LABEL_WORDS = {"label", "labels", "class", "target", "category", "y"}
_GUESS_WORDS = {"label", "labels", "predicted", "prediction", "pred"}
_VERSION_WORDS = {"original", "orig", "old", "new", "raw", "fixed", "corrected", "noisy"}


def is_label_copy(column: Column, codes: np.ndarray, labels: Labels, label_name: str) -> bool:
    """`codes` are the column's own, from `factorize`."""
    words = name_words(column.name)
    related = not (LABEL_WORDS - {"y", "category"} | {*name_words(label_name)}).isdisjoint(words)
    related &= column.kind != "text"  # repeated texts rightly tell their label
    version = _names_version(words, label_name)
    return copies_label(codes, labels, related, version) or _marks_class(codes, labels, words)


def copies_label(
    codes: np.ndarray, labels: Labels, related: bool = False, version: bool = False
) -> bool:
    """Whether column and label each give the other away.

    One direction alone is what a very good honest column does too, so that counts only when it is
    exact and the column is named like a label, as `coarse_label` beside `fine_label`.
    Another `version` of the labels shares most of their mistakes, so it may differ in more rows.
    """
    both = (labels.codes != UNLABELLED) & (codes >= 0)
    if both.sum() < (labels.codes != UNLABELLED).sum() / 2 or codes.max() >= both.sum() / 2:
        return False
    if not related and codes.max() > 2 * len(labels.classes) + 10:
        return False
    values, classes = codes[both], labels.codes[both]
    misses = unexplained(values, classes), unexplained(classes, values)
    if max(misses) <= (0.25 if version else 0.02):
        return True
    return min(misses) == 0 and (related or max(misses) <= 0.06)


def factorize(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the distinct values (-1 where missing), and those values."""
    values = column.values
    if column.kind in ("number", "date"):
        distinct = np.unique(values[np.isfinite(values)], return_counts=True)[0]
        if len(distinct) > len(values) / 2:  # too many for a copy of the label: skip the search
            return np.where(np.isfinite(values), np.arange(len(values)), -1), distinct
        return np.where(np.isfinite(values), np.searchsorted(distinct, values), -1), distinct
    code_of = {value: code for code, value in enumerate(dict.fromkeys([None, *values]), -1)}
    codes = np.fromiter(map(code_of.__getitem__, values), np.int64, len(values))
    return codes, np.array(list(code_of)[1:], object)


def unexplained(cause: np.ndarray, effect: np.ndarray) -> float:
    """The errors in guessing `effect` from `cause`, as a share of those in guessing blindly."""
    width = int(effect.max()) + 1
    pairs, counts = np.unique(cause * width + effect, return_counts=True)
    best = np.zeros(int(cause.max()) + 1, np.int64)
    np.maximum.at(best, pairs // width, counts)
    blind = len(effect) - np.bincount(effect).max()
    return float((len(effect) - best.sum()) / blind) if blind else 1.0


def _names_version(words: list[str], label_name: str) -> bool:
    """Such as `predicted_label`, or `species_old` beside `species`."""
    own = {*name_words(label_name)}
    return not _GUESS_WORDS.isdisjoint(words) or (
        not _VERSION_WORDS.isdisjoint(words) and bool(own) and own <= {*words}
    )


def _marks_class(codes: np.ndarray, labels: Labels, words: list[str]) -> bool:
    """Like `is_cat`. Without the name it might be an honest sign of one class, as feathers are."""
    if codes.max() > 1:
        return False
    known = labels.codes != UNLABELLED
    for value in np.unique(codes):
        marked = codes == value
        code = labels.codes[np.argmax(marked & known)]
        if np.array_equal(marked & known, labels.codes == code):
            own = name_words(labels.classes[code])
            if own and set(own) <= set(words) and not all(map(str.isdigit, own)):
                return True
    return False

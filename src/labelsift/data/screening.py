"""Spot the columns that would mislead the models: ids, time stamps and copies of the label.

In a file sorted by label a row number predicts every label, the wrong ones too.
"""

import re
from collections import Counter

import numpy as np

from labelsift.data.compound import are_measures, few_tags, numbers_within, stems_of
from labelsift.data.dataset import DAY, Column, Labels
from labelsift.data.kinds import are_codes, are_entries, are_file_names, are_page_links
from labelsift.data.label_copies import copies_label, factorize, is_label_copy, unexplained
from labelsift.data.names import name_words
from labelsift.data.pictures import is_picture_name
from labelsift.data.spelling import parse_numbers

COPY, ID, STAMP = "it is a copy of the label", "it is an id", "it is a time stamp"
LINK, TELLING_LINK = "it holds links", "its site or section gives the label away"

_ID_WORDS = {"id", "uid", "uuid", "guid", "idx", "key", "identifier", "rowid", "rownum", "sku"}
_ID_NAMES = {"index", "row", "row number", "no", "nr", "unnamed 0", "index level 0", "serial"}
_ID_NAMES |= {"filename", "file name"}
_PEOPLE = {"subject", "subj", "patient", "participant", "respondent"}  # ids, unless they are words
_TIME_WORDS = {"timestamp", "ts", "epoch", "created", "updated", "unixtime"}
_CLOCK_WORDS = _TIME_WORDS | {"time", "t", "elapsed", "seconds", "sec", "secs", "date", "datetime"}
_ANNOTATOR = re.compile(
    r"(annotator|labell?er|rater)( (id|name|email))?|(annotated|labell?ed) by|worker id"
)
_ID_SAMPLE, _MOST_VOTES = 20_000, 50
_WORD = re.compile(r"[^\W\d_]+")
_YEAR_AND_CLOCK = re.compile(r"(?=.*(?<!\d)(19|20)\d\d(?!\d)).*\d:\d\d")
_CALENDAR_WORDS = 30  # months, weekdays, and a few such as PM and GMT


def reason_to_ignore(column: Column, labels: Labels, label_name: str) -> str | None:
    words = name_words(column.name)
    innermost = name_words(column.name.split(".")[-1])
    if any(_ANNOTATOR.fullmatch(" ".join(each)) for each in (words, innermost)):
        return "it names who gave the label"  # a model would excuse their habits
    if column.kind in ("image", "vector"):
        few = column.kind == "vector" and column.values.shape[1] <= _MOST_VOTES
        return "it holds labels" if few and {"label", "labels"} & {*words[-1:]} else None
    codes, distinct = factorize(column)
    known = int((codes >= 0).sum())
    if not known:
        return "it is empty"
    if len(distinct) == 1 and known == len(codes):
        return "it has the same value in every row"
    if is_label_copy(column, codes, labels, label_name):
        return COPY
    named_id = is_id_name(column.name)
    # The id of a customer or a patient comes several times; that of a shop is a fair category.
    if known < 10 or len(distinct) <= (
        min(known / 2, max(known / 10, 20)) if named_id else known / 2
    ):
        return None
    if column.kind == "number":
        return _number_reason(column.values[codes >= 0], distinct, named_id, words)
    if column.kind == "date":
        return _date_reason(column.values[codes >= 0], distinct)
    some = column.values[codes >= 0][:: 1 + known // 500].tolist()
    if are_page_links(some):
        if copies_label(_stems(column), labels, related=True):
            return TELLING_LINK
        return LINK if named_id or are_codes(some) else None
    if column.kind == "category" and not (named_id or are_file_names(some)):
        seldom_filled = len(distinct) < min(len(codes) / 5, 0.8 * known)  # as a third diagnosis is
        if few_tags(some) or (seldom_filled and not _fixes_label(column, labels)):
            return None
        if are_measures(some):
            return _compound_reason(column, labels)
    if column.kind == "text" and are_entries(some):
        return ID if named_id else _compound_reason(column, labels)
    named_id &= " ".join(words) not in _PEOPLE
    return _string_reason(list(distinct[:: 1 + len(distinct) // 500]), column, named_id)


def is_id_name(name: str) -> bool:
    words = name_words(name)
    whole = " ".join(words) in _ID_NAMES | _PEOPLE
    return whole or bool(_ID_WORDS & {*words[-1:]}) or "id" in words[:1]


def _number_reason(
    values: np.ndarray, distinct: np.ndarray, named_id: bool, words: list[str]
) -> str | None:
    unique = len(distinct) >= 0.9 * len(values)
    since_1970 = any(9e8 * u < distinct[0] and distinct[-1] < 2.5e9 * u for u in (1, 1e3, 1e6, 1e9))
    if unique and since_1970 and not _TIME_WORDS.isdisjoint(words):
        return STAMP
    # A duration can be a fair input, but not one that only ever rises down the file.
    if unique and (since_1970 or not _CLOCK_WORDS.isdisjoint(words)) and _is_ordered(values):
        return STAMP
    if (distinct != np.round(distinct)).any():
        return None
    if unique and np.ptp(np.diff(distinct)) == 0:
        return "it is a row number"
    long_codes = distinct[0] >= 1e7 and distinct[-1] < 10 * distinct[0] and distinct[-1] >= 1e9
    counted = _is_ordered(values) and abs(np.corrcoef(values, np.arange(len(values)))[0, 1]) > 0.995
    if named_id or (unique and (long_codes or counted or _never_repeats(values, distinct))):
        return ID
    return None


def _stems(column: Column) -> np.ndarray:
    return factorize(Column("", "category", stems_of(column.values.tolist())))[0]


def _fixes_label(column: Column, labels: Labels) -> bool:
    """Wherever it is filled, as the number of a refund does, or one that begins with its queue."""
    stems, codes = _stems(column)[labels.codes >= 0], labels.codes[labels.codes >= 0]
    return unexplained(stems + 1, np.where(stems >= 0, codes + 1, 0)) <= 0.02


def _compound_reason(column: Column, labels: Labels) -> str | None:
    """Numbers among words may be a case number such as 17/2024, or an id such as 17cat."""
    cells = column.values[column.values.astype(bool)][:_ID_SAMPLE].tolist()
    stems = _stems(column)
    if stems.max() and copies_label(stems, labels):
        return COPY
    if column.kind == "text" and np.mean(np.diff(stems) == 0) > 0.9:  # such as a site and a serial
        return ID
    parts = [parse_numbers(each, decimal_comma=False).values for each in numbers_within(cells)]
    if len(set(cells)) > 0.99 * len(cells):
        # The parts of an id combine so as never to repeat. Shuffled, they would.
        shuffled = np.random.default_rng(0).permuted(np.nan_to_num(parts), axis=1)
        if _is_ordered(parts[0]) or np.unique(shuffled, axis=1).shape[1] < 0.9 * len(cells):
            return ID
    for numbers in (part[np.isfinite(part)] for part in parts):
        distinct = np.unique(numbers)
        if len(distinct) > len(cells) / 2 and _number_reason(numbers, distinct, False, []):
            return ID
    return None


def _date_reason(values: np.ndarray, distinct: np.ndarray) -> str | None:
    if len(distinct) < (0.5 if _is_ordered(values) else 0.9) * len(values):
        return None
    timed = len(np.unique(distinct % DAY, return_counts=True)[0]) > 2
    daily = _is_ordered(values) or _never_repeats(values / DAY, distinct / DAY)
    return STAMP if timed or daily else None


def _string_reason(sample: list[str], column: Column, named_id: bool) -> str | None:
    if are_file_names(sample):
        found = " of images that were not found" if is_picture_name(sample[0]) else ""
        return f"it holds file names{found}"
    if column.kind == "category" and are_codes(sample):
        return ID
    forms = [re.sub(r"\d+", "0", " ".join(text[:200].split())) for text in sample]
    if column.kind == "text" and _are_moments(sample, forms):
        return STAMP
    numbered = len(set(forms)) == 1 or not any(" " in text for text in sample)
    return ID if named_id and numbered else None


def _are_moments(sample: list[str], forms: list[str]) -> bool:
    """A year, a clock time and a few calendar words in one layout, whatever the language."""
    layout, count = Counter(_WORD.sub("a", form) for form in forms).most_common(1)[0]
    if count < 0.9 * len(sample) or layout.count("a") > 5:
        return False
    endings = {form.rpartition("0")[2] for form in forms}
    if sum(bool(re.search(r"\w [a-z]{3}", ending)) for ending in endings) > 2:
        return False  # lines of a log
    words = {word for form in forms for word in _WORD.findall(form)}
    timed = sum(bool(_YEAR_AND_CLOCK.match(text[:200])) for text in sample)
    return len(words) <= _CALENDAR_WORDS and timed >= 0.9 * len(sample)


def _is_ordered(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) >= 0.98)


def _never_repeats(values: np.ndarray, distinct: np.ndarray) -> bool:
    """Whole numbers so crowded that measurements would often coincide, yet these hardly do."""
    expected = np.minimum(0.5 / np.maximum(_local_gaps(distinct), 1), 0.5).sum()
    repeated = (np.unique(values, return_counts=True)[1] > 1).sum()
    return bool(expected >= 10 and repeated <= expected / 8)


def _local_gaps(distinct: np.ndarray, span: int = 8) -> np.ndarray:
    return (distinct[span:] - distinct[:-span]) / span

"""Numbers and dates as people write them. Each parser gives NaN for a cell that it cannot read."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow
from labelsift.data.dataset import DAY, Style, Unit

_MISSING = r"(?i)^(|-+|[–—?.]|n[./]?a\.?|nan|nat|null|none|nil|missing|<na>|\\n|#[a-z/0]+[!?]?)$"
_SIGNS = r"(?i)[\p{Sc}%\s\p{Zs}'’]|\b(usd|eur|gbp|chf)\b"
_PLAIN = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_WITH_POINT = r"^[+-]?([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d*)(\.\d*)?([eE][+-]?\d+)?$"
_WITH_COMMA = r"^[+-]?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d*)?([eE][+-]?\d+)?$"
# A workbook gives a time of day, or a span of some days, as a moment at the start of its calendar.
_CLOCK = r"^\s*((1899-12-31|1900-01-\d\d) )?\d{1,4}(:[0-5]\d){1,2}(\.\d+)?\s*$"
_CLOCK += r"|^\s*\d\d?(:[0-5]\d){0,2} ?(?i:[ap]\.? ?m\.?)\s*$"
_DECIMAL = re.compile(
    r"-?(?:(?:\d*|\d{1,3}(?:[.,]\d{3})+)([.,])(?:\d{1,2}|\d{4,})|(?:0|\d{4,})([.,])\d+)"
)

_TRUTH_VALUES = dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1.0)
_TRUTH_VALUES |= dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), 0.0)
_COMMA_OR_MONTH = ("0,5", "1.000,5", "month first", "month first, no dots")

_DAY_FIRST = ["%d/%m/%y", "%d/%m/%Y"]
_MONTH_FIRST = ["%m/%d/%y", "%m/%d/%Y"]
_OTHER_DAYS = ["%d/%b/%y", "%d/%b/%Y", "%b/%d/%Y", "%Y/%m/%d"]
_TIMES = ["", "/%H:%M", "/%H:%M:%S", "/%I:%M/%p", "/%I:%M:%S/%p"]
_ISO = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_LIKE = r"^(\d{1,4}|[A-Za-z]{3,9})[-/., ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{1,4}($|[ ,T])"


class Parsed(NamedTuple):
    """The fields of a `Column` that follow its name and kind."""

    values: np.ndarray
    style: Style | None = None
    guessed: bool = False
    unit: Unit | None = None


def contradicts(style: Style | None, usual: Style | None) -> bool:
    """Whether two styles swap day and month, or point and comma."""
    return bool(style and usual) and (style in _COMMA_OR_MONTH) != (usual in _COMMA_OR_MONTH)


def without_missing(texts: pa.Array) -> pa.Array:
    """With null for the words that stand for no value, such as N/A."""
    return arrow.blank_out(texts, pc.match_substring_regex(texts, _MISSING))


def is_missing(text: str | None) -> bool:
    return re.match(_MISSING, text or "") is not None


def is_placeholder(text: str) -> bool:
    """Whether it may stand where there is no number or date, as Unknown and 0000-00-00 do."""
    return not re.search("[1-9]", text)


def truth_value(text: str | None) -> float:
    """1 for a way to say yes, 0 for one to say no, and else NaN."""
    return _TRUTH_VALUES.get((text or "").strip().casefold(), np.nan)


def plain_numbers(texts: pa.Array) -> np.ndarray | None:
    """The quick way, for numbers as programs write them; None if there are others."""
    try:
        return arrow.to_numpy(texts, np.float64, np.nan)
    except pa.ArrowInvalid:
        wordy = pc.match_substring_regex(texts, r"^[A-Za-z?#/ ]*$")
    return plain_numbers(arrow.blank_out(texts, wordy)) if wordy.true_count else None


def sure_numbers(texts: pa.Array, decimal_comma: bool) -> np.ndarray | None:
    """What `parse_numbers` gives, if each cell is missing or a plain number, unlike 007."""
    digits = texts.filter(pc.and_(pc.starts_with(texts, "0"), pc.ascii_is_decimal(texts)))
    if (pc.max(pc.binary_length(digits)).as_py() or 0) > 1:
        return None
    if decimal_comma:
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    for prepare in (lambda cells: cells, without_missing):
        with suppress(pa.ArrowInvalid):
            return arrow.to_numpy(prepare(texts), np.float64, np.nan)
    return None


def mixes_scales(texts: pa.Array) -> bool:
    """Whether a column is like 850 and 1.234, so that the mark's meaning decides their order."""
    texts = arrow.spread_sample(texts)
    some = texts[:20].to_pylist()
    short = [text for text in some if re.fullmatch(r"-?\d{1,3}", text)]
    for mark in ".," if 0 < len(short) < len(some) else "":
        either = rf"^-?(\d{{1,3}}|[1-9]\d{{0,2}}[{mark}]\d{{3}})$"
        if pc.all(pc.match_substring_regex(texts, either)).as_py():
            return True
    return False


def prefers_decimal_comma(cells: Iterable[str], on_tie: bool) -> bool:
    """What most of a file's numbers say, of those that can be read in one way only."""
    marks = [match[1] or match[2] for match in map(_DECIMAL.fullmatch, cells) if match]
    return marks.count(",") + on_tie > marks.count(".")


def parse_numbers(texts: pa.Array, decimal_comma: bool, usual: Style | None = None) -> Parsed:
    """The column's own cells say what a mark means. Failing that, `usual` does if it has that
    mark, and else `decimal_comma`."""
    usual_comma = usual in _COMMA_OR_MONTH
    if not decimal_comma and not usual_comma and (numbers := plain_numbers(texts)) is not None:
        guessed = usual is None and mixes_scales(texts)
        return Parsed(numbers, plain_style(numbers, decimal_comma), guessed)
    codes, distinct = arrow.factorize(texts)
    distinct = pc.utf8_normalize(distinct, "NFKC")
    half = len(without_missing(distinct).drop_null()) / 2
    if (clocks := pc.match_substring_regex(distinct, _CLOCK)).true_count > half:
        seconds = list(
            map(_clock_seconds, arrow.blank_out(distinct, pc.invert(clocks)).to_pylist())
        )
        long = pc.match_substring_regex(distinct.filter(clocks), "(?i):.*:|m").true_count
        # Where both forms occur, the scale is plain.
        unit: Unit | None = "h:mm:ss" if long == clocks.true_count else None if long else "h:mm"
        marks: Style = "0,5" if decimal_comma else "0.5"
        return Parsed(np.append(seconds, np.nan)[codes], marks, unit=unit)
    percent = pc.match_substring(distinct, "%").true_count > half
    for pattern, replacement in ((_SIGNS, ""), ("[−–]", "-"), (r"^\((.*)\)$|^(.+)-$", r"-\1\2")):
        distinct = pc.replace_substring_regex(distinct, pattern, replacement)
    point, comma = (pc.match_substring_regex(distinct, p) for p in (_WITH_POINT, _WITH_COMMA))
    both = _marks(distinct.filter(pc.and_(point, comma)))
    guessed = False
    if comma.true_count != point.true_count:
        decimal_comma = comma.true_count > point.true_count
    elif usual and both and both <= set(usual):
        decimal_comma = usual_comma
    else:
        guessed = bool(both)
    fits, thousands = (comma, ".") if decimal_comma else (point, ",")
    plain = pc.if_else(fits, pc.replace_substring(distinct, thousands, ""), distinct)
    plain = pc.replace_substring(plain, ",", ".")
    plain = arrow.blank_out(plain, pc.invert(pc.match_substring_regex(plain, _PLAIN)))
    numbers = arrow.to_numpy(plain, np.float64, np.nan)
    style = plain_style(numbers, decimal_comma)
    if thousands in _marks(distinct.filter(fits)):
        style = "1.000,5" if decimal_comma else "1,000.5"
    return Parsed(np.append(numbers, np.nan)[codes], style, guessed, "%" if percent else None)


def _any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.match_substring_regex(texts, pattern).true_count)


def _clock_seconds(text: str | None) -> float:
    """The last part counts as seconds, so that 59:10 comes before 1:02:03."""
    if text is None:
        return np.nan
    digits, *half = re.split("([ap])", text.lower())
    *day, clock = digits.split()
    days = int(day[0][-2:]) if day and day[0].startswith("1900") else 0
    parts = list(map(float, clock.split(":")))
    if half:
        parts = [parts[0] % 12 + 12 * (half[0] == "p"), *parts[1:], 0, 0][:3]
    return DAY * days + sum(part * 60**place for place, part in enumerate(parts[::-1]))


def plain_style(numbers: np.ndarray, decimal_comma: bool) -> Style | None:
    """The style of numbers that had no thousands separators. Whole ones have none."""
    if not (np.floor(numbers) < numbers).any():
        return None
    return "0,5" if decimal_comma else "0.5"


def _marks(texts: pa.Array) -> set[str]:
    return {mark for mark in ".," if pc.match_substring(texts, mark).true_count}


def parse_lists(texts: pa.Array) -> pa.Array | None:
    """Lists of numbers as Python and numpy print them, `[0.5, 2]` and `[0.5 2.]`; else None."""
    texts = without_missing(pc.utf8_trim_whitespace(texts))
    if not pc.all(pc.match_substring_regex(texts, r"^\[[^\[\]]+\]$")).as_py():
        return None
    numbers = pc.replace_substring(pc.utf8_trim(texts, "[] "), ",", " ")
    with suppress(pa.ArrowInvalid):
        return pc.ascii_split_whitespace(numbers).cast(pa.large_list(pa.float64()))
    return None


def parse_dates(texts: pa.Array, usual: Style | None = None) -> Parsed:
    """Seconds since 1970. `usual` says whether the day comes first, if the cells do not."""
    codes, distinct = arrow.factorize(texts)
    distinct = arrow.blank_out(distinct, pc.invert(pc.match_substring_regex(distinct, _DATE_LIKE)))
    seconds = np.array([_iso_seconds(text) for text in distinct.to_pylist()], np.float64)
    order: Style | None = None
    unit: Unit | None = None
    guessed = False
    if np.isnan(seconds).sum() > distinct.null_count:
        slashed = pc.replace_substring_regex(distinct, r"[-/., ]+", "/")
        day, month = (
            _by_formats(slashed, first + _OTHER_DAYS) for first in (_DAY_FIRST, _MONTH_FIRST)
        )
        day_gaps, month_gaps = np.isnan(day).sum(), np.isnan(month).sum()
        dotted = _any_match(distinct, r"^\d+\.")
        if day_gaps != month_gaps:
            month_first: Style = "month first" if dotted else "month first, no dots"
            order = month_first if month_gaps < day_gaps else "day first"
        elif not np.array_equal(day, month, True):
            # Dots mostly mean that the day comes first, whatever slashes meant elsewhere.
            guessed = usual == "month first, no dots" if dotted else not usual
            order = usual or "day first"
        seconds = np.where(np.isnan(seconds), month if order in _COMMA_OR_MONTH else day, seconds)
        unit = None if _any_match(distinct, r"\d{4}") else "two-digit years"
    return Parsed(np.append(seconds, np.nan)[codes], order, guessed, unit)


def _iso_seconds(text: str | None) -> float:
    if not text or not _ISO.match(text):
        return np.nan
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    except ValueError:
        return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _by_formats(texts: pa.Array, days: list[str]) -> np.ndarray:
    seconds, sample = np.full(len(texts), np.nan), arrow.spread_sample(texts, 100)
    for pattern in (day + time for day in days for time in _TIMES):
        if pc.strptime(sample, pattern, "s", error_is_null=True).null_count < len(sample):
            moments = pc.strptime(texts, pattern, "s", error_is_null=True).cast(pa.int64())
            read = arrow.to_numpy(moments, np.float64, np.nan)
            read[read < -3e10] = np.nan  # %Y also takes the 01 of 01/02/2024, as the year 1
            seconds = np.where(np.isnan(seconds), read, seconds)
    return seconds

"""Cells of several parts: measures such as 12 kg or 132/85, tags, and codes with a stem."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from labelsift.data import arrow

_NUMBER = r"-?\d+\.\d{4,}|-?\d+(?:[.,]\d+)*"  # the first parts 48.8566,2.3522
_UNIT = r"( ?[^#\s_,()-]{1,8}#?)?"
_MEASURE = re.compile(
    rf"([<>≤≥~]=? ?|[A-Z]{{0,2}}[$€£¥₹] ?|Rs\.? ?|(POINT ?)?[(\[])?"
    rf"#{_UNIT}(( ?[/x×,] ?| )#{_UNIT}){{0,2}}[)\]]?"
)
_PLACES, _MOST_FORMS, _FEW_VALUES, _LONGEST = 3, 8, 10, 60
_MOST_TAGS = 100
_LINK = re.compile(r"(?i)(https?://|www\.)\S+|[\w-]+(\.[\w-]+)*\.[a-z]{2,}/\S*")
_STEMS = (
    (r"^(?:https?://|www\.)([^/?#]+(?:/[^/?#]*/)?).*", r"\1"),  # the site and its section
    (r"^[^@\s]+@", ""),
    (r"^(\d+\.\d+)\.\d+\.\d+$", r"\1"),
    (r"^(\+\d{1,3})[ -].*", r"\1"),
)


def are_measures(texts: Sequence[str]) -> bool:
    """Like 12.5 kg, <0.5, 30x20 or a pair of coordinates. Some may be words such as Unknown."""
    forms: Counter[str] = Counter()
    for text, count in Counter(texts).items():
        forms[re.sub(_NUMBER, "#", text[:_LONGEST])] += count
    usual = dict(forms.most_common(_MOST_FORMS))
    numeric = [form for form in usual if "#" in form]
    varied = len(set(texts)) - len(forms) > _FEW_VALUES
    if not (numeric and varied and sum(usual.values()) >= 0.95 * len(texts)):
        return False
    padded = any(re.fullmatch(r"0\d+", text) for text in texts)
    return list(usual) != ["#"] and not padded and all(map(_MEASURE.fullmatch, numeric))


def numbers_within(cells: Sequence[str | None]) -> list[pa.Array]:
    """The first few of each cell, as they are spelt."""
    later = "".join(rf"(?:\D+?(?P<n{place}>{_NUMBER}))?" for place in range(1, _PLACES))
    return pc.extract_regex(arrow.from_texts(cells), rf"(?P<n0>{_NUMBER}){later}").flatten()


def units_of(cell: str) -> list[str]:
    """The letters that follow each of those numbers."""
    return re.findall(rf"(?:{_NUMBER}) ?([a-z]*)", cell[:_LONGEST].casefold())[:_PLACES]


def are_links(texts: Sequence[str]) -> bool:
    return sum(bool(_LINK.fullmatch(text)) for text in texts) > 0.8 * len(texts)


def tags_of(cell: str | None) -> set[str]:
    """Also of a list as Python or JSON prints it."""
    return {tag.strip(" []'\"").casefold() for tag in re.split("[,;|]", cell or "")} - {""}


def few_tags(texts: Sequence[str]) -> list[str]:
    """All of them, where cells such as `comedy, drama` are made of a few. Else none."""
    distinct = set(texts)
    counts = Counter(tag for text in distinct for tag in tags_of(text[:500]))
    combined = counts.total() > 1.3 * len(distinct) and len(distinct) > 2 * len(counts)
    short = len(counts) <= _MOST_TAGS and all(len(tag.split()) < 4 for tag in counts)
    return sorted(counts) if combined and short else []


def stems_of(cells: Sequence[str | None]) -> np.ndarray:
    """What related cells share: a domain, a network, a country's prefix, or all but the numbers."""
    texts = arrow.from_texts(cells)
    stems = pc.replace_substring_regex(texts, _NUMBER, "#")
    for pattern, stem in _STEMS:
        if (fits := pc.match_substring_regex(texts, pattern)).true_count:
            stems = pc.if_else(fits, pc.replace_substring_regex(texts, pattern, stem), stems)
    codes, distinct = arrow.factorize(stems)
    return arrow.objects([*distinct.to_pylist(), None])[codes]

"""Columns that a table only implies, such as the time between two dates or the 12 in 12 kg.

A plan lists them, each as a rule's name, the positions of its columns, and any settings. It never
depends on the labels.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, takewhile
from operator import itemgetter
from typing import Any

import numpy as np

from labelsift.data import arrow, compound, spelling
from labelsift.data.dataset import Column, Kind, Style
from labelsift.data.names import name_words
from labelsift.data.screening import is_id_name
from labelsift.features import amounts, grades, related
from labelsift.features.tables import MAX_ONE_HOT

Step = tuple[str, list[int], list[Any]]

_MOST_DATES, _SAMPLE = 5, 2_000
_LEAST_ROWS = 20  # for each code; fewer may have been labelled as one, and vouch for each other
_FEW_LEVELS = 10
_REPLACED = "replaced"
_CATEGORY_RULES = ("code", "letter", "stem")
_MONTH = re.compile(r"\d{4}-\d\d")
_SEQUENCE = re.compile("[A-Za-z-]{8,300}")
_POSTCODE_WORDS = {"zip", "zipcode", "postcode", "postal", "pincode", "plz"}


def plan_derived(columns: Sequence[Column]) -> list[Step]:
    dates = [place for place, column in enumerate(columns) if column.kind == "date"]
    steps: list[Step] = [("span", [*pair], []) for pair in combinations(dates[:_MOST_DATES], 2)]
    comma = any(c.kind == "number" and spelling.contradicts(c.style, "0.5") for c in columns)
    for place, column in enumerate(columns):
        steps += [(rule, [place], settings) for rule, *settings in _own_rules(column, comma)]
    steps += [("ratio", pair, []) for pair in related.amounts_in_step(columns)]
    return steps + [("match", pair, []) for pair in related.categories_alike(columns)]


def derived_columns(columns: Sequence[Column], plan: Sequence[Step]) -> list[Column]:
    made = []
    for rule, places, settings in plan:
        if rule != _REPLACED:
            values = _RULES[rule](*(columns[place].values for place in places), *settings)
            kind: Kind = "category" if rule in _CATEGORY_RULES else "vector"
            made.append(Column(columns[places[0]].name, kind, values))
    return made


def categories_read(columns: Sequence[Column], plan: Sequence[Step]) -> list[Column]:
    """The given ones, and then the derived."""
    given = [column for column in still_read(columns, plan) if column.kind == "category"]
    return given + derived_columns(columns, [step for step in plan if step[0] in _CATEGORY_RULES])


def still_read(columns: Sequence[Column], plan: Sequence[Step]) -> list[Column]:
    """Without the categories whose parts tell all. Their many rare values would only add chance."""
    replaced = {places[0] for rule, places, _ in plan if rule == _REPLACED}
    return [column for place, column in enumerate(columns) if place not in replaced]


def _own_rules(column: Column, decimal_comma: bool) -> Iterator[tuple]:
    words = name_words(column.name)
    postal = not _POSTCODE_WORDS.isdisjoint(words)
    if column.kind == "category":
        yield from _parts(column.values, postal, decimal_comma)
    elif column.kind == "text":
        yield from (("letter", place) for place in range(_aligned_length(column.values)))
    elif column.kind == "number" and (postal or words[-1:] == ["code"] or is_id_name(column.name)):
        distinct = np.unique(column.values[np.isfinite(column.values)])
        if 2 < len(distinct) <= len(column.values) / _LEAST_ROWS and not (distinct % 1).any():
            yield ("code",)


def _parts(cells: np.ndarray, postal: bool, decimal_comma: bool) -> Iterator[tuple]:
    sample = list(filter(None, cells[:: 1 + len(cells) // _SAMPLE]))
    if grades.are_grades(levels := set(sample)):
        yield ("grade",)
    if len(levels) <= _FEW_LEVELS:
        return
    measures = compound.are_measures(sample) or all(map(_MONTH.fullmatch, levels))
    numeric = measures or (postal and all(map(str.isdecimal, levels)))
    if styles := _number_styles(sample, decimal_comma) if numeric else []:
        quantity = amounts.mixed_quantity(sample)
        yield ("amount", quantity, *styles) if quantity else ("numbers", *styles)
    elif tags := compound.few_tags(sample):
        yield "tags", *tags
        # Cells that all have as many parts, such as JFK|LAX, may have them in order.
        if _are_rare(cells, 5) and len({len(compound.tags_of(cell)) for cell in levels}) > 1:
            yield (_REPLACED,)
        return
    if len(levels) > MAX_ONE_HOT:
        replaced = measures and styles and _are_rare(cells, 5)
        if replaced or 1 < len(set(compound.stems_of(sample))) <= len(levels) / 4:
            yield ("stem",)  # even a lone unit, so that another one in new rows is noticed
            if replaced or _are_rare(cells, 2):
                yield (_REPLACED,)


def _aligned_length(cells: np.ndarray) -> int:
    """Of sequences such as DNA, in which a letter's place matters. 0 for any other texts."""
    some = list(filter(None, cells[:: 1 + len(cells) // 200]))
    sequences = list(filter(_SEQUENCE.fullmatch, some))
    length, count = max(Counter(map(len, sequences)).items(), key=itemgetter(1), default=(0, 0))
    return length if count >= 0.8 * len(some) and len({*"".join(sequences)}) <= 25 else 0


def _number_styles(cells: list[str], decimal_comma: bool) -> list[Style | None]:
    """One for each of the leading numbers that can be read."""
    parsed = (spelling.parse_numbers(n, decimal_comma) for n in compound.numbers_within(cells))
    return [each.style for each in takewhile(lambda p: np.isfinite(p.values).any(), parsed)]


def _are_rare(cells: np.ndarray, rows_each: int) -> bool:
    return len(set(cells)) > max(len(cells) / rows_each, MAX_ONE_HOT)


def _code(numbers: np.ndarray) -> np.ndarray:
    distinct, places = np.unique(numbers, return_inverse=True)
    levels = [f"{code:.0f}" if np.isfinite(code) else None for code in distinct.tolist()]
    return arrow.objects(levels)[places]


def _numbers(cells: np.ndarray, *styles: Style | None) -> np.ndarray:
    places = zip(compound.numbers_within(cells.tolist()), styles, strict=False)
    return np.column_stack([spelling.parse_numbers(each, False, s).values for each, s in places])


def _tags(cells: np.ndarray, *tags: str) -> np.ndarray:
    place_of = {tag: place for place, tag in enumerate(tags)}
    codes, distinct = arrow.factorize(arrow.from_texts(cells.tolist()))
    has = np.zeros((len(distinct) + 1, len(tags)), bool)  # the last is for empty cells
    for code, cell in enumerate(distinct.to_pylist()):
        found = compound.tags_of(cell)
        found |= {*" ".join(found - place_of.keys()).split()}  # a list in memory comes as words
        has[code, [place_of[tag] for tag in found if tag in place_of]] = True
    return has[codes]


_RULES: dict[str, Callable[..., np.ndarray]] = {
    "span": lambda start, end: end - start,
    "code": _code,
    "letter": lambda cells, at: arrow.objects([(c or "")[at : at + 1] or None for c in cells]),
    "numbers": _numbers,
    "amount": lambda cells, of, *styles: amounts.totals(cells, _numbers(cells, *styles), of),
    "tags": _tags,
    "stem": compound.stems_of,
    "grade": grades.scores,
    "ratio": related.balance,
    "match": related.matches,
}

"""Columns that a table only implies, such as the time between two dates or the 12 in 12 kg.

A plan lists them, each as a rule's name, the positions of its columns, and any settings. It never
depends on the labels.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, takewhile
from typing import Any

import numpy as np

from labelsift.data import arrow, compound, spelling
from labelsift.data.dataset import Column, Kind, Style
from labelsift.data.names import name_words
from labelsift.data.screening import is_id_name
from labelsift.features import grades, related

Step = tuple[str, list[int], list[Any]]

_MOST_DATES, _SAMPLE = 5, 2_000
_LEAST_ROWS = 20  # for each code; fewer may have been labelled as one, and vouch for each other
_FEW_LEVELS, _MANY_LEVELS = 10, 40
_REPLACED = "replaced"
_MONTH = re.compile(r"\d{4}-\d\d")
_SEQUENCE = re.compile("[A-Za-z-]{8,300}")
_POSTCODE_WORDS = {"zip", "zipcode", "postcode", "postal", "pincode", "plz"}


def plan_derived(columns: Sequence[Column]) -> list[Step]:
    dates = [place for place, column in enumerate(columns) if column.kind == "date"]
    steps: list[Step] = [("span", [*pair], []) for pair in combinations(dates[:_MOST_DATES], 2)]
    for place, column in enumerate(columns):
        steps += [(rule, [place], settings) for rule, *settings in _own_rules(column)]
    steps += [("ratio", pair, []) for pair in related.amounts_in_step(columns)]
    return steps + [("match", pair, []) for pair in related.categories_alike(columns)]


def derived_columns(columns: Sequence[Column], plan: Sequence[Step]) -> list[Column]:
    made = []
    for rule, places, settings in plan:
        if rule != _REPLACED:
            values = _RULES[rule](*(columns[place].values for place in places), *settings)
            kind: Kind = "category" if values.dtype == object else "vector"
            made.append(Column(columns[places[0]].name, kind, values))
    return made


def still_read(columns: Sequence[Column], plan: Sequence[Step]) -> list[Column]:
    """Without the categories whose parts tell all. Their many rare values would only add chance."""
    replaced = {places[0] for rule, places, _ in plan if rule == _REPLACED}
    return [column for place, column in enumerate(columns) if place not in replaced]


def _own_rules(column: Column) -> Iterator[tuple]:
    words = name_words(column.name)
    postal = not _POSTCODE_WORDS.isdisjoint(words)
    if column.kind == "category":
        yield from _parts(column.values, postal)
    elif column.kind == "text":
        yield from (("letter", place) for place in range(_aligned_length(column.values)))
    elif column.kind == "number" and (postal or words[-1:] == ["code"] or is_id_name(column.name)):
        distinct = np.unique(column.values[np.isfinite(column.values)])
        if 2 < len(distinct) <= len(column.values) / _LEAST_ROWS and not (distinct % 1).any():
            yield ("code",)


def _parts(cells: np.ndarray, postal: bool) -> Iterator[tuple]:
    sample = list(filter(None, cells[:: 1 + len(cells) // _SAMPLE]))
    if grades.are_grades(levels := set(sample)):
        yield ("grade",)
    if len(levels) <= _FEW_LEVELS:
        return
    measures = compound.are_measures(sample) or all(map(_MONTH.fullmatch, levels))
    numeric = measures or (postal and all(map(str.isdecimal, levels)))
    if styles := _number_styles(sample) if numeric else []:
        yield "numbers", *styles
    elif tags := compound.few_tags(sample):
        yield "tags", *tags
        if _are_rare(cells, 5):
            yield (_REPLACED,)
        return
    if len(levels) > _MANY_LEVELS:
        replaced = measures and styles and _are_rare(cells, 5)
        if replaced or 1 < len(set(compound.stems_of(sample))) <= len(levels) / 4:
            yield ("stem",)  # even a lone unit, so that another one in new rows is noticed
            if replaced or _are_rare(cells, 2):
                yield (_REPLACED,)


def _aligned_length(cells: np.ndarray) -> int:
    """Of sequences such as DNA, in which a letter's place matters. 0 for any other texts."""
    some = list(filter(None, cells[:: 1 + len(cells) // 200]))
    aligned = len(set(map(len, some))) == 1 and all(map(_SEQUENCE.fullmatch, some))
    return len(some[0]) if aligned and len({*"".join(some)}) <= 25 else 0


def _number_styles(cells: list[str]) -> list[Style | None]:
    """One for each of the leading numbers that can be read."""
    parsed = (spelling.parse_numbers(each, False) for each in compound.numbers_within(cells))
    return [each.style for each in takewhile(lambda p: np.isfinite(p.values).any(), parsed)]


def _are_rare(cells: np.ndarray, rows_each: int) -> bool:
    return len(set(cells)) > max(len(cells) / rows_each, _MANY_LEVELS)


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
    "tags": _tags,
    "stem": compound.stems_of,
    "grade": grades.scores,
    "ratio": related.balance,
    "match": related.matches,
}

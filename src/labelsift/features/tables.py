"""Encode numbers, dates and categories: raw for trees, and scaled for distances."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from labelsift.common.views import Views
from labelsift.data.dataset import DAY, Column
from labelsift.data.spelling import is_missing, truth_value
from labelsift.features.gap_codes import gap_codes

Plan = dict[str, Any]
"""What was learnt about one column, as JSON values."""

_MAX_LEVELS = 250
MAX_ONE_HOT = 40
_MAX_SPARSE_LEVELS = 50_000
_MAX_FURTHER_LEVELS, _FURTHER_CELLS = 2_000, 1 << 27
_SAMPLE = 20_000


def fit_column(column: Column) -> Plan:
    if column.kind == "category":
        return {"levels": list(_repeated(column, _MAX_LEVELS))}
    sample = Column(column.name, column.kind, column.values[:: 1 + len(column.values) // _SAMPLE])
    return {"scales": [_fit_scale(numbers) for numbers in _numbers(sample)]}


def encode_table(columns: Sequence[Column], plans: Sequence[Plan]) -> Views:
    raw: list[np.ndarray] = []
    scaled: list[np.ndarray] = []
    categorical: list[int] = []
    for column, plan in zip(columns, plans, strict=True):
        if "levels" in plan:
            codes = level_codes(column.values, plan["levels"])
            categorical.append(len(raw))
            raw.append(codes)
            scaled.append(codes == np.arange(min(len(plan["levels"]), MAX_ONE_HOT))[:, None])
            continue
        for numbers, scale in zip(_numbers(column), plan["scales"], strict=True):
            centred, scores = _encoded(numbers, scale)
            raw.append(centred)
            scaled.append(scores)
    return Views(
        dense=np.ascontiguousarray(np.vstack(scaled, dtype=np.float32).T),
        table=np.stack(raw, axis=1),
        categorical=tuple(categorical),
        origin=np.repeat(np.arange(len(raw)), [len(block) for block in scaled]),
    )


def empty_rows(columns: Sequence[Column]) -> np.ndarray:
    """A mask of the rows in which every cell is missing."""
    empty = np.ones(len(columns[0].values), bool)
    for column in columns:
        if empty.any():
            empty &= column.gaps().reshape(len(empty), -1).all(axis=1)
    return empty


def many_levels(columns: Sequence[Column], plans: Sequence[Plan]) -> list[list[str | None]]:
    """For each column, its levels, if many rows have one that the scaled columns leave out."""

    def levels(column: Column, plan: Plan) -> list[str | None]:
        if len(plan.get("levels", ())) <= MAX_ONE_HOT:
            return []
        repeated = _repeated(column, _MAX_SPARSE_LEVELS)
        left_out = sum(list(repeated.values())[MAX_ONE_HOT:])
        return list(repeated) if left_out > len(column.values) / 10 else []

    found = list(map(levels, columns, plans, strict=True))
    return found if any(found) else []


def further_levels(categories: Sequence[Column]) -> list[list[str | None]]:
    """For each column, the levels that the scaled columns leave out, as far as memory allows."""
    most = MAX_ONE_HOT + _MAX_FURTHER_LEVELS
    found = [list(_repeated(column, most))[MAX_ONE_HOT:] for column in categories]
    if not any(found):
        return []
    room = _FURTHER_CELLS // (len(categories[0].values) * sum(map(bool, found)))
    return [levels[: room or 1] for levels in found]


def unseen_share(category: Column, further: Sequence[str | None]) -> float:
    """The share of rows whose level comes again, and yet has no column of its own."""
    counts = list(_repeated(category, len(category.values)).values())
    return sum(counts[MAX_ONE_HOT + len(further) :]) / len(category.values)


def one_hot_rows(columns: Sequence[Column], levels: Sequence[Sequence[str | None]]) -> Any:
    """Sparse rows of at most unit length, from the columns that have `levels`."""
    from scipy import sparse

    parts = []
    for column, own in zip(columns, levels, strict=True):
        if own:
            rows = np.flatnonzero(~np.isnan(codes := level_codes(column.values, own)))
            entries = np.ones(len(rows), np.float32), (rows, codes[rows].astype(np.intp))
            parts.append(sparse.csr_matrix(entries, (len(codes), len(own))))
    return sparse.hstack(parts, format="csr") / np.float32(len(parts) ** 0.5)


def level_codes(values: np.ndarray, levels: Sequence[str | None]) -> np.ndarray:
    """NaN for a value that is none of the levels, however another program would spell them."""
    code_of: dict[str | None, float] = {level: code for code, level in enumerate(levels)}
    if others := set(values) - code_of.keys():
        words = [level for level in levels[:5] if not is_missing(level)]
        yes_or_no = sorted(map(truth_value, words)) == [0, 1]

        def meaning(text: str | None) -> str | float | None:
            truth = truth_value(text)
            return truth if yes_or_no and truth in (0, 1) else loose_level(text)

        loose = {meaning(level): code for level, code in reversed(code_of.items())}
        code_of |= {text: loose.get(meaning(text), np.nan) for text in others}
    return np.fromiter(map(code_of.__getitem__, values), np.float32, len(values))


def loose_level(text: str | None) -> str | None:
    """What the spellings of one level have in common."""
    if text is None or (len(text) < 9 and is_missing(text)):
        return None
    whole = text.removesuffix(".0")
    return whole.lstrip("0") if whole.isdecimal() else text.casefold()


def _repeated(column: Column, most: int) -> dict[str | None, int]:
    """The commonest levels that occur more than once, with their counts.

    A word counts as its commonest spelling. In a short code, such as Aa, case may matter.
    """
    usual: dict[str | None, str | None] = {}
    counts: Counter[str | None] = Counter()
    for level, count in Counter(column.values).most_common():
        key = level.casefold() if level and len(level) > 2 else level
        counts[usual.setdefault(key, level)] += count
    return {level: count for level, count in counts.most_common(most) if count > 1}


def _numbers(column: Column) -> list[np.ndarray]:
    values = np.asarray(column.values, np.float64)
    values = np.where(np.isfinite(values), values, np.nan)
    if column.kind == "date":
        days = values / DAY
        return [days, days % 365.2425, (np.floor(days) + 3) % 7, days % 1]
    return list(values.reshape(len(values), -1).T)


def _fit_scale(numbers: np.ndarray) -> Plan:
    known = numbers[~np.isnan(numbers)]
    scale: Plan = {}
    if codes := gap_codes(known):
        scale = {"sentinel": codes, "apart": len(known) < len(numbers) or len(codes) > 1}
        known = known[~np.isin(known, codes)]
    median = float(np.median(known)) if len(known) else 0.0
    deviations = np.abs(known[known != median] - median)
    scale |= {"median": median, "spread": 1.0, "mean": 0.0, "deviation": 1.0}
    if len(deviations):
        scale["spread"] = 2 * float(np.median(deviations))
        squashed = _squash(known, scale)
        scale.update(mean=float(squashed.mean()), deviation=float(squashed.std()) + 1e-9)
    return scale | {"gaps": len(known) < len(numbers)}


def _encoded(numbers: np.ndarray, scale: Plan) -> tuple[np.ndarray, np.ndarray]:
    """Raw and scaled."""
    if "sentinel" in scale:
        given, marked = numbers, numbers == np.reshape(scale["sentinel"], (-1, 1))
        numbers = np.where(marked.any(axis=0), np.nan, numbers)
        if scale.get("apart"):  # each may mean something else than the other gaps do
            return _centred(given, scale), np.vstack([_scale(numbers, scale), marked])
    return _centred(numbers, scale), _scale(numbers, scale)


def _centred(numbers: np.ndarray, scale: dict[str, float]) -> np.ndarray:
    """That keeps the detail of large values, such as dates, in 32 bits."""
    centred = np.clip(numbers - scale["median"], -1e30, 1e30).astype(np.float32)
    # Trees split right beside 0, so the median must be 0 whether it was stored in 32 bits or 64.
    centred[np.abs(centred) < min(2e-7 * abs(scale["median"]), 1e-4 * scale["spread"])] = 0
    return centred


def _squash(numbers: np.ndarray, scale: dict[str, float]) -> np.ndarray:
    """Linear near the median and logarithmic far from it, so that long tails do not rule."""
    return np.arcsinh((numbers - scale["median"]) / scale["spread"])


def _scale(numbers: np.ndarray, scale: dict[str, float]) -> np.ndarray:
    scores = np.clip((_squash(numbers, scale) - scale["mean"]) / scale["deviation"], -5, 5)
    parts = [np.nan_to_num(scores), np.isnan(numbers)] if scale["gaps"] else [np.nan_to_num(scores)]
    return np.array(parts, np.float32)

"""The order of a survey's answers in English, such as "strongly agree" or "rarely"."""

from collections.abc import Collection

import numpy as np

_WORDS = {
    -3: "never terrible",
    -1: "disagree dissatisfied unsatisfied unlikely unimportant rarely seldom poor bad low",
    0: "neutral neither undecided sometimes occasionally fair average medium moderate",
    1: "agree satisfied likely important often frequently usually good high",
    3: "always excellent",
}
_SCORES = {word: score for score, words in _WORDS.items() for word in words.split()}
_STRENGTHS = dict.fromkeys(("strongly", "very"), 2.0) | {"somewhat": 0.5, "slightly": 0.3}
_STRENGTHS |= dict.fromkeys(("extremely", "completely"), 3.0)


def are_grades(levels: Collection[str]) -> bool:
    """Beside them there may be a few others, such as "don't know"."""
    if len(levels) > 20:
        return False
    found = [score for score in map(_score, levels) if not np.isnan(score)]
    return len(set(found)) > 2 and len(found) >= 0.7 * len(levels)


def scores(cells: np.ndarray) -> np.ndarray:
    score_of = {level: _score(level or "") for level in set(cells)}
    return np.fromiter(map(score_of.__getitem__, cells), float, len(cells))


def _score(answer: str) -> float:
    first, *rest = answer.casefold().replace("_", " ").split() or [""]
    if len(rest) == 1 and first in _STRENGTHS:
        return _STRENGTHS[first] * _SCORES.get(rest[0], np.nan)
    return np.nan if rest and first != "neither" else _SCORES.get(first, np.nan)

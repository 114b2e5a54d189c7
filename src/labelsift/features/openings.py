"""Skip the long headers or instructions before most texts. The encoder would read little else."""

import re
from collections.abc import Sequence
from itertools import groupby, takewhile

_LEAST_OPENING, _TELLING = 100, 40
_LEAST_EACH, _LEAST_TOGETHER = 0.05, 0.8  # shares of the texts


def shared_openings(texts: Sequence[str | None]) -> list[str]:
    """The one, or the few, that most of the texts begin with."""
    ordered = sorted(filter(None, texts[:: 1 + len(texts) // 1_000]))
    groups = [list(alike) for _, alike in groupby(ordered, lambda text: text[:_LEAST_OPENING])]
    least = max(_LEAST_EACH * len(ordered), 5)
    sizes = {_opening(group): len(group) for group in groups if len(group) >= least}
    found = [opening for opening in sizes if len(opening.strip()) >= _LEAST_OPENING]
    return found if sum(map(sizes.__getitem__, found)) >= _LEAST_TOGETHER * len(ordered) else []


def _opening(ordered: list[str]) -> str:
    spare = len(ordered) // 10
    shared = ordered[spare][: _shared_length(ordered[spare], ordered[-1 - spare])]
    return re.sub(r"\w{1,20}$", "", shared)  # it may end within a word


def _shared_length(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other, strict=False)))


def shortened(texts: Sequence[str], openings: Sequence[str] | str) -> list[str]:
    """Having an opening may tell something, so each keeps a few words that set it apart."""
    if not openings:
        return list(texts)
    openings = [openings] if isinstance(openings, str) else openings  # one, before format 7
    stubs = {opening: _stub(opening, openings) for opening in openings}

    def shorten(text: str) -> str:
        opening = next(filter(text.startswith, openings), None)
        return f"{stubs[opening]} {text[len(opening) :]}" if opening else text

    return list(map(shorten, texts))


def _stub(opening: str, openings: Sequence[str]) -> str:
    if len(openings) == 1:
        return opening.split()[0][:20]
    forks = sorted({_shared_length(opening, other) for other in openings if other != opening})
    return " ".join(opening[opening.rfind(" ", 0, at) + 1 : at + _TELLING] for at in forks)

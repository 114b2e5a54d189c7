"""Build HTML in which users' text stays text. A template engine would slow every audit."""

from collections.abc import Iterable
from numbers import Real
from pathlib import Path

from markupsafe import Markup, escape

STATIC = Path(__file__).parent / "static"
NOTHING = Markup()


def html(template: str, *values: object, **keyed: object) -> Markup:
    """Like `str.format`, but it escapes each value that is not markup itself."""
    escaped = {key: _escaped(value) for key, value in keyed.items()}
    return Markup(template.format(*map(_escaped, values), **escaped))  # Markup.format is slow


def _escaped(value: object) -> object:
    return value if isinstance(value, Markup | Real) else escape(value)


def joined(parts: Iterable[object], separator: str = "") -> Markup:
    return Markup(separator).join(parts)  # type: ignore[arg-type]


def styles(*names: str) -> Markup:
    return joined(Markup((STATIC / f"{name}.css").read_text("utf-8")) for name in names)


def clipped(text: str, length: int = 60) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def shortened(name: str, length: int = 60) -> str:
    """Cut in the middle: paths and the names of a taxonomy differ at their ends."""
    if len(name) <= length:
        return name
    return clipped(name, length // 3) + name[length // 3 - length :].lstrip()


def named(name: str, length: int = 60) -> Markup:
    """A class or column name that may wrap at its underscores."""
    return escape(shortened(name, length)).replace("_", Markup("_<wbr>"))


def percent(share: float) -> str:
    return f"{share:.1%}"


def chance(probability: float) -> str:
    """Never rounds to certainty."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"

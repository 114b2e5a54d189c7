"""Find columns by name, and the header among the first rows of a sheet."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

from labelsift.common.errors import InputError

HEADER_SAMPLE = 200
"""The header is among this many rows at the top."""

_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\0]")
_WHOLE = re.compile(r"^(\d+)\.0$")
_STRAIGHT = str.maketrans("‘’“”–", "''\"\"-")


def tidy(text: str) -> str:
    """Without the differences that cannot be seen."""
    return " ".join(_INVISIBLE.sub("", unicodedata.normalize("NFC", text)).split())


def plain(text: str) -> str:
    """Also without the differences between keyboards: full-width letters and curly quotes."""
    return tidy(unicodedata.normalize("NFKC", text).translate(_STRAIGHT))


def clean_text(text: str) -> str | None:
    """Free text as the same string, whichever system saved it; None if there is none."""
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\xa0", " ")
    return text.replace("\0", "").strip() or None


def loose(name: str) -> str:
    """What two spellings of one column name have in common."""
    return re.sub(r"[ _-]+", " ", plain(name).casefold())


def id_key(value: object) -> str:
    """The same for 7, 7.0, "7" and "7.0", since two files may hold an id as different types."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if isinstance(value, int) else _WHOLE.sub(r"\1", tidy(str(value)))


def name_words(name: str) -> list[str]:
    """`customerID` and `customer_id` both give customer, id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = [repr(str(name)[:60]) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def find_name(wanted: object, names: Iterable[str], where: str, thing: str = "column") -> str:
    """The one of `names` that is meant, whatever its case and spacing."""
    wanted, names = str(wanted), list(names)
    if wanted in names:
        return wanted
    for key in (tidy, loose):
        if len(matches := [name for name in names if key(name) == key(wanted)]) == 1:
            return matches[0]

    def distance(name: str) -> float:
        return -difflib.SequenceMatcher(None, loose(wanted), loose(name)).ratio()

    nearest = listing(sorted(names, key=distance), 5)
    raise InputError(
        f"{where} has no {thing} {wanted!r}. The nearest names are {nearest}.{_hint(names)}"
    )


def outer_names(name: str) -> list[str]:
    """The columns of objects that it may have come from: `a` and `a.b`, for `a.b.c`."""
    return [name[:at] for at, sign in enumerate(name) if sign == "."]


def matching(pattern: str, names: Collection[str]) -> list[str]:
    """Those that a name with a `*` stands for: as it is spelt or, failing that, loosely."""
    if "*" not in pattern or pattern in names:
        return []
    exact = [name for name in names if fnmatchcase(name, pattern)]
    return exact or [name for name in names if fnmatchcase(loose(name), loose(pattern))]


def count_wanted(row: Sequence[str], wanted: Sequence[str]) -> int:
    found = set(map(loose, wanted)).intersection(map(loose, row))
    return len(found) + sum(bool(matching(name, row)) for name in wanted)


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> int | None:
    """The position of the row that names the columns: titles above it fill few of their cells."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        return None
    usual = max(Counter(filter(None, filled)).items(), key=lambda pair: pair[::-1])[0]
    wide = [position for position, count in enumerate(filled) if count > usual / 2]
    # Above one column and its index, pandas writes a header with an empty first cell.
    indexed = [0] if usual == 2 and 0 not in wide and not "".join(rows[0][:1]).strip() else []
    naming = [position for position in indexed + wide[:20] if count_wanted(rows[position], wanted)]
    # A name that stands in different rows is a value, such as a class given in place of its column.
    alone = len({tuple(rows[position]) for position in naming}) == 1
    return naming[0] if alone else wide[0]


def column_names(header: Sequence[str], where: str) -> list[str]:
    """Tidy names that all differ. A column without one is called by its position."""
    names = [tidy(cell) or f"column {number}" for number, cell in enumerate(header, 1)]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{where}: two columns are named {twice[0]!r}. Rename one of them.{_hint(names)}"
        )
    return names


def _hint(names: Sequence[str]) -> str:
    if len(names) == 1 and len(re.split("[ ,;]+", names[0])) > 2:
        return " It has one column only: save it with commas or tabs between the cells."
    data = any(re.fullmatch(r"-?\d+[.,]\d+(e[+-]\d+)?", name) for name in names)
    return " If the first row holds data, put a row of names above it." if data else ""

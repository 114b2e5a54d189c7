"""Take the words out of e-mails, chats, web pages and posts, or the encoder would read little but
headers, markup and ids."""

import html
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from labelsift.data.nested import written_value

_HEADERS = re.compile(r"(?:[A-Za-z][\w-]*:.*\n(?:[ \t].*\n)*){3,}+\n")
_PAGE = re.compile(r"(?i)(<\?xml[^<>]*>\s*)?<(!doctype html|html|head|body)\b")
_MARKUP = re.compile(
    r"(?is)<(script|style|nav)(?=[\s>]).*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)|<[a-z/!?][^<>]*>"
)
_HANDLES = re.compile(r"^RT |(?<!\w)@(\w+):? ?|https?://t\.co/\w+ ?")


def are_wrapped(texts: Sequence[str | None]) -> bool:
    return _share(texts, lambda text: unwrapped(text) != text) > 0.5


def are_pages(texts: Sequence[str | None]) -> bool:
    return _share(texts, _PAGE.match) > 0.5


def have_handles(texts: Sequence[str | None]) -> bool:
    """As posts do. Source code, whose decorators look alike, comes in lines."""
    return _share(texts, lambda text: text.count("\n") < 3 and _HANDLES.search(text)) > 0.25


def usual_handles(texts: Sequence[str]) -> list[str]:
    """Those that many posts have, such as an airline's, say what they are about."""
    some = texts[:: 1 + len(texts) // 2_000]
    counts = Counter(name for text in some for name in {*_HANDLES.findall(text.casefold())})
    return sorted(name for name in counts if name and counts[name] > max(len(some) / 100, 4))


def without_handles(text: str, usual: Collection[str]) -> str:
    kept = _HANDLES.sub(lambda found: found[0] * ((found[1] or "").casefold() in usual), text)
    return kept.strip() or text


def unwrapped(text: str | None) -> str | None:
    """A mail's subject, body and sender, a chat's turns, or the words that a page shows. Any other
    text stays as it is."""
    if not text:
        return text
    if _HEADERS.match(text):
        from email.parser import HeaderParser

        mail = HeaderParser().parsestr(text)
        if "From" in mail:
            fields = [v for name, v in mail.items() if name.lower() == "subject" or _is_prose(v)]
            return "\n".join([*fields, str(mail.get_payload()), mail["From"]]).strip()
    if text.startswith("[{"):
        with suppress(KeyError, TypeError):
            return "\n".join(map(_turn, written_value(text)))
    if _PAGE.match(text):
        return " ".join(html.unescape(_MARKUP.sub(" ", text)).split()) or text
    return text


def _share(texts: Sequence[str | None], holds: Callable[[str], object]) -> float:
    some = list(filter(None, texts[:: 1 + len(texts) // 50]))
    return sum(bool(holds(text)) for text in some) / max(len(some), 1)


def _is_prose(field: str) -> bool:
    """As the message of a web form is, and unlike an address or a date."""
    return len(field.split()) > 2 and not re.search(r"[@;=<]|\d:\d", field)


def _turn(turn: dict) -> str:
    if "role" not in turn:
        return turn["from"] + ": " + turn["value"]  # fails on a payment, whose value is a number
    return f"{turn['role']}: {turn['content'] or ''} {turn.get('tool_calls') or ''}".strip()

"""Take the words out of e-mails and chats, whose headers and ids would be all the encoder reads."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

_HEADERS = re.compile(r"(?:[A-Za-z][\w-]*:.*\n(?:[ \t].*\n)*){3,}+\n")


def are_wrapped(texts: Sequence[str | None]) -> bool:
    some = list(filter(None, texts[:: 1 + len(texts) // 50]))
    return sum(unwrapped(text) != text for text in some) > len(some) / 2


def unwrapped(text: str | None) -> str | None:
    """A mail's subject, body and sender, or a chat's turns. Any other text stays as it is."""
    if text and _HEADERS.match(text):
        from email.parser import HeaderParser

        mail = HeaderParser().parsestr(text)
        if "From" in mail:
            fields = [v for name, v in mail.items() if name.lower() == "subject" or _is_prose(v)]
            return "\n".join([*fields, str(mail.get_payload()), mail["From"]]).strip()
    if text and text.startswith("[{"):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            return "\n".join(map(_turn, json.loads(text)))
    return text


def _is_prose(field: str) -> bool:
    """As the message of a web form is, and unlike an address or a date."""
    return len(field.split()) > 2 and not re.search(r"[@;=<]|\d:\d", field)


def _turn(turn: dict) -> str:
    return f"{turn['role']}: {turn['content'] or ''} {turn.get('tool_calls') or ''}".strip()

"""Take the words out of e-mails and chats, whose headers and ids would be all the encoder reads."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from email.parser import HeaderParser

_HEADERS = re.compile(r"(?:[A-Za-z][\w-]*:.*\n(?:[ \t].*\n)*){3,}+\n")


def are_wrapped(texts: Sequence[str | None]) -> bool:
    some = list(filter(None, texts[:: 1 + len(texts) // 50]))
    return sum(unwrapped(text) != text for text in some) > len(some) / 2


def unwrapped(text: str | None) -> str | None:
    """A mail's subject, body and sender, or a chat's turns. Any other text stays as it is."""
    if text and _HEADERS.match(text):
        mail = HeaderParser().parsestr(text)
        if "From" in mail:
            return f"{mail.get('Subject', '')}\n{mail.get_payload()}\n{mail['From']}".strip()
    if text and text.startswith("[{"):
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            return "\n".join(f"{turn['role']}: {turn['content']}" for turn in json.loads(text))
    return text

"""Text files as UTF-8, and the way back to their own encoding."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from labelsift.common.errors import InputError

_CANDIDATES = ["utf_8", "utf_16", "cp1252"]
_BY_MARK = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class TextFile:
    path: Path
    content: bytes
    """UTF-8, without a byte-order mark."""
    encoding: str
    mark: bytes
    """The byte-order mark as UTF-8, if the file has one."""
    guessed: bool = False
    lines_before: int = 0
    """Where this is a piece of a file."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def notes(self) -> list[str]:
        note = f"{self.name} was read as Windows-1252. If letters look wrong, give --encoding."
        return [note] if self.guessed else []

    def line_at(self, position: int) -> int:
        return self.lines_before + len((self.content[:position] + b".").splitlines())

    def restore(self, content: bytes) -> bytes:
        """Changed content, in the encoding that the file had."""
        if self.encoding == "utf-8":
            return self.mark + content
        try:
            return (self.mark + content).decode().encode(self.encoding)
        except UnicodeEncodeError as error:
            letters = error.object[error.start : error.end]
            raise InputError(
                f"{letters!r} cannot be written in {self.encoding}, the encoding of {self.name}. "
                "Save the file as UTF-8 and audit it again."
            ) from error


def read_text_file(path: Path, encoding: str | None = None) -> TextFile:
    return as_text_file(path, path.read_bytes(), encoding)


def as_text_file(path: Path, raw: bytes, encoding: str | None) -> TextFile:
    try:
        codec = codecs.lookup(encoding or _detect(raw)).name.removesuffix("-sig")
        codec = _BY_MARK.get(raw[:2], codec) if codec == "utf-16" else codec
        content = raw if codec == "utf-8" and raw.isascii() else raw.decode(codec).encode()
    except (LookupError, UnicodeError) as error:
        raise InputError(
            f"{path.name} is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. "
            "Save it as UTF-8, or name its encoding with --encoding."
        ) from error
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    guessed = encoding is None and codec == "cp1252"
    return TextFile(path, content.removeprefix(mark), codec, mark, guessed)


def _detect(raw: bytes) -> str:
    if raw.isascii():
        return "utf_8"
    # Tables and short texts look like chaos to the library, so that none is refused for it.
    matches = from_bytes(raw, cp_isolation=_CANDIDATES, threshold=100, preemptive_behaviour=False)
    return min((match.encoding for match in matches), key=_CANDIDATES.index, default="utf_8")

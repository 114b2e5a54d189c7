"""Write outputs whole or not at all."""

import errno
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a free path beside `target`; what the block makes there then takes its place.

    A file replaces a file. A folder replaces only an empty folder.
    """
    target = target.absolute()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(4)}.draft{target.suffix}")
    try:
        with _blaming(target):
            yield draft
            draft.replace(target)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_files(folder: Path) -> Iterator[Path]:
    """Yield an empty folder. Only when the block has filled it do its files move into `folder`,
    whose other files stay."""
    if not folder.exists():
        with atomic(folder) as draft:
            draft.mkdir()
            yield draft
        return
    with _blaming(folder), TemporaryDirectory(prefix=".draft", dir=folder) as name:
        yield Path(name)
        try:
            _move_files(Path(name), folder)
        except KeyboardInterrupt:  # some files have moved, and they belong together
            _move_files(Path(name), folder)
            raise


def _move_files(source: Path, target: Path) -> None:
    for path in sorted(source.iterdir()):
        path.replace(target / path.name)


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    """A failed write names no file, or a draft that is gone by the time anyone reads it."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM or ".draft" in str(error.filename):
            error.filename = str(target)
        raise

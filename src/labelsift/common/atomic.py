"""Write outputs whole or not at all."""

import errno
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from labelsift.common.destination import real_place

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(target: Path, displace: bool = False) -> Iterator[Path]:
    """Yield a free path beside `target`; what the block makes there then takes its place.

    A file replaces a file. A folder replaces only an empty folder, unless it is to `displace` one.
    """
    suffix, target = target.suffix, real_place(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{secrets.token_hex(4)}.draft{suffix}")
    try:
        with _blaming(target):
            yield draft
            if draft.is_dir() and target.is_dir() and (displace or not any(target.iterdir())):
                _swap_folders(draft, target)
            else:
                _replace(draft, target)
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
    """Tables go first: if a spreadsheet has one locked, the earlier files then stay together."""
    for path in sorted(source.iterdir(), key=lambda path: (path.suffix != ".csv", path)):
        _replace(path, target / path.name)


def _replace(draft: Path, target: Path) -> None:
    """What was private stays private."""
    if target.exists() and not target.is_symlink():
        shutil.copymode(target, draft)
    draft.replace(target)


def _swap_folders(draft: Path, target: Path) -> None:
    shutil.copymode(target, draft)
    earlier = draft.with_name(f"{draft.name}.replaced")
    try:
        target.rename(earlier)
        draft.rename(target)
    finally:
        if not target.exists():
            earlier.rename(target)
        shutil.rmtree(earlier, ignore_errors=True)


@contextmanager
def _blaming(target: Path) -> Iterator[None]:
    """A failed write names no file, or a draft that is gone by the time anyone reads it."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM or ".draft" in str(error.filename):
            moved_to = str(error.filename2 or ".draft")
            error.filename = str(target) if ".draft" in moved_to else moved_to
        raise

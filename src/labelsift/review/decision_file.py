"""The SQLite file of decisions. They are hours of a person's work, so it has a backup."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from labelsift.auditing.folder import DECISIONS
from labelsift.common.atomic import atomic
from labelsift.common.errors import InputError

BACKUP = "decisions.backup.sqlite"
FORMAT_VERSION = 1

# A log: a row's latest entry counts, so removing a batch brings back what it had replaced.
# `truth` is the class that the reviewer settled on, which stays true if the label is edited.
_SCHEMA = f"""
CREATE TABLE batches (id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TABLE editions (
    id INTEGER PRIMARY KEY, label_column TEXT, file TEXT, keys TEXT, labels TEXT, shuffled INTEGER,
    UNIQUE (label_column, file, keys, labels));
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY, batch INTEGER NOT NULL REFERENCES batches,
    dropped INTEGER NOT NULL, truth TEXT, teaches INTEGER NOT NULL,
    edition INTEGER NOT NULL REFERENCES editions,
    row INTEGER, key INTEGER, given TEXT,
    copies INTEGER, places INTEGER, tally INTEGER, twins INTEGER, twin INTEGER);
PRAGMA user_version = {FORMAT_VERSION};
"""
# Files from before 0.15 lack it, and releases from then pass over it.
_CLASSES = """CREATE TABLE IF NOT EXISTS classes (
    edition INTEGER PRIMARY KEY REFERENCES editions, names TEXT NOT NULL)"""


class DecisionFile:
    """A file that is damaged, missing or another review's is refused, and never repaired unasked:
    the next write would replace the backup."""

    def __init__(self, folder: Path) -> None:
        self._path, self._backup = folder / DECISIONS, folder / BACKUP

    def exists(self) -> bool:
        """Whether anything was ever decided. Raises InputError if that has been lost."""
        # In this order, since another process may be making both.
        backed_up = self._backup_identity() is not None
        if self._path.exists():
            with self._open() as db:
                return self._is_set_up(db)
        if backed_up:
            raise self._refusal("it is missing")
        return False

    def last_written(self) -> datetime:
        return datetime.fromtimestamp(self._path.stat().st_mtime, UTC)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One transaction on a file that `exists`."""
        with self._open() as db:
            yield db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on disk when the block has ended."""
        self.exists()
        with self._open("IMMEDIATE") as db:
            if not self._is_set_up(db):
                for statement in _SCHEMA.split(";\n"):  # `executescript` would commit
                    db.execute(statement)
            db.execute(_CLASSES)
            if not _pragma(db, "application_id"):  # it tells this review's file from another's
                db.execute(f"PRAGMA application_id = {secrets.randbits(31)}")
            yield db
        # The decision itself is safe by now, so a backup that finds no room must not undo it.
        with suppress(OSError, InputError), self._open("IMMEDIATE") as db:
            if db.execute("PRAGMA quick_check").fetchone() == ("ok",):
                with atomic(self._backup) as draft:
                    draft.write_bytes(db.serialize())

    def _is_set_up(self, db: sqlite3.Connection) -> bool:
        version, identity = _pragma(db, "user_version"), _pragma(db, "application_id")
        if version > FORMAT_VERSION:
            raise InputError(f"{self._path} is from a later labelsift. Upgrade to read it.")
        size = self._path.stat().st_size
        if not size and self._backup_identity() is None:  # the first decision was cut short
            return False
        if not size:
            raise self._refusal("it is empty")
        if size < _pragma(db, "page_count") * _pragma(db, "page_size"):
            raise self._refusal("it is cut short")
        if not version or self._backup_identity() not in (None, identity):
            raise self._refusal("it is not this review's file")
        return True

    def _backup_identity(self) -> int | None:
        if not self._backup.exists():  # `as_uri` would import urllib and ssl on every audit
            return None
        address = f"{self._backup.absolute().as_uri()}?mode=ro"
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(address, uri=True)) as db:
            if _pragma(db, "user_version"):
                return _pragma(db, "application_id")
        return None

    @contextmanager
    def _open(self, lock: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=30)) as db, db:
                db.execute(f"BEGIN {lock}")
                yield db
        except sqlite3.DatabaseError as error:
            kind = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if kind in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise self._refusal(f"it is damaged ({error})") from error
            full = kind in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
            advice = " If the disk is full, free some space and try again." if full else ""
            raise InputError(
                f"Cannot use the decisions in {self._path}: {error}.{advice} Earlier ones are safe."
            ) from error

    def _refusal(self, problem: str) -> InputError:
        remedy = "Put a sound copy in its place, or move it away to start the review afresh."
        if self._backup_identity() is not None:
            remedy = (
                f"To get them back, copy {BACKUP} to {DECISIONS}. "
                "To start the review afresh, move both away."
            )
        return InputError(f"Cannot use the decisions in {self._path}: {problem}. {remedy}")


def _pragma(db: sqlite3.Connection, name: str) -> int:
    return db.execute(f"PRAGMA {name}").fetchone()[0]

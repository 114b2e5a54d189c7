"""Embeddings kept on disk by content and model, so that none is computed twice."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from labelsift.common.errors import InputError
from labelsift.common.parallel import blocks
from labelsift.common.progress import Progress

Batches = Iterator[tuple[Sequence[int], np.ndarray]]
"""Finished work: row numbers, and a vector for each."""

_PATIENCE = 60.0  # seconds to wait for another program's lock
_ELSEWHERE = "or set LABELSIFT_CACHE to another folder"


class _DamageError(Exception):
    """The file's content cannot be trusted."""


def content_key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


def cache_folder() -> Path:
    folder = Path(os.environ.get("LABELSIFT_CACHE") or user_cache_path("labelsift")).expanduser()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the cache folder {folder} ({error.strerror}). Mend that, {_ELSEWHERE}."
        ) from error
    return folder


def cached_embeddings(
    model: str,
    keys: Sequence[bytes],
    embed: Callable[[list[int]], Batches],
    step: str,
    progress: Progress,
) -> np.ndarray:
    """A vector for each key. `embed` is given one row for each key that is not stored yet.

    Each batch is stored as it comes, so a killed run loses only those under way. A damaged cache
    is begun afresh.
    """
    path = cache_folder() / f"embeddings-v1-{content_key(model.encode()).hex()}.sqlite"
    for _ in range(2):
        try:
            with closing(_opened(path)) as store:
                return _filled(store, keys, embed, lambda done, total: progress(step, done, total))
        except sqlite3.DatabaseError as error:
            if _code(error) not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise _refusal(path, error) from error
        except _DamageError:
            pass
        for suffix in ("-wal", "-shm", ""):
            with suppress(OSError):
                Path(f"{path}{suffix}").unlink()
    raise InputError(f"The embedding cache {path} is damaged. Delete it, {_ELSEWHERE}.")


def _opened(path: Path) -> sqlite3.Connection:
    deadline = time.monotonic() + _PATIENCE
    while True:
        store = sqlite3.connect(path, timeout=_PATIENCE)
        try:
            store.execute("PRAGMA journal_mode=WAL")
            store.execute("PRAGMA synchronous=NORMAL")
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            return store
        except sqlite3.DatabaseError as error:
            store.close()
            # SQLite does not wait by itself where two processes set up a new file at once.
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.05)


def _filled(
    store: sqlite3.Connection,
    keys: Sequence[bytes],
    embed: Callable[[list[int]], Batches],
    report: Callable[[int, int], None],
) -> np.ndarray:
    row_of = {key: row for row, key in enumerate(keys)}
    done, count = np.zeros(len(keys), bool), 0

    def fresh() -> Batches:
        missing = sorted(key for key, row in row_of.items() if not done[row])
        for rows, vectors in embed([row_of[key] for key in missing]) if missing else ():
            halves = vectors.astype("<f2")
            entries = [(keys[row], half.tobytes()) for row, half in zip(rows, halves, strict=True)]
            with store:
                store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", entries)
            yield rows, halves

    result = np.empty((0, 0), np.float32)
    for rows, vectors in chain(_stored(store, row_of), fresh()):
        if not count:
            result = np.empty((len(keys), vectors.shape[1]), np.float32)
        if vectors.shape[1] != result.shape[1]:
            raise _DamageError
        result[rows], done[rows] = vectors, True
        report(count := count + len(rows), len(row_of))
    repeats = np.flatnonzero(~done)
    for block in blocks(len(repeats), 4_096):
        result[repeats[block]] = result[[row_of[keys[row]] for row in repeats[block]]]
    return result


def _stored(store: sqlite3.Connection, row_of: dict[bytes, int]) -> Batches:
    keys = list(row_of)
    for block in blocks(len(keys), 900):
        marks = ",".join("?" * len(keys[block]))
        query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
        if not (found := dict(store.execute(query, keys[block]))):
            continue
        try:
            vectors = np.stack([np.frombuffer(vector, "<f2") for vector in found.values()])
        except (TypeError, ValueError) as error:
            raise _DamageError from error
        if not np.isfinite(vectors).all() or not found.keys() <= row_of.keys():
            raise _DamageError
        yield [row_of[key] for key in found], vectors


def _code(error: sqlite3.Error) -> int:
    """Without the detail that SQLite adds in the higher bits."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _refusal(path: Path, error: sqlite3.Error) -> InputError:
    if _code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return InputError(
            f"Another program has locked the embedding cache {path}. Let it finish, {_ELSEWHERE}."
        )
    if _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return InputError(
            f"Cannot write the embedding cache {path} ({error}). Make room on that disk, "
            f"{_ELSEWHERE}. What is embedded so far is kept."
        )
    return InputError(f"Cannot use the embedding cache {path} ({error}). Delete it, {_ELSEWHERE}.")

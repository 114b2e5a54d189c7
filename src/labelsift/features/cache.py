"""Embeddings kept on disk by content and model, so that none is computed twice."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from labelsift.common.errors import InputError
from labelsift.common.parallel import blocks
from labelsift.common.progress import Progress

Batches = Iterator[tuple[Sequence[int], np.ndarray]]
"""Finished work: row numbers, and a vector for each."""


def content_key(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


def cache_folder() -> Path:
    folder = Path(os.environ.get("LABELSIFT_CACHE") or user_cache_path("labelsift"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def cached_embeddings(
    model: str,
    keys: Sequence[bytes],
    embed: Callable[[list[int]], Batches],
    step: str,
    progress: Progress,
) -> np.ndarray:
    """A vector for each key. `embed` is given one row for each key that is not stored yet."""
    path = cache_folder() / f"embeddings-v1-{content_key(model.encode()).hex()}.sqlite"
    row_of = {key: row for row, key in enumerate(keys)}
    try:
        with closing(sqlite3.connect(path, timeout=60)) as store:
            store.execute("PRAGMA journal_mode=WAL")
            store.execute("PRAGMA synchronous=NORMAL")
            store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
            found = _look_up(store, list(row_of))
            missing = [row_of[key] for key in sorted(row_of.keys() - found.keys())]
            for rows, vectors in embed(missing) if missing else ():
                halves = vectors.astype("<f2")
                new = {keys[row]: half.tobytes() for row, half in zip(rows, halves, strict=True)}
                with store:
                    store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
                found.update(new)
                progress(step, len(found), len(row_of))
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"Cannot use the embedding cache {path} ({error}). "
            "Delete it, or set LABELSIFT_CACHE to another folder."
        ) from error
    stored = np.frombuffer(b"".join(found[key] for key in keys), "<f2")
    return stored.reshape(len(keys), -1).astype(np.float32)


def _look_up(store: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    for block in blocks(len(keys), 900):
        marks = ",".join("?" * len(keys[block]))
        query = f"SELECT key, vector FROM vectors WHERE key IN ({marks})"
        found.update(store.execute(query, keys[block]))
    return found

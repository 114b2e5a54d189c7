"""Embedding streams through the cache, and survives what can happen to a long run."""

import signal
import sqlite3
import subprocess
import sys
import tracemalloc
from contextlib import closing

import numpy as np
import pytest

from labelsift import InputError
from labelsift.common.parallel import blocks, cores, thread_map
from labelsift.features import cache, texts


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LABELSIFT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def embed_numbers(count, asked=None, model="model"):
    def embed(rows):
        for block in blocks(len(rows), 100):
            (asked if asked is not None else []).extend(rows[block])
            yield rows[block], np.outer(np.array(rows[block]) % 1_000, np.ones(384))

    keys = [cache.content_key(b"%d" % row) for row in range(count)]
    vectors = cache.cached_embeddings(model, keys, embed, "", lambda *_: None)
    assert np.array_equal(vectors[:, -1], np.arange(count) % 1_000)
    return vectors


def test_a_killed_run_resumes_where_it_was():
    written = [f"parcel {number} " + "is very late " * (number % 9) for number in range(200)]
    program = f"""
import sys
from labelsift.features.texts import QUICK_MODEL, embed_texts

def report(step, done, total):
    if done >= 60:
        print(done, flush=True)
        sys.stdin.read()

embed_texts({written!r}, QUICK_MODEL, progress=report)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        reached = int(process.stdout.readline())
        process.kill()
    assert process.returncode == -signal.SIGKILL
    reports = []
    vectors = texts.embed_texts(
        written, texts.QUICK_MODEL, lambda _, *counts: reports.append(counts)
    )
    assert reports[0] == (reached, 200)
    assert reports[-1] == (200, 200)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=0.01)


def test_little_is_held_beside_the_result():
    for _ in ("embedding", "reading"):
        tracemalloc.start()
        size = embed_numbers(12_000).nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.4 * size


def test_jobs_are_taken_only_a_little_ahead():
    jobs = iter(range(10**9))
    assert next(thread_map(abs, jobs)) == 0
    assert next(jobs) < 100 * cores()


def shorten_a_vector(path):
    with closing(sqlite3.connect(path)) as store, store:
        store.execute("UPDATE vectors SET vector = x'0000' WHERE rowid = 7")


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"no database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:50_000]),
        shorten_a_vector,
    ],
)
def test_a_damaged_file_is_rebuilt_and_other_models_keep_theirs(folder, damage):
    embed_numbers(300)
    (path,) = folder.iterdir()
    embed_numbers(10, model="other")
    damage(path)
    embed_numbers(300)
    embed_numbers(300, asked := [])
    embed_numbers(10, asked, "other")
    assert not asked


def test_a_locked_cache_is_named_and_left_whole(folder, monkeypatch):
    monkeypatch.setattr(cache, "_PATIENCE", 0.05)
    embed_numbers(100)
    with closing(sqlite3.connect(*folder.iterdir())) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(InputError, match="Another program has locked"):
            embed_numbers(150)
    embed_numbers(150, asked := [])
    assert len(asked) == 50


def test_a_full_disk_says_so_and_keeps_what_is_done(monkeypatch):
    def cramped(path, opened=cache._opened):
        store = opened(path)
        store.execute("PRAGMA max_page_count=100")  # SQLite's own limit, with a full disk's error
        return store

    with monkeypatch.context() as patch:
        patch.setattr(cache, "_opened", cramped)
        with pytest.raises(InputError, match="Make room"):
            embed_numbers(1_000)
    embed_numbers(1_000, asked := [])
    assert 0 < len(asked) < 800


def test_a_cache_folder_that_cannot_be_made(folder):
    folder.write_text("a file")
    with pytest.raises(InputError, match="LABELSIFT_CACHE"):
        embed_numbers(1)

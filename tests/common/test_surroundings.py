"""Outputs, caches and threads, among the rest of a user's machine."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from sklearn.datasets import load_iris
from threadpoolctl import threadpool_info, threadpool_limits

import labelsift
from labelsift import InputError
from labelsift.common.atomic import atomic, atomic_files
from labelsift.common.parallel import own_threads
from labelsift.features.cache import cache_folder
from labelsift.features.models import identity


def write(path, text):
    with atomic(path) as draft:
        draft.write_text(text)


def test_what_was_private_stays_private(tmp_path):
    (file := tmp_path / "file").touch(0o600)
    (model := tmp_path / "model").mkdir(0o700)
    write(file, "new")
    with atomic_files(tmp_path) as draft:
        (draft / "file").write_text("newer")
    with atomic(model, displace=True) as draft:
        draft.mkdir()
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, model)] == [0o600, 0o700]


@pytest.mark.parametrize(("mode", "then"), [(0o644, "new"), (0o444, "old")])
def test_a_link_is_followed_unless_into_a_read_only_store(tmp_path, mode, then):
    (real := tmp_path / "real").write_text("old")
    real.chmod(mode)
    (link := tmp_path / "link").symlink_to(real)
    write(link, "new")
    assert (link.read_text(), real.read_text()) == ("new", then)


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="a device or a pipe"):
        write(pipe, "new")


def test_an_interrupted_swap_brings_the_earlier_folder_back(tmp_path, monkeypatch):
    def rename(self, target):
        if self == draft:
            raise KeyboardInterrupt
        os.rename(self, target)  # noqa: PTH104

    write(tmp_path / "model/weights", "old")
    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "model", displace=True) as draft:
        draft.mkdir()
    assert [path.name for path in tmp_path.rglob("*")] == ["model", "weights"]


def test_overlapping_audits_give_the_threads_back():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = own_threads(), own_threads()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == {2}


def test_weights_are_known_by_their_content(tmp_path):
    for name, content in zip("abc", ("one", "one", "two"), strict=True):
        (tmp_path / name).write_text(content)
    assert identity(tmp_path / "a") == identity(tmp_path / "b") != identity(tmp_path / "c")


def test_the_cache_may_be_named_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LABELSIFT_CACHE", "~/vectors")
    assert cache_folder() == tmp_path / "vectors"


def test_an_audit_moves_with_its_data(tmp_path):
    (data := tmp_path / "old/data/iris.csv").parent.mkdir(parents=True)
    load_iris(as_frame=True).frame.to_csv(data, index=False)
    labelsift.audit(data, label="target").save(tmp_path / "old/iris.audit")
    new = shutil.move(tmp_path / "old", tmp_path / "new")
    (new / "iris.csv").write_text("another file of that name")
    labelsift.fix(new / "iris.audit", fixed := new / "fixed.csv", auto="drop")
    assert fixed.read_text().startswith("sepal length")

"""On a private Ray with two workers, which is bound to loopback."""

import io
import os
import signal
import socket
import sys
import threading
import time
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import make_blobs

import labelsift
from labelsift import InputError
from labelsift.auditing import parts
from labelsift.cluster import assess_on_ray
from labelsift.cluster.session import ray_session
from labelsift.cluster.shards import Shards
from labelsift.cluster.spreading import map_shards
from labelsift.features import Featurizer


def write_shards(folder):
    """Sorted by label, so that no file has all classes. The folders' names make a column."""
    X, y = make_blobs(1_800, 5, centers=3, cluster_std=2, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(patient=np.arange(1_800) // 3)
    table["colour"] = np.where(X[:, 0] > 0, "red", None)
    table["kind"] = np.array(["ant", "bee", "cow"])[(y + (np.arange(1_800) % 10 == 0)) % 3]
    table = pd.concat([table, table[:20]]).sort_values("kind").assign(id=range(1_820))
    for number, name in enumerate(["site=a/train-0", "site=a/train-1", "site=b/test-0"]):
        (path := folder / f"{name}.parquet").parent.mkdir(exist_ok=True)
        table[number * 700 :][:700].to_parquet(path, index=False, row_group_size=300)


def assert_same(ours, theirs):
    for name in (field.name for field in fields(ours) if field.name != "labels"):
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name), name)
    assert ours.labels.classes == theirs.labels.classes


def children():
    """The command lines of the processes that this one has started."""
    lists = Path("/proc/self/task").glob("*/children")
    return [
        Path(f"/proc/{pid}/cmdline").read_text() for f in lists for pid in f.read_text().split()
    ]


def agrees_although_a_worker_is_killed(folder):
    write_shards(folder)
    mark = folder / "_worker"

    class Stalling(Featurizer):
        def fit_part(self, *arguments, **options):
            try:
                with mark.open("x") as file:
                    file.write(f"{os.getpid()}\n")
            except FileExistsError:
                return super().fit_part(*arguments, **options)
            time.sleep(600)
            raise AssertionError("this worker should have been killed")

    def kill_the_stalled_worker():
        while not (mark.exists() and mark.read_text().endswith("\n")):
            time.sleep(0.05)
        os.kill(int(mark.read_text()), signal.SIGKILL)

    threading.Thread(target=kill_the_stalled_worker, daemon=True).start()
    steps, options = {}, {"label": "kind", "group": "patient"}
    spread = assess_on_ray(
        folder,
        address=None,
        featurizer=Stalling(),
        progress=lambda step, *counts: steps.update({step: counts}),
        **options,
    )
    assert mark.exists()
    assert steps["Weighing the labels"] == (3, 3)
    assert (spread.verdict != "ok").sum() > 100
    assert set(spread.splits) == {"train", "test"}
    assert_same(spread, labelsift.audit(folder, **options).assessment)


def embeds_texts_and_images_by_shard(path):
    def picture(row):
        Image.new("RGB", (8, 8), (250 * (row % 2), 9 * row, 0)).save(sink := io.BytesIO(), "png")
        return sink.getvalue()

    texts = [f"{['a late goal in match', 'stir the sauce for meal'][r % 2]} {r}" for r in range(12)]
    table = pd.DataFrame({"text": texts, "image": map(picture, range(12)), "y": np.arange(12) % 2})
    table.to_parquet(path)
    spread = labelsift.audit(path, label="y", text=["text"], ray=True).assessment
    assert_same(spread, labelsift.audit(path, label="y", text=["text"]).assessment)


def reads_a_shard_without_usable_cells(folder):
    X, y = make_blobs(210, 3, centers=3, random_state=0)
    table = pd.DataFrame({"price": X[:, 0].round(2).astype(str), "vector": list(X), "kind": y})
    table["queue"] = np.array(["p", "q", "r"])[np.where(np.arange(210) % 6, y, (y + 1) % 3)]
    table["log"] = [f'{{"size": {{"bytes": {size:.2f}}}}}' for size in X[:, 1]]
    table["meta"] = [{"user": row // 2, "place": [*X[row]]} for row in range(210)]
    table.loc[205:, ["price", "vector", "log"]] = ["pending", None, "{}"]
    table.loc[209, "log"] = "timeout"
    folder.mkdir()
    table[:205].to_parquet(folder / "part-0.parquet", index=False)
    table[205:].to_parquet(folder / "part-1.parquet", index=False)
    spread = labelsift.audit(folder, label="kind", group="meta.user", ray=True).assessment
    assert spread.columns["meta.place"] == "vector"
    assert spread.columns["log.size.bytes"] == "number"
    assert any("mirrors the label" in note for note in spread.notes)
    assert_same(spread, labelsift.audit(folder, label="kind", group="meta.user").assessment)

    def refusing(shard):
        raise InputError("No such cell.")

    with pytest.raises(InputError, match=r"^No such cell\.$"):
        map_shards(Shards.of(folder, 1), refusing, "Reading", lambda *_: None)


def passes_a_workers_refusal_on(path):
    with pytest.raises(InputError, match=r"^The model folder \S+ has no [^\n]*$"):
        labelsift.audit(path, label="y", text=["text"], text_model=path.parent, ray=True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_on_a_local_cluster(tmp_path, monkeypatch, capsys):
    """One test, as starting Ray takes longer than the audits, and each process would start one."""
    monkeypatch.setattr(parts, "PART_ROWS", 700)
    (tmp_path / "shards").mkdir()
    before = dict(os.environ), signal.getsignal(signal.SIGTERM)
    with ray_session(None, workers=2):
        import ray

        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        assert any("gcs_server" in line for line in children())
        assert not any("dashboard.py" in line for line in children())
        agrees_although_a_worker_is_killed(tmp_path / "shards")
        embeds_texts_and_images_by_shard(tmp_path / "mixed.parquet")
        reads_a_shard_without_usable_cells(tmp_path / "late")
        passes_a_workers_refusal_on(tmp_path / "mixed.parquet")
    assert not capsys.readouterr().out
    assert not ray.is_initialized()
    assert not any("gcs_server" in line for line in children())
    assert before == (dict(os.environ), signal.getsignal(signal.SIGTERM))


def test_shards_cover_the_rows_once_across_files_and_row_groups(tmp_path):
    write_shards(tmp_path)
    shards = Shards.of(tmp_path, at_least=7)
    assert len(shards.shards) >= 7
    ids = np.concatenate([shards.read(shard)["id"] for shard in shards.shards])
    assert sorted(ids) == list(range(1_820))


def test_refusals_that_need_no_cluster(tmp_path, monkeypatch):
    (tmp_path / "rows.csv").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="Ray reads a Parquet file"):
        labelsift.audit(tmp_path / "rows.csv", label="y", ray=True)
    pd.DataFrame({"y": [1]}).to_parquet(path := tmp_path / "rows.parquet")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match="No Ray cluster answers"):
            labelsift.audit(path, label="y", ray=address)
        with pytest.raises(InputError, match="HOST:PORT"):
            labelsift.audit(path, label="y", ray=f"ray://{address}")
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match="'ray' extra"):
        labelsift.audit(path, label="y", ray=True)


def test_a_shard_without_the_wanted_column_keeps_its_rows(tmp_path):
    pd.DataFrame({"x": range(30)}).to_parquet(tmp_path / "test.parquet")
    shards = Shards.of(tmp_path, 1)
    assert len(shards.read(shards.shards[0], [])) == 30

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import make_blobs

import labelsift
from labelsift import InputError

COLUMNS = ["row", "label", "suggested", "p_wrong", "verdict", "reason"]


@pytest.fixture(scope="module")
def table():
    X, y = make_blobs(300, 4, centers=3, cluster_std=0.5, random_state=0)
    y[:30] = (y[:30] + 1) % 3
    return pd.DataFrame(X, columns=list("abcd")).assign(kind=np.array(["007", "NA", "=1+1"])[y])


@pytest.fixture(scope="module")
def result(table):
    return labelsift.audit(table, label="kind")


def test_findings_come_back_as_the_type_that_went_in(table, result):
    assert list(result.findings) == COLUMNS
    for data in (pl.from_pandas(table), pa.Table.from_pandas(table)):
        other = labelsift.audit(data, label="kind")
        assert type(other.findings) is type(data)
        assert np.array_equal(other.p_wrong, result.p_wrong)


def test_findings_keep_the_index_and_the_labels_own_values(table):
    indexed = table.assign(kind=table["kind"] == "NA").set_axis(np.arange(300)[::-1] * 2)
    found = labelsift.audit(indexed, label="kind").findings
    assert found["label"].equals(indexed["kind"].rename("label"))
    assert found["suggested"].dtype == bool
    assert found["row"].tolist() == list(range(300))


def test_a_saved_audit_loads_whole(result, tmp_path):
    loaded = labelsift.load(result.save(tmp_path / "out"))
    assert loaded.findings.equals(result.findings)
    assert loaded.summary == result.summary
    assert json.loads((tmp_path / "out" / "summary.json").read_text()) == result.summary
    written = pd.read_csv(tmp_path / "out" / "findings.csv", dtype=str, keep_default_na=False)
    assert set(written["label"]) == {"007", "NA", "'=1+1"}


def test_the_summary_counts_by_class_and_confusion(result):
    summary = result.summary
    assert summary["format_version"] == 1
    assert sum(entry["rows"] for entry in summary["noise_by_class"]) == 300
    assert sum(entry["rows"] for entry in summary["confusions"]) == 30
    pairs = {(entry["label"], entry["suggested"]) for entry in summary["confusions"]}
    assert pairs == {("NA", "007"), ("=1+1", "NA"), ("007", "=1+1")}


def test_an_audit_stored_in_format_1_opens():
    loaded = labelsift.load(Path(__file__).with_name("stored") / "format1")
    assert np.flatnonzero(loaded.wrong).tolist() == [0, 1, 2]
    assert loaded.findings["reason"][0] == "Relabelled in review."
    assert len(loaded.findings) == 60


def test_saving_never_overwrites_a_users_own_files(result, tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(InputError, match="no part of an audit"):
        result.save(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failed_save_leaves_nothing_half_written(result, tmp_path, monkeypatch):
    before = {path: path.read_bytes() for path in result.save(tmp_path / "old").iterdir()}

    def full_disk(*arguments):
        raise OSError("No space left on device")

    monkeypatch.setattr("labelsift.auditing.folder.write_csv", full_disk)
    for name in ("old", "new"):
        with pytest.raises(OSError, match="No space"):
            result.save(tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.glob("*/*")} == before
    assert [path.name for path in tmp_path.iterdir()] == ["old"]


def test_a_damaged_or_missing_audit_is_named(result, tmp_path):
    with pytest.raises(InputError, match="not an audit folder"):
        labelsift.load(tmp_path)
    (result.save(tmp_path) / "evidence.safetensors").write_bytes(b"broken")
    with pytest.raises(InputError, match="damaged"):
        labelsift.load(tmp_path)

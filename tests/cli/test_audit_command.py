import json
import socket
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs


@pytest.fixture
def table(tmp_path):
    X, y = make_blobs(300, 4, centers=3, cluster_std=0.5, random_state=0)
    y[:30] = (y[:30] + 1) % 3
    table = pd.DataFrame(X, columns=list("abcd")).assign(id=range(300), one="same")
    table["pet"] = np.array(["cat", "dog", "fish\x1b[2J"])[y]
    table.to_csv(tmp_path / "pets.csv", index=False)
    return table


def test_one_command_writes_the_folder_and_one_screen(command, table, tmp_path):
    done = command("audit", "pets.csv", "--label", "pet")
    assert done.returncode == 0
    assert len(done.stdout.splitlines()) <= 24
    assert "of 300 labels are wrong" in done.stdout
    assert "labelsift review pets.audit" in done.stdout
    assert "\x1b" not in done.stdout
    findings = pd.read_csv(tmp_path / "pets.audit" / "findings.csv")
    assert findings["label"].equals(table["pet"].rename("label"))
    assert findings.index[findings["verdict"] != "ok"].tolist() == list(range(30))
    summary = json.loads((tmp_path / "pets.audit" / "summary.json").read_text())
    assert set(summary["ignored_columns"]) == {"id", "one"}
    assert (tmp_path / "pets.audit" / "report.html").is_file()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("nowhere.csv --label pet", "nowhere.csv"),
        ("pets.csv --label pets", "pet"),
        ("pets.csv --label one", "one class"),
        ("pets.csv --label a", "continuous"),
        ("pets.csv --label pet --out pets.csv", "is a file"),
        ("pets.csv --label pet --denoiser pets.csv", "denoiser"),
        ("pets.csv --label pet --text one --text-model nobody/nothing", "Cannot download"),
        ("pets.csv --label pet --ignore a --ignore b --ignore c --ignore d", "--keep"),
    ],
)
def test_bad_input_gets_one_line(command, table, tmp_path, monkeypatch, arguments, words):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = command("audit", *arguments.split())
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert words in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["pets.csv"]


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", "numpy pyarrow flask"),
        ("audit pets.csv --label pet", "pandas sklearn scipy lightgbm matplotlib flask torch"),
    ],
)
def test_start_up_stays_light(table, tmp_path, arguments, unwanted):
    words = [sys.executable, "-X", "importtime", "-m", "labelsift", *arguments.split()]
    log = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & set(unwanted.split())


def test_an_unreachable_hub_is_one_line_without_retries(command, table, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        done = command("audit", "pets.csv", "--label", "pet", "--text", "one")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot download")
    assert len(done.stderr.splitlines()) == 1

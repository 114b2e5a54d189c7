import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import labelsift
from labelsift.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The command, in this process and the test's folder. Gives what it printed, or its error."""
    monkeypatch.chdir(tmp_path)

    def call(*words, fails=False):
        monkeypatch.setattr(sys, "argv", ["labelsift", *map(str, words)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, error = capsys.readouterr()
        code = ending.value.code
        error += code if isinstance(code, str) else ""
        assert bool(code) == fails, error
        assert not fails or len(error.splitlines()) == 1
        return error if fails else out

    return call


@pytest.fixture
def audit_file(run, tmp_path):
    """Audit into the folder `audit` with the command, and read what it wrote there."""

    def call(name, *options):
        screen = run("audit", name, "--out", "audit", *options)
        found = pd.read_csv("audit/findings.csv", dtype=str, keep_default_na=False)
        summary = json.loads((tmp_path / "audit" / "summary.json").read_text())
        wrong = (found["verdict"] == "wrong").to_numpy()
        return SimpleNamespace(found=found, wrong=wrong, summary=summary, screen=screen)

    return call


@pytest.fixture
def audit(audit_file):
    """Audit a table as pets.csv with the command, and see that Python agrees with it."""

    def call(table):
        table.to_csv("pets.csv", index=False)
        result = audit_file("pets.csv", "--label", "pet")
        result.python = labelsift.audit(table, label="pet")
        assert result.python.findings["verdict"].tolist() == result.found["verdict"].tolist()
        assert result.python.ignored_columns == result.summary["ignored_columns"]
        return result

    return call


@pytest.fixture
def pets():
    """180 rows of three classes that lie apart. Rows 0 to 11 have the wrong label."""
    rng = np.random.default_rng(0)
    truth = np.arange(180) % 3
    numbers = (rng.normal(size=(180, 4)) + 6 * np.eye(3, 4)[truth]).round(3)
    names = np.array(["kitten", "puppy", "émeu"], object)
    labels = names[(truth + (np.arange(180) < 12)) % 3]
    return pd.DataFrame(numbers, columns=["size", "weight", "speed", "age"]).assign(pet=labels)

import io
import sys
from importlib.metadata import version

import pytest

from labelsift.cli.endings import run
from labelsift.common.atomic import atomic


def test_letters_that_the_terminal_lacks_are_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))
    run(lambda: print("猫", end="", flush=True))
    assert written.getvalue() == rb"\u732b"


def test_a_failed_write_names_the_output_and_not_its_draft(tmp_path, capsys):
    def write():
        with atomic(tmp_path / "fixed.csv") as draft:
            raise PermissionError(13, "Permission denied", str(draft))

    with pytest.raises(SystemExit):
        run(write)
    assert capsys.readouterr().err == f"Error: {tmp_path / 'fixed.csv'}: Permission denied.\n"


def test_an_output_below_a_file(in_process, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "notes is a file" in in_process("audit pets.csv --out notes/audit")[2]


def test_the_version_is_told(in_process):
    assert in_process("--version")[:2] == (0, f"labelsift {version('labelsift')}\n")

import sys

import pytest

from labelsift import cli
from labelsift.cli.endings import run


@pytest.fixture
def in_process(tmp_path, monkeypatch, capsys):
    """Like `command` without a new interpreter. Gives the exit code, stdout and stderr."""

    def call(line, app=cli.app):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["labelsift", *line.split()])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
        with pytest.raises(SystemExit) as stop:
            run(app)
        return stop.value.code, *capsys.readouterr()

    return call

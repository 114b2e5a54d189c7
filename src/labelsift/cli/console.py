"""What the commands share for talking to a terminal."""

import shlex
import shutil
import subprocess
import sys
import textwrap
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from labelsift.common.progress import Progress

_PATIENCE = 1.0  # seconds before any progress is shown
_LOG_INTERVAL = 5.0  # seconds between lines where there is no terminal


def printable(text: str, width: int | None = None) -> str:
    """Users' text as one line that cannot steer the terminal."""
    line = "".join(c if c.isprintable() else " " for c in text).strip()
    return line if width is None or len(line) <= width else line[: width - 3] + "..."


def quoted(path: Path | str) -> str:
    """As the user's shell needs it."""
    text = str(path)
    return subprocess.list2cmdline([text]) if sys.platform == "win32" else shlex.quote(text)


def screen_width() -> int:
    return max(shutil.get_terminal_size((100, 24)).columns, 60)


def paragraph(text: str) -> str:
    """A sentence that may quote users' text, wrapped to the screen."""
    return textwrap.fill(printable(text, 3 * screen_width()), screen_width())


def aligned(table: list[list[str]], width: int) -> list[str]:
    """Indented lines of columns. There are none for a table that has only its header."""
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, widths, strict=True)) for cells in table]
    return [f"  {printable(line, width - 2)}" for line in lines] if len(table) > 1 else []


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Progress on stderr: a bar on a terminal, and an occasional line elsewhere."""
    due = time.monotonic() + (_PATIENCE if sys.stderr.isatty() else _LOG_INTERVAL)
    bar: Any = None

    def report(step: str, done: int, total: int) -> None:
        nonlocal due, bar
        if time.monotonic() < due:
            return
        if not sys.stderr.isatty():
            print(f"{step}: {done:,} of {total:,}", file=sys.stderr)
            due = time.monotonic() + _LOG_INTERVAL
            return
        if bar is None:
            from rich import console, progress

            terminal = console.Console(stderr=True)
            bar = stack.enter_context(progress.Progress(console=terminal, transient=True))
        if not bar.tasks or bar.tasks[0].description != step:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(step)
        bar.update(bar.task_ids[0], completed=done, total=total)

    with ExitStack() as stack:
        yield report

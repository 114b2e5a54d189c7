"""How a command ends: its exit code, its last line, and the same as JSON for `--json`."""

import io
import json
import sys
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum
from typing import Any, NoReturn

from labelsift.cli.console import printable
from labelsift.common.atomic import NO_ROOM
from labelsift.common.errors import InputError


class Ending(IntEnum):
    """The exit codes, by the names that `status` has in JSON. Programs rely on both."""

    ok = 0
    error = 1
    usage = 2
    too_noisy = 3
    interrupted = 130


def run(app: Callable[[], Any]) -> None:
    """Run the command line, and turn what users can put right into one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has few of the world's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.stderr = sys.stderr or io.StringIO()  # it may have been closed
    try:
        app()
    except SystemExit as stop:  # Typer has dealt with it
        if stop.code == Ending.interrupted:
            _interrupted()
        if stop.code == Ending.usage and "--json" in sys.argv:
            complaint = getattr(stop.__context__, "format_message", str)
            print_json(Ending.usage, complaint())
        raise
    except KeyboardInterrupt:
        _interrupted()
    except (InputError, OSError, MemoryError) as error:
        _fail(Ending.error, _in_words(error), "Error: ")
    except Exception as error:
        if "--json" in sys.argv:
            print_json(Ending.error, f"{type(error).__name__}: {error}")
        raise


def print_json(ending: Ending, message: str | None = None, **content: Any) -> None:
    """One line of ASCII, which any pipe and any terminal can take."""
    print(json.dumps({"status": ending.name, "message": message, **content}), flush=True)


def _interrupted() -> NoReturn:
    _fail(Ending.interrupted, "Interrupted. No file is half written, and no decision is lost.")


def _fail(ending: Ending, message: str, prefix: str = "") -> NoReturn:
    print(prefix + printable(message), file=sys.stderr)
    if "--json" in sys.argv:
        with suppress(OSError):  # stdout may be what failed
            print_json(ending, message)
    sys.exit(ending.value)


def _in_words(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Ran out of memory. Try a part of the data, or a larger machine."
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return (
            f"There is no room to write {error.filename or 'the output'}: {error.strerror}. "
            "Free some space and try again; earlier files and decisions are intact."
        )
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)

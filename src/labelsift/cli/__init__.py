"""The `labelsift` command: parse, call, print. Heavy imports stay inside the commands."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from labelsift.cli import audit, consensus, denoiser, export, fix, reproduce, review, train
from labelsift.cli.endings import run

app = typer.Typer(
    help="Find, review and fix wrong labels, and train on what is left.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (audit, review, fix, train, consensus, export, reproduce):
    app.add_typer(module.app)
app.add_typer(denoiser.app, name="denoiser")


def _tell_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("labelsift", version("labelsift"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_tell_version, help="Print the version.")
    ] = False,
) -> None:
    """What stands before a command."""


def main() -> None:
    # Imports make most of the objects, and the collector would search them again and again.
    gc.set_threshold(100_000)
    atexit.register(_skip_last_collection)
    run(app)


def _skip_last_collection() -> None:
    if "torch" not in sys.modules:  # its extensions would report their objects as leaked
        gc.freeze()

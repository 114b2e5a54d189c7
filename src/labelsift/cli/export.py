"""`labelsift export` and `labelsift import`."""

import shlex
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from labelsift.cli.console import printable

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="The folder that `labelsift audit` wrote.")]


class Tool(StrEnum):
    label_studio = "label-studio"


@app.command()
def export(
    audit: Folder,
    out: Annotated[Path, typer.Option(help="A new folder for the tasks and their config.")],
    to: Annotated[Tool, typer.Option(help="The labelling tool.")] = Tool.label_studio,
    limit: Annotated[int | None, typer.Option(help="Only so many rows, the worst first.")] = None,
) -> None:
    """Write the suspects as tasks for Label Studio."""
    from labelsift.api.exporting import to_label_studio
    from labelsift.review.label_studio import CONFIG, TASKS

    rows = to_label_studio(audit, out, limit=limit)
    lines = [
        f"Wrote {len(rows):,} tasks. In a new Label Studio project:",
        f"1. Paste {out / CONFIG} into Labeling Setup, as a custom template.",
        f"2. Import {out / TASKS}, and annotate.",
        f"3. Export as JSON, and run: labelsift import {shlex.quote(str(audit))} EXPORT.json",
    ]
    print(*map(printable, lines), sep="\n")


@app.command("import")
def import_(
    audit: Folder,
    reviewed: Annotated[Path, typer.Argument(help="Label Studio's JSON export of the tasks.")],
) -> None:
    """Store what was decided in Label Studio as the audit's review."""
    from labelsift.api.exporting import from_label_studio

    result = from_label_studio(audit, reviewed)
    result.save(audit)
    counts = Counter(each.action for each in result.decisions.values() if not each.stored)
    print(
        f"Stored {counts.total():,} decisions: {counts['keep']:,} to keep, "
        f"{counts['relabel']:,} to relabel, {counts['drop']:,} to drop. "
        "`labelsift fix` applies them."
    )

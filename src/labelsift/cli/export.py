"""`labelsift export` and `labelsift import`."""

import warnings
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

import typer

from labelsift.cli import options
from labelsift.cli.console import printable, quoted

app = typer.Typer()


@app.command()
def export(
    audit: options.Audit,
    out: Annotated[Path, typer.Option(help="A new folder for the tasks and their config.")],
    to: Annotated[
        Literal["label-studio"], typer.Option(help="The labelling tool.")
    ] = "label-studio",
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
        f"3. Export as JSON, and run: labelsift import {quoted(audit)} EXPORT.json",
    ]
    print(*map(printable, lines), sep="\n")


@app.command("import")
def import_(
    audit: options.Audit,
    reviewed: Annotated[Path, typer.Argument(help="Label Studio's JSON export of the tasks.")],
) -> None:
    """Store what was decided in Label Studio as the audit's review."""
    from labelsift.api.exporting import from_label_studio

    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
        result = from_label_studio(audit, reviewed)
    result.save(audit)
    counts = Counter(each.action for each in result.decisions.values() if not each.stored)
    print(
        f"Stored {counts.total():,} decisions: {counts['keep']:,} to keep, "
        f"{counts['relabel']:,} to relabel, {counts['drop']:,} to drop. "
        "`labelsift fix` applies them.",
        *(f"Note: {note.message}" for note in notes),
        sep="\n",
    )

"""`labelsift fix`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from labelsift.cli import options
from labelsift.cli.console import printable, quoted

app = typer.Typer()


@app.command()
def fix(
    audit: options.Audit,
    out: Annotated[Path, typer.Option(help="The fixed copy, in the format of the input.")],
    auto: Annotated[
        Literal["relabel", "drop"] | None,
        typer.Option(help="Also do this to the wrong rows that nobody reviewed."),
    ] = None,
) -> None:
    """Write a copy of the data with the review's decisions applied."""
    from labelsift.review.fix import fix

    result = fix(audit, out, auto=auto)
    by_auto = sum(change.by == "auto" for change in result.changes)
    lines = [
        f"Wrote {out}: {result.relabelled:,} relabelled, {result.dropped:,} dropped "
        f"({len(result.changes) - by_auto:,} from the review, {by_auto:,} from --auto).",
        f"The changes are listed in {result.changes_file}",
        f"For another round that keeps the review, audit it with --out {quoted(audit)}",
        *(f"Note: {note}" for note in result.notes),
    ]
    print(*map(printable, lines), sep="\n")

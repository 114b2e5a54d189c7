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
    again = f"To keep the review for another round, audit {out} with --out {quoted(audit)}"
    lines = [
        f"Wrote {out}: {result.relabelled:,} relabelled, {result.dropped:,} dropped "
        f"({len(result.changes) - by_auto:,} from the review, {by_auto:,} from --auto).",
        f"The changes are listed in {result.changes_file}",
        *[again] * (by_auto < len(result.changes)),
        *(f"Note: {note}" for note in result.notes),
    ]
    print(*map(printable, lines), sep="\n")

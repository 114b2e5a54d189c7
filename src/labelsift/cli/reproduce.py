"""`labelsift reproduce`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from labelsift.cli.console import printable, show_progress

app = typer.Typer()


@app.command()
def reproduce(
    name: Annotated[str | None, Argument(help="An experiment. [default: list them]")] = None,
    scale: Annotated[
        Literal["small", "medium", "paper"],
        Option(help="Small suits a laptop, and medium a GPU. Paper is as published."),
    ] = "small",
    data: Annotated[
        Path, Option(envvar="LABELSIFT_DATA", help="The folder of the public sets.")
    ] = Path("data"),
    download: Annotated[bool, Option("--download", help="Fetch the sets that it lacks.")] = False,
    out: Annotated[Path, Option(help="The folder for runs and results.")] = Path("reproduction"),
    row: Annotated[list[str] | None, Option(help="Only this row, such as a method.")] = None,
    column: Annotated[list[str] | None, Option(help="Only this column, such as s40.")] = None,
    seeds: Annotated[int | None, Option(min=1, help="Runs of each cell. [default: 1 or 3]")] = None,
    epochs: Annotated[int | None, Option(min=3, help="In place of the scale's own.")] = None,
    rows: Annotated[int | None, Option(min=100, help="Only so many images of each set.")] = None,
    estimate: Annotated[bool, Option("--estimate", help="Only estimate the time.")] = False,
) -> None:
    """Run a table or figure of the MeDe and NTS papers."""
    from labelsift.deep import require_torch
    from labelsift.reproduce.cells import SCALES
    from labelsift.reproduce.experiments import EXPERIMENTS, find_experiment

    if name is None:
        for key, each in EXPERIMENTS.items():
            typer.echo(f"{key:19}{each.about}")
        return
    experiment, size = find_experiment(name).only(row or (), column or ()), SCALES[scale]
    size = replace(size, seeds=seeds or size.seeds, epochs=epochs or size.epochs)
    size = replace(size, rows=(rows, rows)) if rows else size
    require_torch("Reproducing the papers")
    from labelsift.reproduce.lab import Lab
    from labelsift.reproduce.running import forecast, run_experiment

    with show_progress() as progress:
        lab = Lab(data, out, size, download, progress, lambda line: print(line, file=sys.stderr))
        typer.echo(forecast(lab, experiment))
        if estimate:
            return
        outcome = run_experiment(lab, name.lower(), experiment)
    typer.echo(f"\n{outcome}\n")
    typer.echo(printable(f"Wrote the table and plots to {out / f'{name.lower()}-{scale}'}"))

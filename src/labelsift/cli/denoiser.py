"""`labelsift denoiser`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labelsift.cli import options
from labelsift.cli.console import printable, show_progress

app = typer.Typer(help="Train or inspect a denoiser.", no_args_is_help=True)


@app.command()
def train(
    sources: Annotated[list[Path], Argument(help="Data sets, or folders of tables.")],
    out: Annotated[Path, Option(help="The file to write.")],
    label: Annotated[str, Option(help="The column of true labels.")] = "gold",
    noisy: Annotated[
        list[str] | None, Option(help="A column of real noisy labels. [default: simulate noise]")
    ] = None,
    ignore: options.Ignore = None,
    draws: Annotated[int, Option(min=1, help="Noisy samples to audit of each source.")] = 8,
    generated: Annotated[int, Option(min=0, help="Made-up data sets to add.")] = 40,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Train a denoiser on data sets whose true labels are known."""
    from labelsift.api.denoisers import train_denoiser

    with show_progress() as progress:
        train_denoiser(
            sources,
            out,
            label=label,
            noisy=noisy or (),
            ignore=ignore or (),
            draws=draws,
            generated=generated,
            seed=seed,
            progress=progress,
        )
    typer.echo(f"Wrote {out}. Use it with: labelsift audit DATA --label COLUMN --denoiser {out}")


@app.command()
def sources(
    denoiser: Annotated[Path | None, Argument(help="[default: the shipped one]")] = None,
) -> None:
    """List the data sets that a denoiser was trained on."""
    from labelsift.denoiser import Denoiser, shipped

    for name in (Denoiser.load(denoiser) if denoiser else shipped()).sources:
        typer.echo(printable(name))

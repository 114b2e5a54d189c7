"""`labelsift train`, `predict` and `compare`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from labelsift.cli import options
from labelsift.cli.console import printable, show_progress
from labelsift.common.errors import InputError

app = typer.Typer()


@app.command()
def train(
    data: options.Data,
    label: options.Label = None,
    out: Annotated[Path | None, Option(help="The folder to write. [default: NAME.model]")] = None,
    audit: Annotated[
        Path | None, Option(help="An audit folder, whose review decisions are used.")
    ] = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    text: options.Text = None,
    images: options.Images = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    text_model: options.TextModel = None,
    image_model: options.ImageModel = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Decides the held-out rows.")] = 0,
) -> None:
    """Train on noisy labels, and say whether cleaning helped."""
    from labelsift.api.training import train_model
    from labelsift.train.model import check_destination

    out = out or options.named_after(data, ".model")
    check_destination(out)
    if out.resolve().is_relative_to(data.resolve()):
        raise InputError(f"A model in {out} would change its input. Choose another --out.")
    with show_progress() as progress:
        model = train_model(
            data,
            label=label,
            audit=audit,
            seed=seed,
            text_model=text_model,
            image_model=image_model,
            sheet=sheet,
            encoding=encoding,
            ignore=ignore or (),
            keep=keep or (),
            text=text or (),
            images=images or (),
            progress=progress,
        )
    model.save(out)
    typer.echo(f"{model.report}\n")
    typer.echo(printable(f"Saved. Next: labelsift predict {shlex.quote(str(out))} NEW_DATA"))


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A folder that `labelsift train` made.")],
    data: Annotated[Path, Argument(help="A file with the model's columns, or a folder of files.")],
    out: Annotated[Path, Option(help="The CSV file to write.")] = Path("predictions.csv"),
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    text_model: Annotated[str | None, Option(help="Where the text encoder lies now.")] = None,
    image_model: Annotated[str | None, Option(help="Where the image model lies now.")] = None,
) -> None:
    """Write a model's predicted class and its confidence for each row."""
    from labelsift.train.model import load_model
    from labelsift.train.predictions import write_predictions

    loaded = load_model(model, text_model=text_model, image_model=image_model)
    with show_progress() as progress:
        rows = write_predictions(
            loaded, data, out, sheet=sheet, encoding=encoding, progress=progress
        )
    typer.echo(printable(f"Wrote {rows:,} predictions to {out}"))


@app.command()
def compare(
    data: options.Data,
    predictions: Annotated[
        list[Path], Argument(help="For each model, a file with a `predicted` column.")
    ],
    label: options.Label = None,
    noise_rate: Annotated[
        float | None, Option(help="The share of wrong labels, to estimate true accuracy.")
    ] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
) -> None:
    """Rank models by their predictions on a noisy test set."""
    from labelsift.api import comparing

    options: dict[str, Any] = {"noise_rate": noise_rate, "sheet": sheet, "encoding": encoding}
    typer.echo(comparing.compare(data, predictions, label=label, **options))

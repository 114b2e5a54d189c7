"""`labelsift train`, `predict` and `compare`."""

import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from labelsift.cli.console import printable, show_progress
from labelsift.common.errors import InputError

app = typer.Typer()

Data = Annotated[
    Path, Argument(help="A CSV, TSV, xlsx, Parquet or JSONL file, or a folder for each class.")
]
Label = Annotated[str | None, Option(help="The column that holds the labels.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(help="The encoding of a text file.")]


@app.command()
def train(
    data: Data,
    label: Label = None,
    out: Annotated[Path | None, Option(help="The folder to write. [default: NAME.model]")] = None,
    audit: Annotated[
        Path | None, Option(help="An audit folder, whose review decisions are used.")
    ] = None,
    ignore: Annotated[list[str] | None, Option(help="A column to leave out.")] = None,
    keep: Annotated[list[str] | None, Option(help="A column to use after all.")] = None,
    text: Annotated[list[str] | None, Option(help="A column to read as free text.")] = None,
    images: Annotated[list[str] | None, Option(help="A column of image paths.")] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    text_model: Annotated[str | None, Option(help="An ONNX encoder: name or folder.")] = None,
    image_model: Annotated[str | None, Option(help="A DINOv2 model: name or folder.")] = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Decides the held-out rows.")] = 0,
) -> None:
    """Train a model on noisy labels, and say whether cleaning them helped."""
    from labelsift.api.training import train_model
    from labelsift.train.model import check_destination

    out = out or Path(f"{data.resolve().name if data.is_dir() else data.stem}.model")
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
    sheet: Sheet = None,
    encoding: Encoding = None,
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
    data: Data,
    predictions: Annotated[
        list[Path], Argument(help="For each model, a file with a `predicted` column.")
    ],
    label: Label = None,
    noise_rate: Annotated[
        float | None, Option(help="The share of wrong labels, to estimate true accuracy.")
    ] = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Rank models by their predictions on a test set with noisy labels."""
    from labelsift.api import comparing

    options: dict[str, Any] = {"noise_rate": noise_rate, "sheet": sheet, "encoding": encoding}
    typer.echo(comparing.compare(data, predictions, label=label, **options))

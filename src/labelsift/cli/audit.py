"""`labelsift audit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from labelsift.cli.console import show_progress

app = typer.Typer()


@app.command()
def audit(
    data: Annotated[
        Path, Argument(help="A CSV, TSV, xlsx, Parquet or JSONL file, or a folder for each class.")
    ],
    label: Annotated[str | None, Option(help="The column that holds the labels.")] = None,
    out: Annotated[Path | None, Option(help="The folder to write. [default: NAME.audit]")] = None,
    ignore: Annotated[list[str] | None, Option(help="A column to leave out.")] = None,
    keep: Annotated[list[str] | None, Option(help="A column to use after all.")] = None,
    text: Annotated[list[str] | None, Option(help="A column to read as free text.")] = None,
    images: Annotated[list[str] | None, Option(help="A column of image paths.")] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, Option(help="The encoding of a text file.")] = None,
    probs: Annotated[
        Path | None, Option(help="Your model's out-of-sample probabilities: a table or .npy.")
    ] = None,
    noise_rate: Annotated[
        float | None, Option(help="The share of wrong labels, if you know it.")
    ] = None,
    denoiser: Annotated[Path | None, Option(help="A denoiser of your own.")] = None,
    text_model: Annotated[str | None, Option(help="An ONNX encoder: name or folder.")] = None,
    image_model: Annotated[str | None, Option(help="A DINOv2 model: name or folder.")] = None,
) -> None:
    """Find the wrong labels, ranked and explained."""
    from labelsift import api
    from labelsift.auditing.folder import check_destination
    from labelsift.cli.screen import audit_screen

    out = out or Path(f"{data.resolve().name if data.is_dir() else data.stem}.audit")
    check_destination(out, data)
    with show_progress() as progress:
        result = api.audit(
            data,
            label=label,
            probs=probs,
            noise_rate=noise_rate,
            denoiser=denoiser,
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
        result.save(out)
    typer.echo(audit_screen(result, data, out))

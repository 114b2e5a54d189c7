"""`labelsift audit`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from labelsift.cli import options
from labelsift.cli.console import show_progress

app = typer.Typer()


@app.command()
def audit(
    data: options.Data,
    label: options.Label = None,
    out: Annotated[Path | None, Option(help="The folder to write. [default: NAME.audit]")] = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    text: options.Text = None,
    images: options.Images = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    probs: Annotated[
        Path | None, Option(help="Your model's out-of-sample probabilities: a table or .npy.")
    ] = None,
    noise_rate: Annotated[
        float | None, Option(help="The share of wrong labels, if you know it.")
    ] = None,
    denoiser: Annotated[Path | None, Option(help="A denoiser of your own.")] = None,
    text_model: options.TextModel = None,
    image_model: options.ImageModel = None,
) -> None:
    """Find the wrong labels, ranked and explained."""
    from labelsift import api
    from labelsift.auditing.folder import check_destination
    from labelsift.cli.screen import audit_screen

    out = out or options.named_after(data, ".audit")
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

"""`labelsift audit`."""

import re
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from labelsift.cli import options
from labelsift.cli.console import show_progress
from labelsift.cli.endings import Ending, print_json

app = typer.Typer()
_RAY_ADDRESS = re.compile(r"auto|local|ray://.+|[^-].*:\d+")


class _WithOptionalAddress(TyperCommand):
    """Typer has no options whose value may be left out."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            "--ray=local" if word == "--ray" and not _RAY_ADDRESS.fullmatch(following) else word
            for word, following in zip_longest(args, args[1:], fillvalue="")
        ]
        return super().parse_args(ctx, filled)


@app.command(cls=_WithOptionalAddress)
def audit(
    data: options.Data,
    label: options.Label = None,
    out: Annotated[Path | None, Option(help="The folder to write. [default: NAME.audit]")] = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    text: options.Text = None,
    images: options.Images = None,
    group: options.Group = None,
    split: options.Split = None,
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
    ray: Annotated[
        str | None,
        Option(metavar="[ADDRESS]", help="Run on Ray: a local one, auto, or HOST:PORT."),
    ] = None,
    max_noise_rate: Annotated[
        float | None, Option(help="Exit with 3 if a larger share of the labels is wrong.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Find the wrong labels, ranked and explained."""
    if max_noise_rate is not None:
        _check_limit(max_noise_rate, noise_rate)
    from labelsift import api
    from labelsift.cli.screen import audit_screen, over_the_limit
    from labelsift.review.decisions import read_decisions, set_aside_notes
    from labelsift.review.folder import check_folder

    out = out or options.named_after(data, ".audit")
    check_folder(out, data)
    with redirect_stdout(sys.stderr), show_progress() as progress:  # Ray prints
        result = api.audit(
            data,
            label=label,
            probs=probs,
            group=group,
            split=split,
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
            ray=ray or False,
            progress=progress,
        )
        result.save(out)
    # What is shown and judged is what was saved, with the folder's earlier decisions.
    result = replace(result, decisions=read_decisions(out, result.audited))

    ending, complaint = Ending.ok, None
    if max_noise_rate is not None and result.exceeds(max_noise_rate):
        ending, complaint = Ending.too_noisy, over_the_limit(result, max_noise_rate)
    if as_json:
        print_json(ending, complaint, folder=str(out), **result.summary)
    else:
        typer.echo(audit_screen(result, data, out))
    for note in set_aside_notes(out, result.audited):
        typer.echo(note, err=True)
    if complaint:
        typer.echo(complaint, err=True)
        raise typer.Exit(ending.value)


def _check_limit(limit: float, given_rate: float | None) -> None:
    hint = "--max-noise-rate"
    if not 0 <= limit <= 1:
        raise typer.BadParameter("give a share from 0 to 1, such as 0.05.", param_hint=hint)
    if given_rate is not None:
        raise typer.BadParameter("it would only test --noise-rate. Give one.", param_hint=hint)

"""`labelsift train`, `predict` and `compare`."""

import inspect
import json
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from labelsift.cli import options
from labelsift.cli.console import paragraph, printable, quoted, show_progress
from labelsift.common.errors import InputError
from labelsift.common.progress import silent
from labelsift.deep.launch import process_rank
from labelsift.deep.settings import ONLY_FOR_ARRAYS

app = typer.Typer()
_NOT_SETTINGS = ("y", "progress", "on_epoch", "checkpoints", *ONLY_FOR_ARRAYS)


@app.command()
def train(
    data: options.Data,
    label: options.Label = None,
    out: Annotated[Path | None, Option(help="The folder to write. [default: NAME.model]")] = None,
    audit: Annotated[
        Path | None, Option(help="An audit folder, whose review decisions are used.")
    ] = None,
    method: Annotated[
        str | None, Option(help="Train a network this way. `labelsift methods` lists the ways.")
    ] = None,
    nts: Annotated[bool, Option("--nts", help="Also train a student of the network.")] = False,
    try_all: Annotated[
        bool, Option("--try-all", help="Also try the cleanings that are unlikely to win.")
    ] = False,
    network: Annotated[
        str | None,
        Option(help="Such as resnet18 or facebook/dinov2-small. [default: an MLP on features]"),
    ] = None,
    epochs: Annotated[int | None, Option(help="The length of the network's training.")] = None,
    batch_size: Annotated[int | None, Option(help="Rows in each of its steps.")] = None,
    rate: Annotated[float | None, Option(help="Its learning rate.")] = None,
    side: Annotated[int | None, Option(help="The pixels each way that it sees of images.")] = None,
    validation: Annotated[
        float | None, Option(help="The share held out to choose its checkpoint. [default: 0.1]")
    ] = None,
    noise_rate: Annotated[
        float | None, Option(help="The share of wrong labels, for coteaching, sigua and mede.")
    ] = None,
    selector: Annotated[
        str | None, Option(help="With 'meta', MeDe's denoiser selects the labels for the method.")
    ] = None,
    device: Annotated[str | None, Option(help="Such as cpu. [default: a GPU if any]")] = None,
    more: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other setting, or a method's option."),
    ] = None,
    group: options.Group = None,
    split: options.Split = None,
    all_splits: Annotated[
        bool, Option("--all-splits", help="Also train on test and validation splits.")
    ] = False,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    text: options.Text = None,
    images: options.Images = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    text_model: options.TextModel = None,
    image_model: options.ImageModel = None,
    seed: Annotated[int, Option(min=0, max=2**31 - 1, help="Decides all that is random.")] = 0,
) -> None:
    """Train on noisy labels, and say whether cleaning helped."""
    from labelsift.api.training import train_model
    from labelsift.train.folder import check_destination

    out = out or options.named_after(data, ".model")
    check_destination(out, [data])
    named = {"network": network, "epochs": epochs, "batch_size": batch_size, "rate": rate}
    named |= {"side": side, "validation": validation, "noise_rate": noise_rate}
    named |= {"selector": selector, "device": device}
    choices: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    choices |= map(_assignment, more or ())
    speaks, checkpoints = (
        process_rank() == 0,
        out.resolve().with_name(f"{out.resolve().name}.checkpoints"),
    )
    if method is not None or nts:
        choices["checkpoints"] = checkpoints
        if speaks:
            choices["on_epoch"] = lambda epoch: print(epoch, file=sys.stderr)
    with show_progress() if speaks else nullcontext(silent) as progress:
        model = train_model(
            data,
            label=label,
            audit=audit,
            method=method,
            nts=nts,
            try_all=try_all,
            seed=seed,
            text_model=text_model,
            image_model=image_model,
            sheet=sheet,
            encoding=encoding,
            ignore=ignore or (),
            keep=keep or (),
            text=text or (),
            images=images or (),
            group=group,
            split=split,
            all_splits=all_splits,
            progress=progress,
            **choices,
        )
    if not speaks:
        return
    model.save(out)
    if "checkpoints" in choices:
        from labelsift.deep.checkpoints import discard

        discard(checkpoints)
    typer.echo(f"{model.report}\n")
    typer.echo(printable(f"Saved. Next: labelsift predict {quoted(out)} NEW_DATA"))


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    name = name.replace("-", "_")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, such as augment=strong, not {text!r}.")
    if name in _NOT_SETTINGS or name in inspect.signature(train).parameters:
        raise InputError(f"{name} cannot be given by --set. See `labelsift train --help`.")
    try:
        return name, json.loads(value.lower())
    except ValueError:
        return name, value


@app.command()
def methods() -> None:
    """List the methods of `train --method`, and when to choose each."""
    from labelsift.deep.methods import METHODS

    for name, method in METHODS.items():
        typer.echo(f"{name:12}{method.advice}")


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
    from labelsift.api.models import load_model
    from labelsift.train.predictions import write_predictions

    loaded = load_model(model, text_model=text_model, image_model=image_model)
    notes: list[str] = []
    reading: dict[str, Any] = {"sheet": sheet, "encoding": encoding, "on_note": notes.append}
    with show_progress() as progress:
        rows = write_predictions(loaded, data, out, progress=progress, **reading)
    for note in notes:
        typer.echo(paragraph(note))
    typer.echo(printable(f"Wrote {rows:,} prediction{'s' * (rows > 1)} to {out}"))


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
    group: Annotated[
        str | None, Option(help="A column, such as a patient, whose rows go together.")
    ] = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    all_splits: Annotated[
        bool, Option("--all-splits", help="Score training rows too, where there is a test split.")
    ] = False,
) -> None:
    """Rank models by their predictions on a noisy test set."""
    from labelsift.api import comparing

    options: dict[str, Any] = {"noise_rate": noise_rate, "sheet": sheet, "encoding": encoding}
    options |= {"label": label, "group": group, "all_splits": all_splits}
    typer.echo(comparing.compare(data, predictions, **options))

"""`labelsift consensus`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from labelsift.cli import options
from labelsift.cli.console import aligned, paragraph, printable, quoted, screen_width, show_progress
from labelsift.cli.endings import Ending, print_json

app = typer.Typer()
_SHOWN_ANNOTATORS = 6
_MOST_NOTES = 3


@app.command()
def consensus(
    data: Annotated[
        Path, Argument(help="A table with a column for each annotator, or a row for each vote.")
    ],
    annotator: Annotated[
        list[str],
        Option(
            help="An annotator's column, or a pattern such as 'rater_*'. "
            "With --label, the column that names the annotator."
        ),
    ],
    item: Annotated[str | None, Option(help="The column of item ids.")] = None,
    label: Annotated[str | None, Option(help="The labels, if each row is one vote.")] = None,
    inputs: Annotated[
        Path | None, Option(help="A file or folder with the items' inputs, joined by --item.")
    ] = None,
    abstain: Annotated[list[str] | None, Option(help="A value that means no vote.")] = None,
    out: Annotated[
        Path | None, Option(help="The folder to write. [default: NAME.consensus]")
    ] = None,
    ignore: options.Ignore = None,
    keep: options.Keep = None,
    text: options.Text = None,
    images: options.Images = None,
    group: options.Group = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    inputs_sheet: Annotated[str | None, Option(help="The sheet of --inputs.")] = None,
    inputs_encoding: Annotated[str | None, Option(help="The encoding of --inputs.")] = None,
    text_model: options.TextModel = None,
    image_model: options.ImageModel = None,
    as_json: options.Json = False,
) -> None:
    """Make one label from several annotators' votes, and judge each annotator."""
    from labelsift.api import crowd
    from labelsift.crowd.folder import check_destination

    out = out or options.named_after(data, ".consensus")
    check_destination(out, [path for path in (data, inputs) if path is not None])
    with show_progress() as progress:
        result = crowd.consensus(
            data,
            annotator,
            item=item,
            label=label,
            inputs=inputs,
            abstain=abstain or (),
            group=group,
            text_model=text_model,
            image_model=image_model,
            sheet=sheet,
            encoding=encoding,
            inputs_sheet=inputs_sheet,
            inputs_encoding=inputs_encoding,
            ignore=ignore or (),
            keep=keep or (),
            text=text or (),
            images=images or (),
            progress=progress,
        )
        result.save(out)
    if as_json:
        print_json(Ending.ok, folder=str(out), **result.summary)
    else:
        inputs_read = result.summary["input_columns"]
        reading = {"keep": keep or [], "text": text or []}
        again = [(key, name) for key in reading for name in reading[key] if name in inputs_read]
        again += [("group", result.groups.name)] if result.groups else []
        typer.echo(_screen(result.summary, out, again))


def _screen(summary: dict[str, Any], folder: Path, again: list[tuple[str, str]]) -> str:
    """`again` has the options, each with a column, that training needs too."""
    from labelsift.crowd.folder import LABEL, LABELLED, TABLES

    width, people = screen_width(), summary["annotators"]
    prose = [
        f"{summary['votes']:,} votes by {len(people):,} annotators on {summary['items']:,} items.",
        f"Expect about {summary['expected_wrong']:,.0f} wrong consensus labels, besides "
        "mistakes that all annotators share.",
        f"Items to label again: {summary['label_again']:,}.",
        *summary["notes"][:_MOST_NOTES],
    ]
    for title, names in (("Inputs", "input_columns"), ("Left out", "ignored_columns")):
        if summary[names]:
            prose.append(printable(f"{title}: {', '.join(summary[names])}", width))
    # By the interval's top, or those with a few unlucky votes would hide the busy guessers.
    doubtful = sorted(people, key=lambda person: person["high"])[:_SHOWN_ANNOTATORS]
    table = [["annotator", "votes", "reliability"]] + [
        [
            printable(str(person["annotator"]), 30),
            f"{person['votes']:,}",
            "{reliability:.1%} ({low:.1%} to {high:.1%})".format(**person),
        ]
        for person in people
        if person in doubtful
    ]
    if (unlisted := len(people) - _SHOWN_ANNOTATORS) > 0:
        table.append(["...", "", f"{unlisted:,} more, with better or fewer votes"])
    steps = [printable(f"Wrote {', '.join(TABLES)} to {folder}")]
    if summary["input_columns"]:
        words = [quoted(folder / LABELLED), f"--label {LABEL}"]
        words += [f"--{option} {quoted(name)}" for option, name in again]
        steps.append(printable(f"  Train on it: labelsift train {' '.join(words)}"))
    lines = list(map(paragraph, prose))
    return "\n\n".join("\n".join(part) for part in (lines, aligned(table, width), steps))

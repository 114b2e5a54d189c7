"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    Path,
    Argument(
        help="A CSV, workbook, Parquet or JSON file; Parquet shards; or a folder for each class."
    ),
]
Audit = Annotated[Path, Argument(help="The folder that `labelsift audit` wrote.")]
Label = Annotated[str | None, Option(help="The column that holds the labels.")]
Ignore = Annotated[list[str] | None, Option(help="A column to leave out.")]
Keep = Annotated[
    list[str] | None,
    Option(help="A column to use after all; the label, if its numbers are classes."),
]
Text = Annotated[list[str] | None, Option(help="A column to read as free text.")]
Images = Annotated[list[str] | None, Option(help="A column of image paths.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(help="The encoding of a text file.")]
Group = Annotated[
    str | None,
    Option(help="A column, such as a patient, whose rows must not vouch for each other."),
]
Split = Annotated[str | None, Option(help="A column that says train, test and so on.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, also for an error.")]
TextModel = Annotated[str | None, Option(help="An ONNX encoder: name or folder.")]
ImageModel = Annotated[str | None, Option(help="A DINOv2 model: name or folder.")]


def named_after(data: Path, suffix: str) -> Path:
    """The default output, in the current folder."""
    return Path((data.resolve().name if data.is_dir() else data.stem) + suffix)

"""Run an audit, or open a stored one."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from labelsift.api.result import Audit
from labelsift.auditing import assess, load_assessment
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.data import frames, match_probs, read_dataset
from labelsift.denoiser import Denoiser
from labelsift.features import Featurizer
from labelsift.review.decisions import read_decisions


def audit(
    data: Any = None,
    y: Any = None,
    *,
    label: str | None = None,
    probs: Any = None,
    group: Any = None,
    split: Any = None,
    noise_rate: float | None = None,
    denoiser: Path | str | None = None,
    text_model: Path | str | None = None,
    image_model: Path | str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    text: Sequence[str] = (),
    images: Sequence[str] = (),
    ray: bool | str = False,
    progress: Progress = silent,
) -> Audit:
    """Find the wrong labels. Nothing is written until the result is saved.

    Args:
        data: A file or folder; a pandas, polars or pyarrow table; a matrix; or a list of texts
            or image paths. It may be left out when there are `probs`.
        y: The labels, unless `label` or the folders' names give them.
        label: The column that holds the labels.
        probs: Out-of-sample probabilities from your own model, a column for each class.
        group: A column, or a value for each row, such as a patient or a user. Rows that share
            one do not vouch for each other.
        split: A column, or a value for each row, such as "train". Each gets its own figures.
        noise_rate: The share of wrong labels, if you know it.
        denoiser: A file made by `labelsift denoiser train`.
        text_model: A sentence encoder in ONNX form: a Hugging Face name or a local folder.
        image_model: A DINOv2 model: a Hugging Face name or a local folder.
        sheet: The sheet of a workbook.
        encoding: The encoding of a text file.
        ignore: Columns to leave out.
        keep: Columns to use although they look like ids or copies of the label.
        text: Columns to read as free text.
        images: Columns to read as image paths.
        ray: Audit Parquet files on Ray: True for a local one, or a cluster's address.
        progress: Called with a step's name, the work done and the work in all.

    Raises:
        InputError: With one line that says what is wrong with the input.
    """
    reading: dict[str, Any] = {"label": label, "sheet": sheet, "encoding": encoding}
    reading |= {"ignore": ignore, "keep": keep, "text": text, "images": images}
    reading |= {"group": group, "split": split}
    judging: dict[str, Any] = {
        "featurizer": Featurizer.using(text_model, image_model),
        "denoiser": None if denoiser is None else Denoiser.load(Path(denoiser).expanduser()),
        "noise_rate": noise_rate,
        "progress": progress,
    }
    if ray:
        if not frames.is_path(data) or y is not None or probs is not None:
            raise InputError(
                "Ray reads Parquet files that hold the labels. Give their path and --label, "
                "without y or --probs."
            )
        from labelsift.api.excerpts import read_excerpt
        from labelsift.cluster import assess_on_ray

        address = None if ray in (True, "local") else str(ray)
        assessment = assess_on_ray(Path(data).expanduser(), address=address, **judging, **reading)
        return Audit(assessment, excerpts=partial(read_excerpt, assessment))

    dataset = read_dataset(data, y, **reading)
    if probs is not None:
        frames.check_order(y if frames.pandas_index(data) is None else data, probs, "probs")
        probs, labels = match_probs(probs, dataset.labels)
        dataset = replace(dataset, labels=labels)
    return Audit(assess(dataset, probs=probs, **judging), dataset)


def load(folder: Path | str) -> Audit:
    """Open a stored audit, with what the decisions in its folder have taught."""
    audited = load_assessment(folder := Path(folder).expanduser())
    return Audit(audited, folder=folder, decisions=read_decisions(folder, audited))

"""Train a denoiser from the user's files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from labelsift.auditing.assess import take_rows
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.data import read_dataset
from labelsift.data.formats import format_name
from labelsift.data.labels import class_key
from labelsift.data.names import listing
from labelsift.denoiser import Denoiser, training
from labelsift.denoiser.lessons import SourceSet
from labelsift.features import Featurizer

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
_MOST_ROWS = 20_000
_LEAST_AGREEMENT = 0.1
_MOST_STRANGERS = 0.1


def train_denoiser(
    sources: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    label: str = "gold",
    noisy: Sequence[str] = (),
    ignore: Sequence[str] = (),
    draws: int = 8,
    generated: int = 40,
    seed: int = 0,
    progress: Progress = silent,
) -> Denoiser:
    """Train a denoiser and write it to the file `out`.

    Args:
        sources: Data sets, or folders of tables.
        label: The column of true labels.
        noisy: Columns of real noisy labels. Without any, noise is simulated.
        ignore: Columns to leave out.
        draws: How many noisy samples of each source to audit.
        generated: How many made-up sets to add, which keep the denoiser general.
    """
    out = Path(out)
    if out.exists():
        try:
            Denoiser.load(out)
        except InputError as error:
            raise InputError(
                f"{out} exists and is not a denoiser. Choose another --out."
            ) from error
    given = [sources] if isinstance(sources, str | Path) else sources
    paths = [path for source in given for path in _data_sets(Path(source))]
    # A source that is named twice counts twice, but is read once.
    read = {p: read_source(p, label, noisy, ignore, progress) for p in dict.fromkeys(paths)}
    sets = [read[path] for path in paths]
    denoiser = training.train_denoiser(sets, draws, generated, seed, progress)
    denoiser.save(out)
    return denoiser


def _data_sets(source: Path) -> list[Path]:
    tables = [path for path in source.glob("[!.]*") if path.suffix.lower() in _TABLES]
    return sorted(tables) or [source]


def read_source(
    path: Path, label: str, noisy: Sequence[str], ignore: Sequence[str], progress: Progress
) -> SourceSet:
    column = None if format_name(path) == "folder" else label
    dataset = read_dataset(path, label=column, ignore=[*noisy, *ignore])
    code_of = {class_key(name): code for code, name in enumerate(dataset.labels.classes)}
    codes = [dataset.labels.codes]
    for name in noisy:
        labels = read_dataset(path, label=name).labels
        shared = [code_of.setdefault(class_key(name), len(code_of)) for name in labels.classes]
        codes.append(np.where(labels.codes >= 0, np.take(shared, labels.codes), -1))
    complete = np.flatnonzero(np.min(codes, axis=0) >= 0)
    if not len(complete):
        raise InputError(
            f"{path.name} has no row with a label in each of {listing([label, *noisy])}."
        )
    rows = np.random.default_rng(0).permutation(complete)[:_MOST_ROWS]
    columns = take_rows(dataset.columns, rows)
    gold, *real = (values[rows] for values in codes)
    for name, labels_of_rows in zip(noisy, real, strict=True):
        if np.mean(labels_of_rows == gold) < _LEAST_AGREEMENT:
            raise InputError(
                f"{path.name}: {name!r} hardly ever agrees with {label!r}. Both must name their "
                "classes alike."
            )
        if np.mean(strange := labels_of_rows >= len(dataset.labels.classes)) > _MOST_STRANGERS:
            example = list(code_of)[np.bincount(labels_of_rows[strange]).argmax()]
            raise InputError(
                f"{path.name}: many rows of {name!r} have classes that {label!r} lacks, such as "
                f"{example!r}. Both must name their classes alike."
            )
    return SourceSet(path.stem, Featurizer().fit_transform(columns, progress), gold, real)

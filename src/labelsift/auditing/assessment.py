"""What an audit found, as plain data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from labelsift.data.dataset import Dataset, Kind, Labels, Source
from labelsift.data.names import outer_names

Signal = Literal["strong", "weak", "none"]
VERDICTS = ("wrong", "check", "ok", "unlabelled")
MANY_UNJUDGED = 0.2
"""Of the labels. Beyond that, rows that cannot be read are not taken to be like the others."""


@dataclass(frozen=True)
class Assessment:
    """Every array has an entry for each input row, in input order. Rows count from 0."""

    labels: Labels
    p_wrong: np.ndarray
    """The probability that the label is wrong; NaN where there is no label."""
    suggested: np.ndarray
    """The code of the likeliest class; for `wrong` and `check` rows never the given one."""
    alternative: np.ndarray
    """The code of the likeliest class other than the given one."""
    doubt: np.ndarray
    """Log-odds of the alternative against the label, from models that did not see the row's
    label. Above 0 the models disagree with it. Unlike `p_wrong` it assumes no noise rate.
    It is 0 for a row that was not judged."""
    verdict: np.ndarray
    """An object array of "wrong", "check", "ok" and "unlabelled"."""
    reason: np.ndarray
    """An object array of sentences."""
    neighbours: np.ndarray
    """(rows, up to 5) the most similar labelled rows, nearest first; -1 where there is none."""
    sketch: np.ndarray
    """(rows, up to 12) float16 coordinates in which similar rows lie close, for drawing maps."""
    keys: np.ndarray
    """uint64 hashes of each row's inputs, without its label; copies of a row share one."""
    noise_rate: float
    noise_rate_interval: tuple[float, float]
    """Holds the true rate with a probability of 90%."""
    signal: Signal
    """How well the inputs predict the labels."""
    notes: Sequence[str] = ()
    """Sentences for the summary: how far to trust it, and what was done to the data."""
    ignored_columns: dict[str, str] = field(default_factory=dict)
    source: Source | None = None
    splits: np.ndarray | None = None
    """An object array of each row's split, such as "train"; None where a row has none."""
    files: np.ndarray | None = None
    """For a folder, an object array of each row's file, relative to it."""
    columns: dict[str, Kind] | None = None
    """Those that the keys were made of. Audits before 0.15 do not say."""

    @property
    def has_many_unread(self) -> bool:
        unread = (self.verdict == "check") & (self.doubt == 0)
        return bool(unread.sum() > MANY_UNJUDGED * np.sum(self.labels.codes >= 0))

    def as_named(self, names: Iterable[str]) -> list[str]:
        """With a column of objects that the audit left out, in place of their keys."""
        left_out = self.ignored_columns.__contains__
        return [*dict.fromkeys(next(filter(left_out, outer_names(name)), name) for name in names)]

    def column_options(self, names: Iterable[str]) -> dict[str, Any]:
        """How to read these columns as the audit did, even if they would be judged otherwise."""
        options: dict[str, list[str]] = {"ignore": [], "keep": []}
        for name in names:
            options["ignore" if name in self.ignored_columns else "keep"].append(name)
        return options


def facts_of(dataset: Dataset) -> dict[str, Any]:
    """The fields of an `Assessment` that tell what was read."""
    return {
        "columns": {column.name: column.kind for column in dataset.columns},
        "ignored_columns": dataset.ignored,
        "source": dataset.source,
        "splits": dataset.splits,
        "files": None if dataset.files is None else np.array(dataset.files, object),
    }


def factorized(values: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """Each entry's place among the distinct values of an object array, and those in order of
    first appearance."""
    entries = values.tolist()
    places = {value: place for place, value in enumerate(dict.fromkeys(entries))}
    return np.fromiter(map(places.__getitem__, entries), np.int32, len(entries)), list(places)

"""One label for each item, from several annotators' votes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.api.crowd_result import Consensus
from labelsift.common.progress import Progress, silent
from labelsift.crowd.items import read_items
from labelsift.crowd.lone_votes import lone_vote_notes
from labelsift.crowd.reading import Layout, join_inputs, read_votes
from labelsift.crowd.settling import (
    from_votes,
    labels_of,
    limits_of_votes,
    vanished_classes,
    with_inputs,
)
from labelsift.data import frames
from labelsift.data.choosing import as_list, is_kept
from labelsift.data.table import Request
from labelsift.features import Featurizer


def consensus(
    data: Any,
    annotators: Sequence[Any] | str,
    *,
    item: str | None = None,
    label: str | None = None,
    inputs: Any = None,
    abstain: Any = (),
    group: Any = None,
    text_model: Path | str | None = None,
    image_model: Path | str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    inputs_sheet: str | None = None,
    inputs_encoding: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    text: Sequence[str] = (),
    images: Sequence[str] = (),
    progress: Progress = silent,
) -> Consensus:
    """Settle on a label for each item, and judge each annotator. Nothing is written.

    Args:
        data: A file; a pandas, polars or pyarrow table; or a matrix, whose columns are named
            by their numbers. Its other columns are the inputs.
        annotators: The annotators' columns, or a pattern such as "rater_*". With `label`, the one
            column that names the annotator.
        item: The column of item ids.
        label: The column of labels, in a table that has a row for each vote.
        inputs: Anything that `labelsift.audit` reads, in place of the other columns of `data`.
            It is joined by its column `item`; a matrix or a list by position.
        abstain: A value that means no vote, or several. An empty cell always does.

    The other arguments are those of `labelsift.audit`; `sheet` and `encoding` are for `data`, and
    `inputs_sheet` and `inputs_encoding` for `inputs`.
    """
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = dict(enumerate(data.T))
    layout = Layout(as_list(annotators), item, label, as_list(abstain), keep)
    votes, table = read_votes(data, layout, Request(sheet=sheet, encoding=encoding))
    index = frames.pandas_index(data) if label is None else None
    if inputs is not None:
        votes = replace(votes, notes=[*table.notes, *votes.notes])
        if item is None:
            frames.check_order(data, inputs, "inputs=")
        request = Request(sheet=inputs_sheet, encoding=inputs_encoding)
        votes, table = join_inputs(votes, table, inputs, item, request)
        index = index if item is None else frames.pandas_index(inputs)

    found = from_votes(votes)
    vote_columns = votes.annotators if label is None else [label]
    keep = [name for name in as_list(keep) if not is_kept(name, vote_columns)]
    options = {"ignore": ignore, "keep": keep, "text": text, "images": images, "group": group}
    items, groups = read_items(table, labels_of(votes, found), options)
    featurizer = Featurizer.using(text_model, image_model)
    found, used = with_inputs(votes, found, items, featurizer, progress)
    notes = [*votes.notes, *items.notes, *vanished_classes(votes, found)]
    notes += lone_vote_notes(votes, found)
    if not used:
        useless = "The inputs say nothing about the labels. " * bool(items.columns)
        notes.append(useless + " ".join(limits_of_votes(votes)))
    backend = frames.backend_of(data if frames.is_frame(data) else inputs)
    items = replace(
        items, labels=labels_of(votes, found), notes=notes, backend=backend, index=index
    )
    sources = [Path(each).expanduser() for each in (data, inputs) if frames.is_path(each)]
    return Consensus(votes, found, items, used, sources, groups)

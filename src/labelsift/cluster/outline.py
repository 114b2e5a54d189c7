"""What the driver reads: every row's label, group and split, and a sample of the inputs."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from labelsift.cluster import work
from labelsift.cluster.shards import Shards
from labelsift.cluster.spreading import map_shards
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress
from labelsift.data import Dataset, Source
from labelsift.data.choosing import (
    PARTITIONS,
    choose_columns,
    column_options,
    is_kept,
    label_column,
    named_columns,
)
from labelsift.data.frames import from_arrow
from labelsift.data.giveaways import giveaway_notes
from labelsift.data.labels import label_notes, labels_from_column
from labelsift.data.names import column_names, find_name
from labelsift.data.nested import unnest, unnest_to, with_outers
from labelsift.data.partitions import group_codes, split_names
from labelsift.data.source import fingerprint
from labelsift.data.table import Table

_SAMPLE_ROWS = 50_000
_SAMPLE_BYTES = 200_000_000
_COLUMN_CHOICES = ("ignore", "text", "images", "keep")


def read_outline(
    shards: Shards, label: str | None, reading: dict[str, Any], progress: Progress
) -> Dataset:
    """A data set whose columns, unlike the rest, are of the sample's rows only."""
    if reading.get("sheet") is not None:
        raise InputError(f"{shards.path.name} has no sheets: --sheet is only for workbooks.")
    count = min(shards.rows, _SAMPLE_ROWS, max(int(_SAMPLE_BYTES / shards.bytes_a_row), 500))
    rows = np.sort(np.random.default_rng(0).choice(shards.rows, count, replace=False))
    packed = map_shards(shards, partial(work.sample, shards, rows=rows), "Sampling", progress)
    table = shards.joined([work.unpack_table(piece) for piece in packed])
    label = label_column(table, label)

    partitions = {key: reading.get(key) for key in PARTITIONS}
    named = {key: name for key, name in partitions.items() if isinstance(name, str)}
    options = column_options(**{key: reading.get(key) for key in _COLUMN_CHOICES}) | named
    unnest(table, [label, *named_columns(options)])
    found = {key: find_name(name, table.cells, table.name) for key, name in named.items()}
    partitions |= found
    needed = {label, *found.values()}
    for name, cells in table.cells.items():
        if split_names(replace(table, cells={name: cells}), None, label) is not None:
            needed.add(name)
    whole = _whole_columns(shards, needed)
    labels = labels_from_column(whole, label, is_kept(label, reading.get("keep")))

    sampled = replace(labels, codes=labels.codes[rows])
    columns, ignored = choose_columns(table, label, sampled, options)
    groups = group_codes(whole, partitions["group"])
    table.notes += giveaway_notes(columns, sampled.codes, grouped=groups is not None)
    scope = "" if count == shards.rows else f"Seen in a sample of {count:,} rows. "
    return Dataset(
        columns,
        labels,
        ignored,
        Source(str(shards.path), fingerprint(shards.path), label, None, options),
        notes=[*(scope + note for note in sorted(table.notes)), *label_notes(labels)],
        groups=groups,
        splits=split_names(whole, partitions["split"], label),
    )


def _whole_columns(shards: Shards, names: set[str]) -> Table:
    widest = max(shards.blanks.values(), key=lambda blank: blank.num_columns).schema
    tidied = column_names(widest.names, shards.path.name)
    needed = with_outers(names - {*tidied}) | names
    wanted = [raw for raw, name in zip(widest.names, tidied, strict=True) if name in needed]
    pieces = [shards.read(shard, wanted) for shard in shards.shards]
    joined = pa.concat_tables(pieces, promote_options="permissive")
    whole = from_arrow(joined.replace_schema_metadata(widest.metadata), shards.path.name)
    whole.splits = shards.splits()
    unnest_to(whole, sorted(names))
    return whole

"""Read a few rows of Parquet files that may be too large for memory."""

from dataclasses import replace

import numpy as np

from labelsift.auditing import Assessment
from labelsift.cluster.shards import Shards
from labelsift.data import Dataset
from labelsift.data.choosing import choose_columns
from labelsift.data.source import unchanged_path


def read_excerpt(audit: Assessment, rows: np.ndarray) -> Dataset:
    """The audited columns of these rows, which ascend. One shard is in memory at a time."""
    source = audit.source
    assert source is not None
    shards = Shards.of(unchanged_path(source), 1)
    places = ((shard, shard.places(rows)) for shard in shards.shards)
    table = shards.joined([shards.read(shard).take(own) for shard, own in places if len(own)])
    labels = replace(audit.labels, codes=audit.labels.codes[rows], given=audit.labels.given[rows])
    # The audit has chosen the columns. So few rows might suggest others.
    used = [name for name in table.cells if name != source.label]
    options = source.options | {"keep": used, "ignore": list(audit.ignored_columns)}
    return Dataset(choose_columns(table, source.label, labels, options)[0], labels)

"""Read a few rows of Parquet files that may be too large for memory."""

from dataclasses import replace

import numpy as np

from labelsift.auditing import Assessment
from labelsift.cluster.shards import Shards
from labelsift.data import Dataset
from labelsift.data.columns import make_column
from labelsift.data.nested import unnest_to
from labelsift.data.source import unchanged_path


def read_excerpt(audit: Assessment, rows: np.ndarray) -> Dataset:
    """The audited columns of these rows, which ascend. One shard is in memory at a time."""
    source = audit.source
    assert source is not None
    shards = Shards.of(unchanged_path(source), 1)
    places = ((shard, shard.places(rows)) for shard in shards.shards)
    table = shards.joined([shards.read(shard).take(own) for shard, own in places if len(own)])
    labels = replace(audit.labels, codes=audit.labels.codes[rows], given=audit.labels.given[rows])
    # The audit has judged the columns. So few rows might suggest other kinds.
    kinds, table.excerpt = audit.columns or {}, True
    unnest_to(table, list(kinds))
    return Dataset([make_column(table, name, kind) for name, kind in kinds.items()], labels)

"""A user's columns as the rows of numbers that an MLP reads."""

from collections.abc import Sequence

import numpy as np
import torch

from labelsift.common.views import Views
from labelsift.data import Column
from labelsift.deep.inputs import Rows
from labelsift.features import Featurizer, tables
from labelsift.features.derived import still_read
from labelsift.train.default import table_worth

_FURTHER, _GAIN = "further levels", "gain of the table"


def fit_columns(
    views: Views, columns: Sequence[Column], featurizer: Featurizer, codes: np.ndarray
) -> list[str]:
    """Plan the table's weight, and a column for each rarer level, which other models get from
    trees or sparse rows. Returns a note for each category that has too many."""
    assert views.origin is not None
    if views.table is not None and (embedded := np.sum(views.origin < 0)):
        # Or the hundreds of columns of an embedding would drown a few that predict well.
        worth = table_worth(views.take(codes >= 0), codes[codes >= 0]) ** 0.5
        most = max(embedded / views.table.shape[1], 1) ** 0.5
        featurizer.plans[_GAIN] = float(1 + worth * (most - 1))
    categories = _categories(columns, featurizer)
    featurizer.plans[_FURTHER] = found = tables.further_levels(categories)
    return [
        f"The network tells only the commonest values of {column.name!r} apart, and {share:.0%} of "
        "the rows have another. If they matter, train without --method."
        for column, levels in zip(categories, found, strict=False)
        if levels and (share := tables.unseen_share(column, levels)) > 0.05
    ]


def as_rows(views: Views, columns: Sequence[Column], featurizer: Featurizer) -> Rows:
    """Embeddings have unit length, and are stretched to the unit variance of table columns."""
    assert views.dense is not None and views.origin is not None  # the featurizer always makes them
    rows, embedded = views.dense, views.origin < 0
    gain = np.float32(featurizer.plans.get(_GAIN, 1))
    if embedded.any():
        rows = rows * np.where(embedded, embedded.sum() ** 0.5, gain).astype(np.float32)
    if levels := featurizer.plans.get(_FURTHER):
        further = (tables.one_hot_rows(_categories(columns, featurizer), levels) > 0) * gain
        rows = np.hstack([rows, further.toarray()], dtype=np.float32)
    return Rows(torch.from_numpy(rows))


def _categories(columns: Sequence[Column], featurizer: Featurizer) -> list[Column]:
    read = still_read(columns, featurizer.plans.get("derived", ()))
    return [column for column in read if column.kind == "category"]

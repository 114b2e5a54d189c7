"""Choose the rows whose untouched labels judge the candidates."""

import numpy as np

from labelsift.common.arrays import place_in_class
from labelsift.common.views import Views
from labelsift.data import Dataset, row_keys
from labelsift.signals.copies import find_copies
from labelsift.signals.near_copies import with_near_copies
from labelsift.train.cleaning import KEPT_PER_CLASS

SALT = 1 << 32
"""For seeds, or noise that was simulated with the same one would all be held out."""


def holding_keys(dataset: Dataset, views: Views | None = None) -> np.ndarray:
    """Equal for the rows of one group or, where there are no groups, for (near) copies."""
    if dataset.groups is not None:
        return dataset.groups
    keys = row_keys(dataset.columns, len(dataset))
    keys = keys if views is None else with_near_copies(keys, views, dataset.labels.codes)
    copies = find_copies(
        keys, dataset.labels.codes, table=None if views is None else views.plain_table
    )
    categories_alone = all(column.kind == "category" for column in dataset.columns)
    # Equal rows that are separate cases, as with few coarse columns, come in new data too.
    coarse = not copies.collapsed or (categories_alone and copies.distinct < len(keys) / 2)
    return np.arange(len(keys)) if coarse else keys


def hold_out(codes: np.ndarray, keys: np.ndarray, seed: int, share: float = 0.5) -> np.ndarray:
    """A mask of that share of each class, less where the class is tiny.

    Half suits trial fits, whose choice lacks validation rows far more than it lacks training rows.
    Rows with equal `keys` stay together: a copy on the other side would reward memorising a
    wrong label.
    """
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    leaders = codes[first]
    sizes = np.bincount(leaders)[leaders]
    places = place_in_class(leaders, np.random.default_rng(seed).random(len(first)))
    held = (places < np.minimum(np.floor(sizes * share + 1e-9), sizes - KEPT_PER_CLASS))[group]
    totals = np.bincount(codes)
    starved = np.bincount(codes, ~held) < np.minimum(totals, KEPT_PER_CLASS)
    return held & ~starved[codes]

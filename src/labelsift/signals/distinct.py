"""Choose the rows that the models see, so that no copy vouches for another."""

from dataclasses import replace

import numpy as np

from labelsift.common.arrays import one_hot
from labelsift.common.families import dissent
from labelsift.common.views import Views
from labelsift.signals.agreement import skill
from labelsift.signals.column_weights import IDLE_SKILL, separation
from labelsift.signals.copies import Copies, find_copies, view_keys
from labelsift.signals.near_copies import with_near_copies
from labelsift.signals.ridge import kernel_path

_SAMPLE = 5_000
_MOST_DISSENT = 0.25


def distinct_rows(views: Views, codes: np.ndarray, n_classes: int) -> tuple[Views, Copies]:
    """The views are new arrays, of the rows in `Copies.kept`."""
    exact = view_keys(views)
    if idle := _has_idle_table(views, codes, n_classes):
        exact = _by_embedding(exact, views, codes)
    keys = with_near_copies(exact, views, codes)
    if keys is not exact and views.table is not None and not idle:
        # Their cells may differ in what matters, so each needs a verdict of its own.
        keys, views = exact, replace(views, groups=keys)
    if views.groups is not None:  # numbered afresh, since these may be a few rows of many
        views = replace(views, groups=np.unique(views.groups, return_inverse=True)[1])
    copies = find_copies(keys, codes, views.groups, views.plain_table)
    return views.take(copies.kept), copies


def _by_embedding(keys: np.ndarray, views: Views, codes: np.ndarray) -> np.ndarray:
    """A date makes no new item of a text. But equal texts that often differ in label are a
    placeholder, or tell only together with a column."""
    embedded = view_keys(Views(views.embedding, sparse=views.sparse))
    merged = np.where(views.embedding.any(axis=1), embedded, keys)
    _, family, sizes = np.unique(merged[codes >= 0], return_inverse=True, return_counts=True)
    repeated = sizes[family] > 1
    agree = dissent(family, codes[codes >= 0]).sum() <= _MOST_DISSENT * repeated.sum()
    return merged if agree else keys


def _has_idle_table(views: Views, codes: np.ndarray, n_classes: int) -> bool:
    """One that stands beside an embedding, and tells nothing of the labels."""
    if views.table is None or views.plain_table is not None:
        return False
    rows = np.flatnonzero(codes >= 0)[:: 1 + len(codes) // _SAMPLE]
    some, labels = views.take(rows), codes[rows]
    if separation(some, labels, n_classes)[1] > IDLE_SKILL:
        return False
    assert some.dense is not None and some.origin is not None
    kernel = kernel_path(some.dense[:, some.origin >= 0], len(rows), coarse=True)
    return skill(kernel.predict(one_hot(labels, n_classes))[0], labels) <= IDLE_SKILL

"""What a consensus says of the items and the annotators, as columns."""

from typing import Any

import numpy as np

from labelsift.common.intervals import wilson_interval
from labelsift.crowd.inference import Inference
from labelsift.crowd.votes import Votes
from labelsift.data.arrow import objects

SURE = 0.9
"""An item whose consensus is less likely than this should be labelled again."""
_LEAST_CONFUSION = 0.5  # votes

Columns = dict[str, np.ndarray]


def item_table(votes: Votes, found: Inference) -> Columns:
    values, count = objects([*votes.labels.values, None]), len(votes.items)
    agreeing = votes.code == found.classes[votes.item, 0]
    return {
        "item": objects(votes.items),
        "label": values[found.classes[:, 0]],
        "probability": found.probability[:, 0],
        "runner_up": values[found.classes[:, 1]],
        "votes": np.bincount(votes.item, minlength=count),
        "agreeing": np.bincount(votes.item[agreeing], minlength=count),
    }


def unsure_items(found: Inference) -> np.ndarray:
    """Their positions, least sure first. Items without a vote lead."""
    probability = np.nan_to_num(found.probability[:, 0])
    return np.argsort(probability, kind="stable")[: np.count_nonzero(probability < SURE)]


def annotator_table(votes: Votes, found: Inference) -> Columns:
    """Least reliable first. Those who cast no vote come last."""
    count = len(votes.annotators)
    hit = found.classes[votes.item] == votes.code[:, None]
    cast = np.bincount(votes.annotator, minlength=count)
    right = np.bincount(votes.annotator, (found.at_face_value[votes.item] * hit).sum(axis=1), count)
    some = np.where(cast > 0, cast, np.nan)
    low, high = wilson_interval(right / some, some)
    table = {
        "annotator": objects(votes.annotators),
        "votes": cast,
        "reliability": right / some,
        "low": low,
        "high": high,
        "agreement": np.bincount(votes.annotator, hit[:, 0], count) / some,
    }
    return take(table, np.argsort(table["reliability"], kind="stable"))


def confusion_table(votes: Votes, found: Inference) -> Columns:
    """The expected mistakes of each annotator, commonest first."""
    count, values = len(votes.labels.classes), objects(votes.labels.values)
    seen = votes.annotator[:, None] * count + found.classes[votes.item]
    cells, places = np.unique((seen * count + votes.code[:, None]).ravel(), return_inverse=True)
    expected = np.bincount(places, found.at_face_value[votes.item].ravel())
    annotator, truth, given = cells // count**2, cells // count % count, cells % count
    of_class = np.unique(cells // count, return_inverse=True)[1]
    table = {
        "annotator": objects(votes.annotators)[annotator],
        "true_label": values[truth],
        "given_label": values[given],
        "votes": expected,
        "share": expected / np.bincount(of_class, expected).clip(1e-12)[of_class],
    }
    rows = np.flatnonzero((truth != given) & (expected >= _LEAST_CONFUSION))
    return take(table, rows[np.argsort(-expected[rows], kind="stable")])


def records(table: Columns) -> list[dict[str, Any]]:
    rows = zip(*(values.tolist() for values in table.values()), strict=True)
    return [dict(zip(table, row, strict=True)) for row in rows]


def take(table: Columns, rows: np.ndarray) -> Columns:
    return {name: values[rows] for name, values in table.items()}

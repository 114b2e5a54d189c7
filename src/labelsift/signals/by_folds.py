"""The models that are fitted fold by fold, and so only to the labels as given."""

import numpy as np

from labelsift.common.views import Views
from labelsift.signals.agreement import accuracy, skill
from labelsift.signals.column_weights import IDLE_SKILL, weigh_by_trees
from labelsift.signals.discriminant import discriminant_opinion
from labelsift.signals.ridge import sketch_of
from labelsift.signals.selective import selective_opinion
from labelsift.signals.sparse import naive_bayes, sparse_ridge
from labelsift.signals.trees import boosted_trees

Opinions = dict[str, np.ndarray]

_WIDEST_DISCRIMINANT = 200
_FAR_BEHIND = 0.15


def tree_opinions(views: Views, labels: np.ndarray, n_classes: int, coarse: bool) -> Opinions:
    """They also weigh the columns of `views.dense`, in place.

    The "joint trees" see an embedding's main directions beside a table that tells.
    """
    assert views.table is not None

    def grow(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return boosted_trees(table, views.categorical, labels, n_classes, views.groups, coarse)

    probs, gains = grow(views.table)
    weigh_by_trees(views, labels, gains, probs)
    if views.plain_table is not None or skill(probs, labels) < IDLE_SKILL:
        return {"trees": probs}
    embedding = views.embedding - views.embedding.mean(axis=0)
    return {"trees": probs, "joint trees": grow(np.hstack([views.table, sketch_of(embedding)]))[0]}


def with_one_kind_of_trees(opinions: Opinions, labels: np.ndarray) -> Opinions:
    """The joint trees count only where they beat every other model, as they do where a class
    follows from a text and a column together. Elsewhere they mostly repeat the others."""
    if (joint := opinions.get("joint trees")) is None:
        return opinions
    others = {name: probs for name, probs in opinions.items() if probs is not joint}
    best = max(skill(probs, labels) for probs in others.values())
    return others | {"trees": joint} if skill(joint, labels) > best else others


def linear_opinions(views: Views, labels: np.ndarray, n_classes: int) -> Opinions:
    """`views.dense` is centred."""
    assert views.dense is not None
    task, opinions = (labels, n_classes, views.groups), {}
    if views.table is not None and n_classes > 2 and views.dense.shape[1] <= _WIDEST_DISCRIMINANT:
        opinions["discriminant"] = discriminant_opinion(views.dense, *task)
    if views.plain_table is not None and views.plain_table.shape[1] > 2 * len(labels) ** 0.5:
        opinions["selective"] = selective_opinion(views.dense, *task)
    if views.sparse is None:
        return opinions
    ridge = sparse_ridge(views.sparse, *task)
    # Beside a table, the many levels of a category may well be idle.
    if views.table is None or skill(ridge, labels) > 0:
        opinions["sparse"], bayes = ridge, naive_bayes(views.sparse, *task)
        # Where texts of different classes share a rare name, its errors would pass for noise.
        if accuracy(bayes, labels) > accuracy(ridge, labels) - _FAR_BEHIND:
            opinions["bayes"] = bayes
    return opinions

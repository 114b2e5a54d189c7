"""How much each of a table's columns counts in the distances between rows."""

from dataclasses import replace

import numpy as np

from labelsift.common.arrays import one_hot
from labelsift.common.parallel import thread_map
from labelsift.common.views import Views
from labelsift.signals.agreement import agreement, skill, z_of_sum
from labelsift.signals.centroids import centroid_opinion
from labelsift.signals.ridge import kernel_path

IDLE_SKILL = 0.02
_FULL_SKILL = 0.6
_NARROW = 0.1  # columns for each row
_LINK_ROWS, _LINK_Z = 20_000, (2.6, 3.9)  # by chance, z has a deviation of about 1.3
_SEVERAL_COLUMNS, _TRIAL_ROWS = 4, 1_200
_LEAST_SKILL, _SKILL_ROWS, _CLEAR_LEAD = 0.03, 15, 0.018
_SOME_SKILL, _LIFT_ROWS = 0.1, 5_000
_IDLE_AND_USEFUL_LIFT, _IDLE_WEIGHT = (0.02, 0.05), 0.1


def separation(views: Views, labels: np.ndarray, n_classes: int) -> tuple[np.ndarray, float]:
    """What trees would tell, from the class means: each column's share, and their skill."""
    assert views.origin is not None
    assert views.dense is not None
    in_table, sizes = views.origin >= 0, np.bincount(labels, minlength=n_classes)
    cells = views.dense[: len(labels), in_table]
    sums = np.array([np.bincount(labels, each, n_classes) for each in (cells - cells.mean(0)).T])
    explained = (np.square(sums) / (sizes + 1)).sum(axis=1) / (cells.var(axis=0) + 1e-9)
    by_chance = np.sum(sizes / (sizes + 1)) - 1
    gains = (
        np.bincount(views.origin[in_table], (explained - by_chance).clip(0) / len(labels)) + 1e-9
    )
    return gains / gains.sum(), float(gains.max())


def weigh_by_trees(views: Views, labels: np.ndarray, gains: np.ndarray, probs: np.ndarray) -> None:
    """`weigh_columns`, by the trees' gains. Those of many columns count only as far as the trees'
    `probs` show a link to the labels, or chance alone would make the other models seem to find one.
    """
    few_columns = np.interp(len(gains) / len(labels) ** 0.5, [0.5, 2], [1, 0])
    linked = np.interp(z_of_sum(agreement(probs, labels[:_LINK_ROWS])), _LINK_Z, [0, 1])
    own = max(few_columns, linked)
    gains, told = own * gains + (1 - own) / len(gains), skill(probs, labels)
    weigh_columns(views, labels, _sharpened(views, labels, gains, told), told)


def _sharpened(
    views: Views, labels: np.ndarray, gains: np.ndarray, trees_skill: float
) -> np.ndarray:
    """A power of the gains, if a coarse kernel clearly does better by it. Under noise the idle
    columns get much of the gain, and together they would drown a few that tell."""
    if views.plain_table is None or len(gains) < _SEVERAL_COLUMNS or trees_skill > _FULL_SKILL:
        return gains
    if trees_skill < max(_LEAST_SKILL, _SKILL_ROWS / len(labels)):
        return gains  # the columns that stand out may do so by chance, and the kernel cannot tell
    assert views.dense is not None
    dense, count = views.dense, min(len(labels), _TRIAL_ROWS)
    targets = one_hot(labels[:count], labels.max() + 1)

    def raised(power: int) -> np.ndarray:
        return gains**power / np.sum(gains**power)

    def merit(power: int) -> float:
        trial = replace(views, dense=dense[:count].copy())
        weigh_columns(trial, labels, raised(power), trees_skill)
        assert trial.dense is not None
        probs = kernel_path(trial.dense, count, coarse=True).predict(targets)[0]
        return skill(probs, labels[:count])

    plain, squared = thread_map(merit, (1, 2))
    if squared < plain + _CLEAR_LEAD:
        return gains
    return raised(4 if merit(4) > squared + _CLEAR_LEAD / 3 else 2)


def weigh_columns(views: Views, labels: np.ndarray, gains: np.ndarray, skill: float) -> None:
    """Stretch the useful columns of `dense`, in place, and shrink the idle ones."""
    dense = views.dense
    assert dense is not None
    assert views.origin is not None
    # The gains come from all the labels. Among many columns some fit those by chance, and would
    # hand each row its own label back.
    narrow = (1 - len(gains) / len(labels)) / (1 - _NARROW)
    trust = min(max(narrow, (max(skill, 0) / _FULL_SKILL) ** 2), 1)
    gains = trust * gains + (1 - trust) / len(gains)
    in_table = views.origin >= 0
    weights = np.where(in_table, np.sqrt(gains[views.origin] + 0.02 / len(gains)), 1)
    if not in_table.all():
        # Beside an embedding, whose rows have unit length, the table counts as far as it predicts.
        spread = np.sum(dense[:2_000, in_table].var(axis=0) * weights[in_table] ** 2)
        weights[in_table] *= np.sqrt(np.clip(2 * skill, 0.01, 1) / (spread + 1e-9))
        if skill > _SOME_SKILL:  # or people's names would drown the columns that tell
            lift = _embedding_lift(views, labels[:_LIFT_ROWS])
            weights[~in_table] = np.interp(lift, _IDLE_AND_USEFUL_LIFT, [_IDLE_WEIGHT, 1])
    dense *= weights.astype(np.float32)


def _embedding_lift(views: Views, labels: np.ndarray) -> float:
    """How much more than chance the embeddings, or else the words, give to the labels."""
    embedded = views.embedding[: len(labels)]
    targets = one_hot(labels, labels.max() + 1)
    lifts = []
    for matrix in (embedded - embedded.mean(axis=0), views.sparse):
        if matrix is not None:
            probs = centroid_opinion(matrix[: len(labels)], targets)
            by_chance = probs.mean(axis=0) @ targets.mean(axis=0)
            lifts.append((np.sum(probs * targets) / len(labels) - by_chance) / (1 - by_chance))
    return max(lifts)

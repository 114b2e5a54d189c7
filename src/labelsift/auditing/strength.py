"""How much the inputs say about the labels."""

from math import comb
from typing import Literal

import numpy as np

from labelsift.auditing.assessment import Signal
from labelsift.common.arrays import ranks
from labelsift.signals import Evidence
from labelsift.signals.agreement import agreement, z_of_sum
from labelsift.signals.association import chance_of_association
from labelsift.signals.meta import MetaFeatures

Link = Literal["clear", "faint", "none"]
"""Between the inputs and the labels. A faint one is worth a check, but proves nothing."""

_LEAST_Z = 3.0
_STRONG_ERROR_RATIO = 0.4
_MOST_ROWS = 20_000
_DOMINANT = 0.7
_LEAST_RANK_Z = 4.0
_FEW_ROWS, _FAINT_Z = 250, 2.3
_TOPS, _FAINT_CHANCE, _TREES_CHANCE = (5, 10, 20, 40, 80), 0.003, 0.1
_COLUMNS_CHANCE, _MOST_CLASSES = 0.01, 30
_BROAD_MODELS = ("trees", "kernel", "wide")


def find_link(evidence: Evidence, meta: MetaFeatures) -> Link:
    if evidence.copies.distinct < 2:
        return "none"
    if _follow_labels(evidence) or _spot_the_few(evidence):
        return "faint" if _only_the_nearest_tell(evidence, meta) else "clear"
    if evidence.groups is not None:
        return "none"
    return "faint" if _most_models_agree(evidence) or _columns_differ(evidence) else "none"


def signal_strength(
    link: Link, evidence: Evidence, meta: MetaFeatures, p_wrong: np.ndarray
) -> Signal:
    if link != "clear":
        return "none" if link == "none" else "weak"
    errors = np.average(meta.rows["final doubt"] > 0, weights=1 - p_wrong + 1e-9)
    sizes = np.bincount(evidence.labels[:_MOST_ROWS])
    return "strong" if errors < _STRONG_ERROR_RATIO * (1 - sizes.max() / sizes.sum()) else "weak"


def _follow_labels(evidence: Evidence) -> bool:
    """Whether any model's opinions do so beyond chance."""
    labels = evidence.labels[:_MOST_ROWS]

    def beyond_chance(products: np.ndarray) -> bool:
        # Rows vouch for each other in pairs, which doubles the variance; few can show little.
        return z_of_sum(products) > min(_LEAST_Z * 2**0.5, 0.55 * len(products) ** 0.5)

    def follows(opinion: np.ndarray) -> bool:
        products = agreement(opinion, labels)
        if evidence.groups is None:
            return beyond_chance(products)
        # The rows of a group agree by the same chance, so they are one piece of evidence.
        groups = np.unique(evidence.groups[: len(labels)], return_inverse=True)[1]
        by_group = np.bincount(groups, products) / np.bincount(groups) ** 0.5
        return beyond_chance(products) and beyond_chance(by_group)

    return any(map(follows, evidence.first_opinions))


def _spot_the_few(evidence: Evidence) -> bool:
    """Whether the rows outside a dominant class rank high beyond chance. The other test cannot
    pass on fewer than 18 such rows, however well they are found."""
    rows = np.arange(len(evidence.labels))
    if evidence.groups is not None:
        rows = np.unique(evidence.groups[rows], return_index=True)[1]
    if (dominant := _dominant_class(evidence.labels[rows])) is None:
        return False
    few = evidence.labels[rows] != dominant

    def z_score(opinion: np.ndarray) -> float:
        # By chance, their sum has a gamma distribution, whose cube root is about normal.
        scores, count = -np.log(ranks(opinion[rows, dominant])), few.sum()
        excess = (scores[few].mean() - scores[~few].mean()) / (scores.std() + 1e-9)
        root = np.cbrt(1 + excess * (1 - few.mean()) ** 0.5)
        return float((root - 1 + 1 / (9 * count)) * 3 * count**0.5)

    found = np.median([z_score(opinion) for opinion in evidence.first_opinions])
    if "trees" in evidence.opinions:  # the other models' columns were weighed with all the labels
        found = min(found, z_score(evidence.opinions["trees"]) + 1)
    return bool(found > _LEAST_RANK_Z)


def _dominant_class(labels: np.ndarray) -> int | None:
    sizes = np.bincount(labels)
    return int(sizes.argmax()) if _DOMINANT <= sizes.max() / len(labels) < 1 else None


def _most_models_agree(evidence: Evidence) -> bool:
    """A milder test, where even a strong link shows little: in few rows, or in a rare class most
    of whose labels are noise."""
    labels, opinions = evidence.labels, evidence.first_opinions
    if len(labels) <= _FEW_ROWS:
        usual_z = np.median([z_of_sum(agreement(each, labels)) for each in opinions])
        if usual_z > _FAINT_Z:
            return True
    if (dominant := _dominant_class(labels)) is None:
        return False

    def chance(opinion: np.ndarray) -> float:
        order = np.argsort(opinion[: len(labels), dominant], kind="stable")
        return _chance_of_so_early(labels[order] != dominant)

    if "trees" in evidence.opinions and chance(evidence.opinions["trees"]) > _TREES_CHANCE:
        return False  # as in `_spot_the_few`
    return bool(np.median([*map(chance, opinions)]) < _FAINT_CHANCE)


def _columns_differ(evidence: Evidence) -> bool:
    """Between the classes, beyond chance."""
    if (sample := evidence.sample) is None or evidence.labels.max() >= _MOST_CLASSES:
        return False
    return chance_of_association(sample, evidence.labels[: len(sample)]) <= _COLUMNS_CHANCE


def _chance_of_so_early(marks: np.ndarray) -> float:
    """That a random order has as many marks among the first few: the least for any of `_TOPS`."""
    rows, marked = len(marks), int(marks.sum())

    def tail(top: int) -> float:
        counts = range(int(marks[:top].sum()), top + 1)
        return sum(comb(marked, n) * comb(rows - marked, top - n) for n in counts) / comb(rows, top)

    return min((tail(top) for top in _TOPS if top < rows / 2), default=1)


def _only_the_nearest_tell(evidence: Evidence, meta: MetaFeatures) -> bool:
    """As under parity, where the other models do worse than chance and back the wrong labels."""
    opinions = evidence.opinions
    if "given" in opinions or "sparse" in opinions:  # those may see what the table lacks
        return False
    return all(name in opinions and meta.whole[f"{name} skill"] < 0 for name in _BROAD_MODELS)

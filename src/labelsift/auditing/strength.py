"""How much the inputs say about the labels."""

import numpy as np

from labelsift.auditing.assessment import Signal
from labelsift.common.arrays import one_hot, ranks
from labelsift.signals import Evidence
from labelsift.signals.meta import MetaFeatures

_LEAST_Z = 3.0
_STRONG_ERROR_RATIO = 0.4
_MOST_ROWS = 20_000
_DOMINANT = 0.7
_LEAST_RANK_Z = 4.0


def signal_strength(evidence: Evidence, meta: MetaFeatures, p_wrong: np.ndarray) -> Signal:
    if evidence.copies.distinct < 2 or not (_follow_labels(evidence) or _spot_the_few(evidence)):
        return "none"
    errors = np.average(meta.rows["final doubt"] > 0, weights=1 - p_wrong + 1e-9)
    sizes = np.bincount(evidence.labels[:_MOST_ROWS])
    return "strong" if errors < _STRONG_ERROR_RATIO * (1 - sizes.max() / sizes.sum()) else "weak"


def _follow_labels(evidence: Evidence) -> bool:
    """Whether any model's opinions do so beyond chance."""
    labels = evidence.labels[:_MOST_ROWS]
    targets = one_hot(labels, len(evidence.final.transitions))
    targets -= targets.mean(axis=0)

    def beyond_chance(products: np.ndarray) -> bool:
        # Rows vouch for each other in pairs, which doubles the variance; few can show little.
        needed = min(_LEAST_Z * 2**0.5, 0.55 * len(products) ** 0.5)
        return bool(products.sum() / (np.sqrt(np.square(products).sum()) + 1e-9) > needed)

    def follows(opinion: np.ndarray) -> bool:
        guesses = opinion[: len(labels)] - opinion[: len(labels)].mean(axis=0)
        products = np.einsum("ij,ij->i", guesses, targets)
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
    dominant = np.bincount(evidence.labels[rows]).argmax()
    few = evidence.labels[rows] != dominant
    if not 0 < few.mean() <= 1 - _DOMINANT:
        return False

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

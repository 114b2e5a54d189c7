"""A Bayesian logistic regression that corrects the audit's log-odds by what a reviewer found.

It models P(wrong | row). Rows are chosen for review by what is known of them, never by their
answer, so the likelihood needs no weights for the selection; the rate is then the sum of the
model's probabilities over the rows that nobody saw, not the share among those seen.
Every weight has a standard normal prior, so a column's scale is its effect's prior spread.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit

from labelsift.auditing.assessment import Assessment
from labelsift.common.intervals import Z

_SUREST = 1e-6
_SLIPS = 0.02  # of the wrong labels that a reviewer sees

# Prior spreads in log-odds. The first four are scaled together to match the audit's interval.
_LEVEL, _SLOPE, _DOUBT, _BAND = 1.0, 0.15, 0.5, 0.7
_LEAST_SCALE, _MOST_SCALE = 0.5, 2.0
_CLASS, _CLASS_SLOPE, _CONFUSION, _PLACE, _NEIGHBOURS = 0.7, 0.25, 0.7, 1.2, 0.6
_BAND_CENTRES = np.array([-6, -3, 0, 3], np.float32)


class Belief(NamedTuple):
    p_wrong: np.ndarray
    model_variance: float
    """Of the expected number of wrong labels among the open rows."""


class _Effects(NamedTuple):
    """Each group of rows has its own weights for the columns of `values`."""

    groups: np.ndarray
    values: np.ndarray


class Calibration:
    """Holds what does not depend on the decisions, so that each update is quick."""

    def __init__(self, audit: Assessment) -> None:
        self._codes = audit.labels.codes
        self._neighbours = np.ascontiguousarray(audit.neighbours.T)
        p_wrong = np.nan_to_num(audit.p_wrong.astype(np.float64))
        self._offset = logit(p_wrong.clip(_SUREST, 1 - _SUREST))
        score = self._offset.astype(np.float32)
        self._design = _design([_shared_effects(audit, score), *_class_effects(audit, score)])

    def belief(self, rows: np.ndarray, truth: np.ndarray, open_rows: np.ndarray) -> Belief:
        """Learn from the true class of `rows`; `open_rows` masks those that are still unknown."""
        votes = self._neighbour_votes(rows, truth)
        seen = sparse.hstack([self._design[rows], votes[rows]], format="csr", dtype=float)
        used = np.unique(seen.indices)
        weights = np.zeros(seen.shape[1])
        wrong = truth != self._codes[rows]
        weights[used], precision = _fit(seen[:, used], self._offset[rows], wrong)
        fixed, voted = np.split(weights, [self._design.shape[1]])
        p_wrong = expit(self._offset + self._design @ fixed.astype(np.float32) + votes @ voted)

        # The delta method under Laplace's approximation. Unseen effects keep their prior.
        slopes = (p_wrong * (1 - p_wrong) * open_rows).astype(np.float32)
        gradient = np.concatenate([slopes @ self._design, slopes @ votes], dtype=float)
        solved = gradient.copy()
        solved[used] = cg(precision, gradient[used], rtol=1e-3)[0]
        return Belief(p_wrong, float(gradient @ solved))

    def _neighbour_votes(self, rows: np.ndarray, truth: np.ndarray) -> sparse.csr_array:
        """How many reviewed neighbours proved to be of each row's given class, and of another."""
        known = np.full(len(self._codes) + 1, -1, np.int32)  # the last answers for "no neighbour"
        known[rows] = truth
        near = np.flatnonzero((known >= 0).take(self._neighbours).any(axis=0))
        nearby = known[self._neighbours[:, near]]
        agree = (nearby == self._codes[near]).sum(axis=0)
        differ = ((nearby >= 0).sum(axis=0) - agree).clip(0)
        votes = np.sqrt([agree, differ]).ravel() * _NEIGHBOURS
        places = np.tile(near, 2), np.repeat([0, 1], len(near))
        return sparse.csr_array((votes, places), shape=(len(self._codes), 2))


def _fit(
    design: sparse.csr_array, offset: np.ndarray, wrong: np.ndarray
) -> tuple[np.ndarray, LinearOperator]:
    """The posterior's mode, and its precision there."""
    transposed = design.T.tocsr()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        called_wrong, slope = _answers(offset + design @ weights)
        chance = np.where(wrong, called_wrong, 1 - called_wrong)
        value = weights @ weights / 2 - np.log(chance).sum()
        return value, transposed @ (np.where(wrong, -slope, slope) / chance) + weights

    mode = np.zeros(design.shape[1])
    if len(wrong):
        mode = minimize(loss, mode, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
    called_wrong, slope = _answers(offset + design @ mode)
    curvature = slope**2 / (called_wrong * (1 - called_wrong))
    return mode, LinearOperator(
        (len(mode), len(mode)), lambda v: v + transposed @ (curvature * (design @ v)), dtype=float
    )


def _answers(log_odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chance that a reviewer calls each label wrong, and its slope.

    Only a kept label may be a slip. Or the one spot check that exposes a consistent mistake would
    pass for one.
    """
    p_wrong = expit(log_odds)
    return 1e-9 + (1 - _SLIPS) * p_wrong, (1 - _SLIPS) * p_wrong * (1 - p_wrong)


def _shared_effects(audit: Assessment, offset: np.ndarray) -> _Effects:
    """Bend the audit's curve for all rows. Bands let the top of it be right and the rest not."""
    doubt = np.tanh(np.nan_to_num(audit.doubt) / 3)
    bands = np.exp(-np.square(offset.clip(-6, 4)[:, None] - _BAND_CENTRES) / 8)
    level = np.full_like(offset, _LEVEL)
    effects = np.column_stack([level, offset * _SLOPE, doubt * _DOUBT, bands * _BAND])

    labelled, p_wrong = audit.labels.codes >= 0, expit(offset)
    spread = np.linalg.norm((p_wrong * (1 - p_wrong) * labelled) @ effects) / labelled.sum()
    low, high = audit.noise_rate_interval
    wanted = max(high - audit.noise_rate, audit.noise_rate - low) / Z
    effects *= np.clip(wanted / spread, _LEAST_SCALE, _MOST_SCALE)
    return _Effects(np.zeros(len(offset), np.int32), effects)


def _class_effects(audit: Assessment, offset: np.ndarray) -> list[_Effects]:
    """Real noise sticks to some labels, some confusions, and some regions within a label."""
    given = audit.labels.codes.astype(np.int64) + 1
    confusion = np.unique(given * len(audit.labels.classes) + audit.alternative, False, True)[1]
    score = offset.clip(-9, 9)
    place = np.nan_to_num(audit.sketch.astype(np.float32), copy=False, posinf=0, neginf=0)
    place -= place.mean(axis=0)
    place *= _PLACE / (place.std(axis=0) * place.shape[1] ** 0.5 + 1e-9)
    level = np.ones_like(offset)
    by_class = np.column_stack([level * _CLASS, (score - score.mean()) * _CLASS_SLOPE])
    return [
        _Effects(given, by_class),
        _Effects(given, place),
        _Effects(confusion, level[:, None] * _CONFUSION),
    ]


def _design(parts: list[_Effects]) -> sparse.csr_array:
    """Filled in place and in 32 bits: SciPy's stacking takes over 1 GB for a million rows."""
    values = np.hstack([part.values for part in parts], dtype=np.float32)
    index = np.int32 if values.size < 2**31 else np.int64
    columns, filled, first = np.empty(values.shape, index), 0, 0
    for groups, part in parts:
        width = part.shape[1]
        starts = (first + groups * width).astype(index)
        np.add(starts[:, None], np.arange(width, dtype=index), columns[:, filled : filled + width])
        filled, first = filled + width, first + (int(groups.max()) + 1) * width
    ends = np.arange(len(values) + 1, dtype=index) * filled
    return sparse.csr_array((values.ravel(), columns.ravel(), ends), shape=(len(values), first))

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

_Z_90 = 1.645
_SUREST = 1e-6

# Prior spreads in log-odds. The first four are scaled together to match the audit's interval.
_LEVEL, _SLOPE, _DOUBT, _BAND = 1.0, 0.15, 0.5, 0.7
_LEAST_SCALE, _MOST_SCALE = 0.5, 2.0
_CLASS, _CLASS_SLOPE, _CONFUSION, _PLACE, _NEIGHBOURS = 0.7, 0.25, 0.7, 1.2, 0.6
_BAND_CENTRES = np.array([-6, -3, 0, 3])


class Belief(NamedTuple):
    p_wrong: np.ndarray
    model_variance: float
    """Of the expected number of wrong labels among the open rows."""


class Calibration:
    """Holds what does not depend on the decisions, so that each update is quick."""

    def __init__(self, audit: Assessment) -> None:
        self._codes = audit.labels.codes
        self._neighbours = np.ascontiguousarray(audit.neighbours.T)
        p_wrong = np.nan_to_num(audit.p_wrong.astype(np.float64))
        self._offset = logit(p_wrong.clip(_SUREST, 1 - _SUREST))
        shared = sparse.csr_array(_shared_effects(audit, self._offset))
        self._design = sparse.hstack([shared, *_class_effects(audit, self._offset)], format="csr")

    def belief(self, rows: np.ndarray, truth: np.ndarray, open_rows: np.ndarray) -> Belief:
        """Learn from the true class of `rows`; `open_rows` masks those that are still unknown."""
        votes = self._neighbour_votes(rows, truth)
        seen = sparse.hstack([self._design[rows], sparse.csr_array(votes[rows])], format="csr")
        used = np.unique(seen.indices)
        weights = np.zeros(seen.shape[1])
        wrong = truth != self._codes[rows]
        weights[used], precision = _fit(seen[:, used], self._offset[rows], wrong)
        fixed, voted = np.split(weights, [self._design.shape[1]])
        p_wrong = expit(self._offset + self._design @ fixed + votes @ voted)

        # The delta method under Laplace's approximation. Unseen effects keep their prior.
        slopes = p_wrong * (1 - p_wrong) * open_rows
        gradient = np.concatenate([slopes @ self._design, slopes @ votes])
        solved = gradient.copy()
        solved[used] = cg(precision, gradient[used], rtol=1e-3)[0]
        return Belief(p_wrong, float(gradient @ solved))

    def _neighbour_votes(self, rows: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """How many reviewed neighbours proved to be of each row's given class, and of another."""
        known = np.full(len(self._codes) + 1, -1, np.int32)  # the last answers for "no neighbour"
        known[rows] = truth
        nearby = known[self._neighbours]
        agree = (nearby == self._codes).sum(axis=0)
        differ = ((nearby >= 0).sum(axis=0) - agree).clip(0)
        return np.sqrt([agree, differ]).T * _NEIGHBOURS


def _fit(
    design: sparse.csr_array, offset: np.ndarray, wrong: np.ndarray
) -> tuple[np.ndarray, LinearOperator]:
    """The posterior's mode, and its precision there."""
    transposed = design.T.tocsr()

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds = offset + design @ weights
        value = np.logaddexp(0, odds).sum() - odds[wrong].sum() + weights @ weights / 2
        return value, transposed @ (expit(odds) - wrong) + weights

    mode = np.zeros(design.shape[1])
    if len(wrong):
        mode = minimize(loss, mode, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
    p_wrong = expit(offset + design @ mode)
    curvature = p_wrong * (1 - p_wrong)
    return mode, LinearOperator(
        (len(mode), len(mode)), lambda v: v + transposed @ (curvature * (design @ v)), dtype=float
    )


def _shared_effects(audit: Assessment, offset: np.ndarray) -> np.ndarray:
    """Bend the audit's curve for all rows. Bands let the top of it be right and the rest not."""
    doubt = np.tanh(np.nan_to_num(audit.doubt) / 3)
    bands = np.exp(-np.square(offset.clip(-6, 4)[:, None] - _BAND_CENTRES) / 8)
    level = np.full(len(offset), _LEVEL)
    effects = np.column_stack([level, offset * _SLOPE, doubt * _DOUBT, bands * _BAND])

    labelled = audit.labels.codes >= 0
    p_wrong = expit(offset[labelled])
    spread = np.linalg.norm((p_wrong * (1 - p_wrong)) @ effects[labelled]) / labelled.sum()
    low, high = audit.noise_rate_interval
    wanted = max(high - audit.noise_rate, audit.noise_rate - low) / _Z_90
    return effects * np.clip(wanted / spread, _LEAST_SCALE, _MOST_SCALE)


def _class_effects(audit: Assessment, offset: np.ndarray) -> list[sparse.csr_array]:
    """Real noise sticks to some labels, some confusions, and some regions within a label."""
    given = audit.labels.codes.astype(np.int64)
    confusion = given * len(audit.labels.classes) + audit.alternative
    score = offset.clip(-9, 9)
    sketch = np.nan_to_num(audit.sketch.astype(np.float32), posinf=0, neginf=0)
    place = (sketch - sketch.mean(axis=0)) / (sketch.std(axis=0) * sketch.shape[1] ** 0.5 + 1e-9)
    level = np.ones((len(given), 1))
    by_class = [level * _CLASS, (score - score.mean()) * _CLASS_SLOPE, place * _PLACE]
    return [_by_group(given, np.column_stack(by_class)), _by_group(confusion, level * _CONFUSION)]


def _by_group(groups: np.ndarray, values: np.ndarray) -> sparse.csr_array:
    """Gives each group of rows its own copy of the columns of `values`."""
    rows, width = values.shape
    columns = np.unique(groups, return_inverse=True)[1][:, None] * width + np.arange(width)
    return sparse.csr_array((values.ravel(), columns.ravel(), np.arange(rows + 1) * width))

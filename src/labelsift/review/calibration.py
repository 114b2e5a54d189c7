"""A Bayesian logistic regression that corrects the audit's log-odds by what a reviewer found.

It models P(wrong | row). Rows are chosen for review by what the model knows of them, never by
their answer, so the likelihood needs no weights for the selection; the rate is then the sum of
the model's probabilities over the rows that nobody saw, not the share among those seen.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import expit, logit

from labelsift.auditing.assessment import Assessment

Z_90 = 1.645
_SUREST = 1e-6

# Prior spreads of each effect, in log-odds.
PRIOR = dict(
    level=1.0,
    slope=0.15,
    doubt=0.5,
    band=0.7,
    cls=0.5,
    alt=0.3,
    confusion=0.7,
    place=0.7,
    nb=0.7,
    least=0.5,
    most=2.0,
    cells=40,
    lin=0.5,
)


@dataclass(frozen=True)
class Belief:
    p_wrong: np.ndarray
    """For every row; 0 where there is no label."""
    model_variance: float
    """Of the expected number of wrong labels among the open rows."""


class Calibration:
    """Holds what does not depend on the decisions, so that each update is quick."""

    def __init__(self, assessment: Assessment) -> None:
        self._codes = assessment.labels.codes
        self._labelled = self._codes >= 0
        self._neighbours = assessment.neighbours
        p_wrong = np.nan_to_num(assessment.p_wrong.astype(np.float64))
        self._offset = logit(p_wrong.clip(_SUREST, 1 - _SUREST))
        shared, local = _shared_effects(assessment, self._offset), _local_effects(assessment)
        slopes = p_wrong * (1 - p_wrong)
        low, high = assessment.noise_rate_interval
        reach = max(high - assessment.noise_rate, assessment.noise_rate - low) / Z_90
        width = reach * self._labelled.sum() / max(np.linalg.norm(slopes @ shared), 1e-9)
        width = np.clip(width, PRIOR["least"], PRIOR["most"])
        self._design = sparse.hstack([sparse.csr_array(shared * width), *local], format="csr")

    def belief(self, rows: np.ndarray, truth: np.ndarray, open_rows: np.ndarray) -> Belief:
        """Learn from the true class of `rows`; `open_rows` masks those that are still unknown."""
        votes = self._neighbour_votes(rows, truth)
        seen = sparse.hstack([self._design[rows], sparse.csr_array(votes[rows])], format="csr")
        used = np.unique(seen.indices)
        seen = seen[:, used]
        weights = np.zeros(self._design.shape[1] + votes.shape[1])
        weights[used], precision = _fit(seen, self._offset[rows], truth != self._codes[rows])
        own, social = np.split(weights, [self._design.shape[1]])
        p_wrong = expit(self._offset + self._design @ own + votes @ social) * self._labelled

        # The delta method under Laplace's approximation. Unseen effects keep their prior.
        slopes = p_wrong * (1 - p_wrong) * open_rows
        gradient = np.concatenate([slopes @ self._design, slopes @ votes])
        solved = gradient.copy()
        solved[used] = cg(precision, gradient[used], rtol=1e-3)[0]
        return Belief(p_wrong, float(gradient @ solved))

    def _neighbour_votes(self, rows: np.ndarray, truth: np.ndarray) -> np.ndarray:
        known = np.full(len(self._codes) + 1, -1)  # the last entry answers for "no neighbour"
        known[rows] = truth
        nearby = known[self._neighbours]
        agree = nearby == self._codes[:, None]
        differ = (nearby >= 0) & ~agree
        ones = np.ones(nearby.shape[1], np.float32)
        return np.sqrt(np.column_stack([agree @ ones, differ @ ones])) * PRIOR["nb"]


def _fit(design, offset, wrong):
    """The posterior's mode under a standard normal prior, and its precision there."""
    transposed = design.T.tocsr()

    def loss(weights):
        odds = offset + design @ weights
        value = np.logaddexp(0, odds).sum() - odds[wrong].sum() + weights @ weights / 2
        return value, transposed @ (expit(odds) - wrong) + weights

    start = np.zeros(design.shape[1])
    mode = minimize(loss, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-7}).x
    p = expit(offset + design @ mode)
    curvature = p * (1 - p)
    return mode, LinearOperator(
        (len(mode), len(mode)), lambda v: v + transposed @ (curvature * (design @ v)), dtype=float
    )


def _shared_effects(assessment, offset):
    doubt = np.nan_to_num(assessment.doubt.astype(np.float64))
    scaled = np.tanh(doubt / 3)
    bands = np.exp(-0.5 * np.square((offset.clip(-6, 4)[:, None] - [-6, -3, 0, 3]) / 2))
    return np.column_stack(
        [
            np.full(len(offset), PRIOR["level"]),
            offset * PRIOR["slope"],
            scaled * PRIOR["doubt"],
            bands * PRIOR["band"],
        ]
    )


def _local_effects(assessment):
    given = assessment.labels.codes.astype(np.int64)
    count = len(assessment.labels.classes)
    out = [
        _indicator(given, PRIOR["cls"]),
        _indicator(assessment.alternative, PRIOR["alt"]),
        _indicator(given * count + assessment.alternative, PRIOR["confusion"]),
    ]
    sketch = assessment.sketch.astype(np.float32)
    if sketch.shape[1]:
        rng = np.random.default_rng(0)
        for cells in (8, 16, 32, 64, 128):
            centres = sketch[rng.choice(len(sketch), cells)]
            cell = (sketch @ centres.T - np.square(centres).sum(1) / 2).argmax(1)
            out.append(_indicator(cell * count + given, PRIOR["place"] / 5**0.5))
    return out


def _indicator(groups, spread):
    columns = np.unique(groups, return_inverse=True)[1]
    return sparse.csr_array((np.full(len(groups), spread), columns, np.arange(len(groups) + 1)))

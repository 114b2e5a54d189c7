"""The default model: logistic regression on every view, then boosted trees on table columns.

The trees start from the linear scores and learn what those miss. So one model serves small and
large tables, embeddings, n-grams and any mix, and all of it can be stored as arrays and text.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.common.errors import InputError
from labelsift.common.views import Views
from labelsift.signals.agreement import skill
from labelsift.signals.booster import stored_scores
from labelsift.signals.column_weights import separation
from labelsift.signals.copies import view_keys
from labelsift.signals.trees import boosted_trees

_UNIT_ROW_GAIN = 3.0  # rows of unit length need a weaker penalty than standardised columns
_MAX_SPARSE_WEIGHTS = 500_000
_FULL_SKILL = 0.7
_WORTH_ROWS, _LEAST_GROUPS = 40_000, 10
_SHARPNESSES = np.geomspace(1 / 3, 3, 15, dtype=np.float32)
MANY_CLASSES = 100


class Recipe(NamedTuple):
    rounds: int
    """Of boosting."""
    trust: float = 1
    """The factor on the linear scores."""
    worth: float = 1
    """See `table_worth`."""
    penalty: float = 1
    """On the linear weights."""


@dataclass(frozen=True)
class DefaultModel:
    arrays: dict[str, np.ndarray]
    """`bias`, and `dense` and `sparse` weights; `kept` lists the sparse columns that have one.
    From format 8, `sharpness` multiplies the scores."""
    trees: str | None = None
    """In LightGBM's text format."""

    @classmethod
    def fit(
        cls, views: Views, codes: np.ndarray, weights: np.ndarray | None, recipe: Recipe, seed: int
    ) -> Self:
        """Every code from 0 to the largest must occur."""
        arrays = _fit_linear(views, codes, weights, recipe)
        if not recipe.rounds:
            return cls(arrays)
        arrays |= {name: recipe.trust * a for name, a in arrays.items() if name != "kept"}
        start = cls(arrays)._scores(views)
        return cls(arrays, _fit_trees(views, codes, weights, start, recipe.rounds, seed))

    def predict_proba(self, views: Views) -> np.ndarray:
        scores = self._scores(views).astype(np.float64) * self.arrays.get("sharpness", 1)
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        return softmax(scores)

    def calibrated(self, probs: np.ndarray, truth: np.ndarray) -> Self:
        """As sure as a model like it should have been, which gave `probs` for rows whose classes
        have the chances `truth`. The likeliest class stays."""
        scores = np.log(probs + 1e-30)
        merits = [np.sum(truth * np.log(softmax(each * scores) + 1e-3)) for each in _SHARPNESSES]
        # A few rows should not move it far from 1.
        sharpness = _SHARPNESSES[[np.argmax(merits - 2 * np.log(_SHARPNESSES) ** 2)]]
        return replace(self, arrays=self.arrays | {"sharpness": sharpness})

    def _scores(self, views: Views) -> np.ndarray:
        """A column for each class, or for two classes only the log-odds of the second."""
        assert views.dense is not None
        scores = self.arrays["bias"] + views.dense @ self.arrays["dense"]
        if "sparse" in self.arrays:
            scores += views.sparse[:, self.arrays["kept"]] @ self.arrays["sparse"]
        if self.trees:
            assert views.table is not None
            boost = stored_scores(self.trees, views.table)
            if boost.shape != scores.shape:
                raise InputError("The model's trees do not match its classes. Train it again.")
            scores += boost
        return scores


def table_worth(views: Views, codes: np.ndarray) -> float:
    """From 0 to 1. Beside a text or an image, columns count as far as they predict alone."""
    if views.table is None or views.plain_table is not None:
        return float(views.table is not None)
    n_classes = codes.max() + 1
    if len(codes) > _WORTH_ROWS:  # the first ones may all be of one class
        rows = np.random.default_rng(0).permutation(len(codes))[:_WORTH_ROWS]
        return table_worth(views.take(rows), np.unique(codes[rows], return_inverse=True)[1])
    if n_classes > MANY_CLASSES:
        return min(separation(views, codes, n_classes)[1] / _FULL_SKILL, 1)
    # Through idle columns, a row's copies or its group would give its label away.
    keys = view_keys(views) if views.groups is None else views.groups
    distinct, groups = np.unique(keys, return_inverse=True)
    related = groups if _LEAST_GROUPS <= len(distinct) < len(codes) else None
    probs = boosted_trees(views.table, views.categorical, codes, n_classes, related, coarse=True)[0]
    return float(np.clip(skill(probs, codes) / _FULL_SKILL, 0, 1))


def _fit_linear(
    views: Views, codes: np.ndarray, weights: np.ndarray | None, recipe: Recipe
) -> dict[str, Any]:
    from scipy import sparse
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    assert views.dense is not None and views.origin is not None  # the featurizer always makes them
    gain = np.where(views.origin < 0, _UNIT_ROW_GAIN, recipe.worth**0.5).astype(np.float32)
    sparse_gain = float(gain.max())
    matrix, arrays = views.dense * gain, {}
    if views.sparse is not None:
        commonest = np.argsort(
            -np.bincount(views.sparse.indices, minlength=views.sparse.shape[1]), kind="stable"
        )
        arrays["kept"] = np.sort(commonest[: max(_MAX_SPARSE_WEIGHTS // (codes.max() + 1), 1)])
        parts = [sparse.csr_matrix(matrix), sparse_gain * views.sparse[:, arrays["kept"]]]
        matrix = sparse.hstack(parts, format="csr")
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        linear = LogisticRegression(alpha=recipe.penalty, tol=3e-4).fit(matrix, codes, weights)
    slopes = linear.coef_.T.astype(np.float32)
    arrays["bias"] = linear.intercept_.astype(np.float32)
    arrays["dense"] = slopes[: len(gain)] * gain[:, None]
    if "kept" in arrays:
        arrays["sparse"] = slopes[len(gain) :] * sparse_gain
    return arrays


def _fit_trees(
    views: Views,
    codes: np.ndarray,
    weights: np.ndarray | None,
    start: np.ndarray,
    rounds: int,
    seed: int,
) -> str:
    import lightgbm

    assert views.table is not None
    several = start.shape[1] > 1
    settings = {
        "objective": "multiclass" if several else "binary",
        "num_class": start.shape[1],
        "learning_rate": 0.15,
        "num_leaves": int(np.clip(np.sqrt(len(codes)) / 4, 4, 63)),
        "min_data_in_leaf": 10,
        "lambda_l2": 1.0,
        # LightGBM's own values leave small tables few splits on categories.
        "min_data_per_group": 20,
        "cat_smooth": 3,
        "cat_l2": 3,
        "feature_fraction_bynode": 0.5,
        "max_bin": 255 if views.table.shape[1] <= 20 else 127,
        # Threads cost more than they save on small tables.
        "num_threads": 1 if views.table.size < 1_000_000 else 0,
        "deterministic": True,
        "force_col_wise": True,
        "seed": seed,
        "verbosity": -1,
    }
    rows = lightgbm.Dataset(
        views.table,
        codes,
        weight=weights,
        init_score=start if several else start[:, 0],
        categorical_feature=list(views.categorical),
    )
    return lightgbm.train(settings, rows, num_boost_round=rounds).model_to_string()

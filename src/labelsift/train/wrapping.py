"""Fit a user's scikit-learn estimator on parts of their data."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags
from sklearn.utils.validation import has_fit_parameter

from labelsift.common.errors import InputError
from labelsift.common.views import Views
from labelsift.data import Column, Dataset
from labelsift.data.names import listing
from labelsift.train.cleaning import Lesson
from labelsift.train.weights import RowWeights, as_heavy_as_counted, class_weighting

WEIGHTS = "sample_weight"
_RARE_CATEGORY, _MOST_CODES = 20, 100


@dataclass
class EstimatorLearner:
    estimator: Any
    X: Any
    size: int
    """The number of its rows."""
    classes: np.ndarray
    spare: Views | None
    """Features to use in place of `X`, should the first fit refuse it."""
    given_weights: RowWeights | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """The user's other arguments for its `fit`."""

    @property
    def takes_weights(self) -> bool:
        return weight_parameter(self.estimator) is not None

    @property
    def weighs_classes(self) -> bool:
        by_class = self.given_weights is not None and self.given_weights.by_class
        return by_class or class_weighting(self.estimator) is not None

    def fit(self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> Any:
        spare, self.spare = self.spare, None
        options = {name: self._of_rows(value, rows) for name, value in self.options.items()}
        options |= self._weighing(rows, codes, weights)
        try:
            # With routing on, a pipeline would refuse weights that the user never asked for.
            with config_context(**({"enable_metadata_routing": False} if options else {})):
                X, y = _safe_indexing(self.X, rows), self.classes[codes]
                return clone(self.estimator).fit(X, y, **options)
        except (ValueError, TypeError) as refusal:
            if spare is None:
                raise
            self.X = as_matrix(spare, self.estimator)
            try:
                return self.fit(rows, codes, weights)
            except ValueError, TypeError, AttributeError:
                raise refusal from None

    def _of_rows(self, option: Any, rows: np.ndarray) -> Any:
        """One with a value for each row, such as `groups`, goes with the rows."""
        sized = isinstance(option, list | tuple) or getattr(option, "shape", None)
        return _safe_indexing(option, rows) if sized and len(option) == self.size else option

    def _weighing(
        self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray | None
    ) -> dict[str, np.ndarray]:
        if weights is not None and isinstance(class_weighting(self.estimator), str | bool):
            weights = as_heavy_as_counted(weights, codes)
        weights = self.given_weights.times(weights, rows, codes) if self.given_weights else weights
        return {} if weights is None else {weight_parameter(self.estimator) or WEIGHTS: weights}

    def is_linear(self, model: Any) -> bool:
        """Naive Bayes counts too."""
        if isinstance(model, Pipeline):
            return self.is_linear(model[-1])
        return hasattr(model, "coef_") or hasattr(model, "class_count_")

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray:
        predicted = np.ravel(model.predict(_safe_indexing(self.X, rows)))
        return np.searchsorted(self.classes, predicted)

    def confidence(self, model: Any, rows: np.ndarray) -> np.ndarray:
        if not hasattr(model, "predict_proba"):
            return np.ones(len(rows))
        return model.predict_proba(_safe_indexing(self.X, rows)).max(axis=1)

    def calibrated(self, model: Any, trial: Any, rows: np.ndarray, truth: Lesson) -> Any:
        return model  # it stays the user's own


def takes_groups(estimator: Any) -> bool:
    """A search takes them among its further arguments, for its own folds."""
    searches = hasattr(estimator, "cv") and not has_fit_parameter(estimator, WEIGHTS)
    return searches or has_fit_parameter(estimator, "groups")


def check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        raise InputError(f"estimator must be an instance, such as {estimator.__name__}().")
    if not hasattr(estimator, "fit"):
        raise InputError(f"estimator must be a classifier or None, not {estimator!r}.")
    name = type(estimator).__name__
    if not hasattr(estimator, "__sklearn_tags__"):
        raise InputError(f"Derive {name} from scikit-learn's ClassifierMixin and BaseEstimator.")
    if (kind := get_tags(estimator).estimator_type) in ("regressor", "clusterer"):
        raise InputError(f"estimator must be a classifier, and this {name} is a {kind}.")
    if getattr(estimator, "kernel", None) == "precomputed":
        raise InputError("The audit needs each row's features, not a precomputed kernel.")


def weight_parameter(estimator: Any) -> str | None:
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return WEIGHTS if has_fit_parameter(estimator, WEIGHTS) else None


def features_may_serve(dataset: Dataset, estimator: Any) -> bool:
    """Whether ours could stand in for the data, should the estimator refuse those."""
    # It would pick other columns than were meant. Whoever has one has imported its slow module.
    compose = sys.modules.get("sklearn.compose")
    if compose and _contains(estimator, compose.ColumnTransformer):
        return False
    return bool(dataset.ignored) or any(
        column.kind not in ("number", "vector") or column.style or len(_rows_with_gaps(column))
        for column in dataset.columns
    )


def needed_rows(dataset: Dataset, estimator: Any) -> np.ndarray:
    """A mask of the rows without which a trial fit could pass, and then fail on the others."""
    labelled = dataset.labels.codes >= 0
    needed = np.zeros(len(dataset), bool)
    if _contains(estimator, Pipeline):
        needed = _rare_category_rows(dataset, estimator)
    gaps = (rows[labelled[rows]][:1] for rows in map(_rows_with_gaps, dataset.columns))
    needed[next(filter(len, gaps), [])] = True
    return needed


def _contains(estimator: Any, kind: type) -> bool:
    return any(isinstance(part, kind) for part in (estimator, *estimator.get_params().values()))


def _rows_with_gaps(column: Column) -> np.ndarray:
    if column.kind not in ("number", "vector"):
        return np.empty(0, np.intp)
    if sparse.issparse(column.values):
        entries = column.values.tocoo()
        return entries.row[~np.isfinite(entries.data)]
    return np.nonzero(~np.isfinite(column.values))[0]


def frame_columns(frame: Any) -> list[Any]:
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def in_order(frame: Any, names: list[Any]) -> Any:
    """With the training columns, found by name. Some estimators would go by their places."""
    present = frame_columns(frame)
    missing = sorted(set(names) - set(present), key=str)
    if missing and len(missing) < len(names) == len(present):
        raise InputError(f"The data have no column {listing(missing, 3)}, which training had.")
    if missing or not names or present == names:
        return frame
    return frame.select(names) if hasattr(type(frame), "select") else frame[names]


def as_matrix(views: Views, estimator: Any) -> Any:
    """N-grams go only to estimators that take sparse input."""
    if views.sparse is None or not get_tags(estimator).input_tags.sparse:
        return views.dense
    return sparse.hstack([sparse.csr_matrix(views.dense), views.sparse], format="csr")


def _rare_category_rows(dataset: Dataset, estimator: Any) -> np.ndarray:
    """A mask of one row for each rare category: encoders refuse any that they never met."""
    settings = estimator.get_params().items()
    strict = any(name.endswith("handle_unknown") and value == "error" for name, value in settings)

    def encodable() -> Iterator[np.ndarray]:
        for column in dataset.columns:
            if column.kind == "category":
                yield column.values
            elif (
                strict
                and column.kind in ("number", "vector")
                and not sparse.issparse(column.values)
            ):
                numbers = column.values.reshape(len(dataset), -1).T
                yield from (each for each in numbers if len(np.unique(each)) <= _MOST_CODES)

    needed, labelled = np.zeros(len(dataset), bool), np.flatnonzero(dataset.labels.codes >= 0)
    for values in encodable():
        levels = values[labelled].astype(str)
        _, first, counts = np.unique(levels, return_index=True, return_counts=True)
        # More than that, and the encoder must cope with new ones in any case.
        if len(rare := first[counts < _RARE_CATEGORY]) < len(labelled) / 10:
            needed[labelled[rare]] = True
    return needed

"""Training on noisy labels as a scikit-learn estimator."""

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from labelsift.common.errors import InputError
from labelsift.data import Dataset, Schema, read_dataset
from labelsift.data.choosing import as_list
from labelsift.data.frames import is_frame
from labelsift.data.names import listing
from labelsift.data.suspects import STILL_TELLS
from labelsift.features import Featurizer
from labelsift.train.fitting import fit_model, with_classes
from labelsift.train.holdout import holding_keys
from labelsift.train.novelty import read_new_rows
from labelsift.train.selection import train_robustly
from labelsift.train.weights import RowWeights
from labelsift.train.wrapping import (
    WEIGHTS,
    EstimatorLearner,
    as_matrix,
    check_estimator,
    features_may_serve,
    frame_columns,
    in_order,
    needed_rows,
    takes_groups,
    weight_parameter,
)


class RobustClassifier(ClassifierMixin, BaseEstimator):
    """Trains a classifier on labels that may be wrong, and says whether cleaning them helped.

    Half of the rows are audited, and the estimator is trained on them as they are and cleaned in
    several ways. The untouched labels of the other half choose the way, which is then used on all
    rows. Rows without a label are left out.

    Parameters
    ----------
    estimator : classifier or pipeline, default=None
        It gets `X` as given or, if it refuses text, categories or gaps, labelsift's features. The
        default is logistic regression, followed by boosted trees on table columns.
    random_state : int, RandomState or None, default=0
        Decides which rows are held out.
    try_all : bool, default=False
        Also fit the ways that are unlikely to change the choice, to see them in the report.
    text_model, image_model : str, default=None
        Encoders of your own, as for `labelsift.audit`.
    keep, text : list of str, default=None
        Columns to use although they look like ids or copies of the label; columns to read as words.

    Attributes
    ----------
    report_ : Report
        Print it for the answer to "did it help?".
    estimator_ : classifier or Model
        What was trained in the end.
    classes_ : ndarray of shape (n_classes,)
    """

    __metadata_request__fit: ClassVar = {WEIGHTS: None, "groups": False}

    def __init__(
        self,
        estimator: Any = None,
        *,
        random_state: Any = 0,
        try_all: bool = False,
        text_model: Path | str | None = None,
        image_model: Path | str | None = None,
        keep: Sequence[str] | None = None,
        text: Sequence[str] | None = None,
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.try_all = try_all
        self.text_model = text_model
        self.image_model = image_model
        self.keep = keep
        self.text = text

    def fit(self, X: Any, y: Any, **params: Any) -> Self:
        """`params` go to the estimator's `fit`. Two are for any estimator.

        `sample_weight` counts in training, and not in the audit or the held-out scores. The rows
        of one of the `groups` are held out together, and do not vouch for each other.
        """
        if self.estimator is not None:
            check_estimator(self.estimator)
        self._columns: list[Any] = []
        X = self._checked(X, reset=True)
        readable = [" ".join(map(str, row)) for row in X] if self._are_tokens(X) else X
        groups = params.get("groups")
        if not takes_groups(self.estimator):
            params.pop("groups", None)
        dataset, self.classes_ = _read(readable, y, groups, as_list(self.text), as_list(self.keep))
        if not dataset.columns and self.estimator is not None:
            # The estimator can use what looks like ids or stamps, such as addresses of pages.
            dataset = _read(readable, y, groups, as_text=list(dataset.ignored))[0]
        seed = self.random_state
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31))
        featurizer = Featurizer.using(self.text_model, self.image_model)
        self._encoder: tuple[Schema, Featurizer] | None = None
        weights = self._weights(params, dataset)
        if self.estimator is None:
            for note in (note for note in dataset.notes if STILL_TELLS in note):
                warnings.warn(note, stacklevel=2)
            self.estimator_: Any = fit_model(
                dataset, featurizer, seed=seed, try_all=self.try_all, weights=weights
            )
            self.report_ = self.estimator_.report
            return self

        views = replace(featurizer.fit_transform(dataset.columns), groups=dataset.groups)
        spare = views if features_may_serve(dataset, self.estimator) else None
        learner = EstimatorLearner(
            self.estimator, X, len(dataset), self.classes_, spare, weights, params
        )
        needed, keys = needed_rows(dataset, self.estimator), holding_keys(dataset, views)
        self.estimator_, self.report_ = train_robustly(
            dataset, views, learner, keys, needed=needed, try_all=self.try_all, seed=seed
        )
        if learner.X is not X:
            self._encoder = Schema.of(dataset.columns), featurizer
            note = "The estimator refused the columns as given, so it got labelsift's features."
            self.report_ = replace(self.report_, notes=(*self.report_.notes, note))
        return self

    def predict(self, X: Any) -> np.ndarray:
        if self.estimator is None:
            best = self.predict_proba(X).argmax(axis=1)
            return self.classes_[best]
        return self._ask("predict", X)

    @available_if(lambda self: self.estimator is None or hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._ask("predict_proba", X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        return self._ask("decision_function", X)

    def save(self, folder: Path | str) -> Path:
        """Store the default model for `labelsift.load_model` and `labelsift predict`."""
        check_is_fitted(self)
        if self.estimator is not None:
            raise InputError(
                "Only the default model can be stored without pickle. "
                "Store your own estimator as you otherwise would."
            )
        return self.estimator_.save(folder)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """For one that was pickled when the schema was several values."""
        if (encoder := state.get("_encoder")) and not isinstance(encoder[0], Schema):
            featurizer, kinds, *parts = encoder
            state["_encoder"] = Schema(dict(kinds), *parts), featurizer
        super().__setstate__(state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.categorical = tags.input_tags.allow_nan = True
        tags.input_tags.sparse = (
            self.estimator is None or get_tags(self.estimator).input_tags.sparse
        )
        return tags

    def _weights(self, params: dict[str, Any], dataset: Dataset) -> RowWeights | None:
        """They are taken out of `params`."""
        name = None if self.estimator is None else weight_parameter(self.estimator)
        given = params.pop(name if name in params else WEIGHTS, None)
        if params and self.estimator is None:
            raise InputError(f"The default model takes no {listing(params)}.")
        return None if given is None else RowWeights.of(given, dataset.labels.codes)

    def _ask(self, method: str, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        if self.estimator is None:
            return self.estimator_.predict_proba(X, on_note=warnings.warn)
        if self._encoder:
            schema, featurizer = self._encoder
            columns = read_new_rows(X, schema, featurizer, warnings.warn)
            X = as_matrix(featurizer.transform(columns), self.estimator)
        return getattr(self.estimator_, method)(X)

    def _are_tokens(self, X: Any) -> bool:
        """Lists of words, which a pipeline's own vectoriser reads."""
        if not isinstance(self.estimator, Pipeline) or not isinstance(X, list | tuple):
            return False
        return hasattr(self.estimator[0], "analyzer") and all(isinstance(row, list) for row in X)

    def _checked(self, X: Any, reset: bool) -> Any:
        """Matrices get scikit-learn's checks. Tables and texts are checked by what reads them."""
        if is_frame(X):
            if not reset:
                return X if self.estimator is None or self._encoder else in_order(X, self._columns)
            self._columns = frame_columns(X)
            if twice := [name for name, count in Counter(self._columns).items() if count > 1]:
                raise InputError(f"Several columns are named {listing(twice, 3)}. Rename them.")
            return validate_data(self, X, skip_check_array=True)
        if self._are_tokens(X) or not (sparse.issparse(X) or _is_matrix(X)):
            if reset:
                for stale in ("n_features_in_", "feature_names_in_"):
                    self.__dict__.pop(stale, None)
            return X
        options = {"accept_sparse": "csr", "dtype": None, "ensure_all_finite": False}
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, object)  # or its numbers would become text
        X = validate_data(self, X, reset=reset, **options)
        if self._columns and (self.estimator is None or self._encoder) and not sparse.issparse(X):
            return dict(zip(map(str, self._columns), X.T, strict=True))  # some may be left out
        return X


def _is_matrix(X: Any) -> bool:
    """Anything but a sequence of texts, paths or records."""
    first = next(iter(X), 0) if isinstance(X, list | tuple) else None
    if first is not None or isinstance(X, list | tuple):
        return isinstance(first, list | tuple | np.ndarray | int | float)
    array = np.asarray(X)
    return array.ndim != 1 or array.dtype.kind not in "OUST"


def _read(
    X: Any, y: Any, groups: Any, as_text: Sequence[str], keep: Sequence[str] = ()
) -> tuple[Dataset, np.ndarray]:
    """The data set with its classes in scikit-learn's order, and those classes."""
    if y is None:
        raise InputError("RobustClassifier requires y to be passed, but the target y is None.")
    array = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if array.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    if array.dtype.kind in "fc":
        known = array[~np.isnan(array)]
        known = check_array(known if len(known) else array, ensure_2d=False, input_name="y")
        check_classification_targets(known)
    if len(array) == 1:
        raise InputError("There is only 1 sample, and so only one class.")
    labels = y if hasattr(y, "__len__") else array
    dataset = read_dataset(X, labels, text=as_text, keep=keep, group=groups)
    classes = np.array(dataset.labels.values)
    if array.shape[1:] in ((), (1,)) and (array.dtype != object or classes.dtype.kind == "U"):
        classes = classes.astype(array.dtype)
    order = np.argsort(classes)
    return replace(dataset, labels=with_classes(dataset.labels, order)), classes[order]

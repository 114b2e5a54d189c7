"""The methods that labelsift is compared with. Each returns a `Detection`."""

import contextlib
import io
import warnings
from typing import NamedTuple

import numpy as np


class Detection(NamedTuple):
    score: np.ndarray
    """Higher means likelier to be wrong."""
    flagged: np.ndarray


def tutorial_probs(matrix: np.ndarray, labels: np.ndarray, is_table: bool) -> np.ndarray:
    """Five-fold probabilities from the model of cleanlab's table or text tutorial."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    # The stratified split inside early stopping fails on a class of one row.
    stopping = "auto" if np.bincount(labels)[labels].min() > 2 else False
    trees = HistGradientBoostingClassifier(early_stopping=stopping, random_state=0)
    model = trees if is_table else LogisticRegression(max_iter=400)
    with warnings.catch_warnings(action="ignore"):
        return cross_val_predict(model, matrix, labels, cv=5, method="predict_proba")


def cleanlab_filter(labels: np.ndarray, probs: np.ndarray) -> Detection:
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    labels = _without_gaps(labels)
    with warnings.catch_warnings(action="ignore"):
        # Its worker pool gives the same flags, and at these sizes only takes longer.
        flagged = find_label_issues(labels, probs, n_jobs=1)
    return Detection(1 - get_label_quality_scores(labels, probs), flagged)


def datalab(labels: np.ndarray, dense: np.ndarray) -> Detection:
    """Datalab from features alone, asked for label issues only."""
    from cleanlab import Datalab

    lab = Datalab({"label": _without_gaps(labels)}, label_name="label", verbosity=0)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        lab.find_issues(features=dense, issue_types={"label": {}})
    # It fails when a row has so many copies that it is not among its own neighbours.
    if lab.issues.empty and dense.dtype == np.float32:
        return datalab(labels, dense + np.random.default_rng(0).normal(0, 1e-4, dense.shape))
    issues = lab.get_issues("label")
    return Detection(1 - issues["label_score"].to_numpy(), issues["is_label_issue"].to_numpy())


def prediction_differs(labels: np.ndarray, probs: np.ndarray) -> Detection:
    gap = probs.max(axis=1) - probs[np.arange(len(labels)), _without_gaps(labels)]
    return Detection(gap, gap > 0)


def aum(labels: np.ndarray, dense: np.ndarray, epochs: int = 16) -> Detection:
    """Area under the margin, with the threshold from rows moved into an extra class."""
    from labelsift.signals.trajectory import train_and_record

    extra = labels.max() + 1
    sacrificed = np.random.default_rng(0).permutation(len(labels))[: 2 * len(labels) // (extra + 1)]
    areas = np.full((2, len(labels)), np.nan)
    flagged = np.ones(len(labels), bool)
    for run, rows in enumerate(np.array_split(sacrificed, 2)):
        altered = labels.copy()
        altered[rows] = extra
        areas[run] = train_and_record(dense, altered, extra + 1, epochs).margin[:, 1:].mean(axis=1)
        threshold = np.quantile(areas[run, rows], 0.99)
        areas[run, rows] = np.nan
        flagged &= ~(areas[run] >= threshold)
    return Detection(-np.nanmean(areas, axis=0), flagged)


class PaperMeDe:
    """MeDe-C: logistic regression on z-scored trajectories of a source with 40% symmetric noise."""

    def __init__(self, source: np.ndarray, gold: np.ndarray, epochs: int = 16) -> None:
        from sklearn.linear_model import LogisticRegression

        from labelsift import noise

        self.epochs = epochs
        noisy = noise.corrupt(gold, noise.symmetric(gold.max() + 1, 0.4))
        self.model = LogisticRegression(max_iter=1000)
        self.model.fit(self._features(noisy.labels, source), noisy.wrong)

    def __call__(self, labels: np.ndarray, dense: np.ndarray) -> Detection:
        score = self.model.predict_proba(self._features(labels, dense))[:, 1]
        return Detection(score, score > 0.5)

    def _features(self, labels: np.ndarray, dense: np.ndarray) -> np.ndarray:
        from labelsift.signals.trajectory import train_and_record

        recorded = train_and_record(dense.astype("f4"), labels, labels.max() + 1, self.epochs)
        mismatch = recorded.mismatch
        return (mismatch - mismatch.mean(axis=0)) / (mismatch.std(axis=0) + 1e-9)


def _without_gaps(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]

"""From a data set to a trained default model."""

from dataclasses import dataclass, replace

import numpy as np

from labelsift.auditing.assess import check_request
from labelsift.common.errors import InputError
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.data import UNLABELLED, Dataset, Labels
from labelsift.data.names import listing
from labelsift.features import Featurizer
from labelsift.train.cleaning import Lesson
from labelsift.train.default import DefaultModel, Recipe
from labelsift.train.holdout import holding_keys
from labelsift.train.model import DefaultClassifier, Model
from labelsift.train.recipes import TELLING_ROWS, choose_recipe
from labelsift.train.selection import train_robustly
from labelsift.train.weights import RowWeights


@dataclass
class _DefaultLearner:
    views: Views
    given: np.ndarray
    """Each row's class, before any cleaning."""
    keys: np.ndarray
    seed: int
    given_weights: RowWeights | None = None
    takes_weights = True
    _recipe: Recipe | None = None
    _chosen_on: int = 0

    @property
    def weighs_classes(self) -> bool:
        return self.given_weights is not None and self.given_weights.by_class

    def fit(self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> DefaultModel:
        recipe = self._recipe_for(np.unique(rows))
        weights = self.given_weights.times(weights, rows, codes) if self.given_weights else weights
        return DefaultModel.fit(self.views.take(rows), codes, weights, recipe, self.seed)

    def _recipe_for(self, rows: np.ndarray) -> Recipe:
        """The trial fits share one. The last fit chooses again if it has many more rows."""
        if not self._recipe or min(len(rows), TELLING_ROWS) > 1.4 * self._chosen_on:
            labelled = self.views.take(rows), self.given[rows], self.keys[rows]
            self._recipe, self._chosen_on = choose_recipe(*labelled, self.seed), len(rows)
        return self._recipe

    def is_linear(self, model: DefaultModel) -> bool:
        return False

    def predict(self, model: DefaultModel, rows: np.ndarray) -> np.ndarray:
        return model.predict_proba(self.views.take(rows)).argmax(axis=1)

    def confidence(self, model: DefaultModel, rows: np.ndarray) -> np.ndarray:
        return model.predict_proba(self.views.take(rows)).max(axis=1)

    def calibrated(
        self, model: DefaultModel, trial: DefaultModel, rows: np.ndarray, truth: Lesson
    ) -> DefaultModel:
        if self.weighs_classes:  # that is meant to shift its chances
            return model
        some = slice(None, None, 1 + len(rows) // TELLING_ROWS)
        probs = trial.predict_proba(self.views.take(rows[some]))
        chances = np.zeros_like(probs)
        np.add.at(chances, (np.arange(len(probs)), truth.codes[:, some]), truth.weights[:, some])
        if self.given_weights:
            values = self.given_weights.values
            chances *= values[rows[some], None] / values[rows].mean().clip(1e-30)
        return model.calibrated(probs, chances)


def fit_model(
    dataset: Dataset,
    featurizer: Featurizer,
    reviewed: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
    try_all: bool = False,
    weights: RowWeights | None = None,
) -> Model:
    """`reviewed` marks the rows whose labels a person has settled."""
    check_request(dataset)
    dataset = without_empty_classes(dataset)
    views = replace(featurizer.fit_transform(dataset.columns, progress), groups=dataset.groups)
    keys = holding_keys(dataset, views)
    learner = _DefaultLearner(views, dataset.labels.codes, keys, seed, weights)
    classifier, report = train_robustly(
        dataset,
        views,
        learner,
        keys,
        reviewed=reviewed,
        try_all=try_all,
        seed=seed,
        progress=progress,
    )
    report = replace(report, notes=(*report.notes, *left_out(dataset)))
    return Model.of(
        dataset.labels.values, dataset.columns, featurizer, DefaultClassifier(classifier), report
    )


def left_out(dataset: Dataset) -> list[str]:
    """Sentences on the columns that the model does not read."""
    if len(dataset.ignored) > 5:
        return [f"Left out the columns {listing(dataset.ignored)}."]
    return [f"Left out {name!r}: {reason}." for name, reason in dataset.ignored.items()]


def without_empty_classes(dataset: Dataset) -> Dataset:
    """Only a reviewer or a split can empty a class, and even then it is said."""
    labels = dataset.labels
    used = np.unique(labels.codes[labels.codes >= 0])
    if len(used) == len(labels.classes):
        return dataset
    if len(used) < 2:
        raise InputError("Review decisions or splits leave fewer than two classes to train on.")
    gone = listing(np.delete(np.array(labels.classes, object), used))
    note = f"There is no row of {gone} left to train on, so the model never predicts it."
    return replace(dataset, labels=with_classes(labels, used), notes=[*dataset.notes, note])


def with_classes(labels: Labels, order: np.ndarray) -> Labels:
    """The same labels, with only these classes and in this order."""
    code_of = np.full(len(labels.classes) + 1, UNLABELLED)
    code_of[order] = np.arange(len(order))
    classes, values = ([each[code] for code in order] for each in (labels.classes, labels.values))
    return replace(labels, codes=code_of[labels.codes], classes=classes, values=values)

"""Train on some rows in each way worth trying, and score on the untouched labels of others."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from labelsift.common.progress import Progress
from labelsift.train.cleaning import AS_IS, CLEANINGS, REWEIGHT, STUDENT, Cleaner, Lesson
from labelsift.train.intervals import difference

STEP, STEPS = "Training", len(CLEANINGS) + 2
_LEAST_CLEANED = 0.005
_LEAST_NEW = 0.02  # of the rows; with fewer other labels, a model comes out about the same
_ALIKE = "Not tried, being nearly the same as another candidate: {}."
_BOLDER = "Not tried, since milder cleaning left no clear gain to expect: {}."
_NO_WEIGHTS = "Not tried: {}, since the estimator takes no sample weights."


class Learner(Protocol):
    """A kind of model, bound to a data set's inputs. Rows are positions in that data set."""

    @property
    def takes_weights(self) -> bool: ...

    @property
    def weighs_classes(self) -> bool: ...

    def fit(self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> Any: ...

    def is_linear(self, model: Any) -> bool: ...

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray: ...

    def confidence(self, model: Any, rows: np.ndarray) -> np.ndarray: ...

    def calibrated(self, model: Any, trial: Any, rows: np.ndarray, truth: Lesson) -> Any:
        """`model`, by how sure the `trial` model was of rows that it had not seen."""


def teach(learner: Learner, rows: np.ndarray, lesson: Lesson) -> Any:
    """A model fitted to the lesson on these rows."""
    copies, places = np.nonzero(lesson.weights)
    weights = lesson.weights[copies, places]
    codes = lesson.codes[copies, places]
    return learner.fit(rows[places], codes, None if (weights == 1).all() else weights)


@dataclass(frozen=True)
class Trial:
    lesson: Lesson
    model: Any
    predicted: np.ndarray
    right: np.ndarray
    """Whether each prediction matches the validation row's label."""
    teacher: str | None = None


@dataclass
class Trials:
    """Making one fits the first candidate, on the labels as they are."""

    learner: Learner
    codes: np.ndarray
    """Of the whole data set."""
    training: np.ndarray
    validation: np.ndarray
    try_all: bool = False
    """Also fit the candidates that are unlikely to change the choice."""
    keys: np.ndarray | None = None
    """Of the validation rows: equal for copies and groups, which are no separate evidence."""
    tried: dict[str, Trial] = field(default_factory=dict)
    _skipped: dict[str, list[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.tried[AS_IS] = self._attempt(Lesson.plain(self.codes[self.training]))

    @property
    def notes(self) -> list[str]:
        """On what was not tried."""
        return [reason.format(", ".join(names)) for reason, names in self._skipped.items()]

    @property
    def cleaning_hurt(self) -> bool:
        """Whether some was tried, and each way fell behind as is by more than chance."""
        plain, *others = (trial.right for trial in self.tried.values())
        losses = [difference(right, plain, keys=self.keys).high < 0 for right in others]
        return bool(losses) and all(losses)

    def try_cleanings(self, cleaner: Cleaner, progress: Progress) -> None:
        """`cleaner` is of the training rows. Any earlier cleanings are forgotten."""
        self.tried, self._skipped = {AS_IS: self.tried[AS_IS]}, {}
        if cleaner.judgement.signal == "none":
            return
        for done, name in enumerate(CLEANINGS, 1):
            progress(STEP, done, STEPS)
            if reason := self._try(name, cleaner):
                self._skipped.setdefault(reason, []).append(name)

    def _try(self, name: str, cleaner: Cleaner) -> str | None:
        """Add that candidate, or give the reason not to."""
        if name == REWEIGHT and not self.learner.takes_weights:
            return _NO_WEIGHTS
        if not (self.try_all or self._may_win(name)):
            return _BOLDER
        teacher = None
        if name != STUDENT:
            lesson = cleaner.lesson(name)
        elif len(self.tried) == 1:
            return _ALIKE  # the audit found nothing to clean
        else:
            teacher = self._best()
            lesson = cleaner.taught(self.learner.predict(self.tried[teacher].model, self.training))
        if not self._is_new(lesson):
            return _ALIKE
        self.tried[name] = replace(self._attempt(lesson), teacher=teacher)
        return None

    def _best(self) -> str:
        return max(self.tried, key=lambda name: self.tried[name].right.sum())

    def _may_win(self, name: str) -> bool:
        """A bolder way seldom does unless a milder one clearly beat as is, and none fell back."""
        best, last = self._best(), list(self.tried)[-1]
        if last == AS_IS:
            return True
        gain = difference(self.tried[best].right, self.tried[AS_IS].right, keys=self.keys)
        return gain.low > 0 and (name == STUDENT or best == last)

    def _is_new(self, lesson: Lesson) -> bool:
        if self.try_all or len(self.tried) == 1:
            return 1 - lesson.weight_on(self.codes[self.training]).mean() >= _LEAST_CLEANED
        earlier = np.array([trial.lesson.heaviest() for trial in self.tried.values()])
        return (earlier != lesson.heaviest()).mean(axis=1).min() >= _LEAST_NEW

    def _attempt(self, lesson: Lesson) -> Trial:
        model = teach(self.learner, self.training, lesson)
        predicted = self.learner.predict(model, self.validation)
        return Trial(lesson, model, predicted, predicted == self.codes[self.validation])

"""Try each way of cleaning on half of the rows, and let the other half's noisy labels choose."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from labelsift.auditing import judge
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.data import Dataset
from labelsift.data.names import listing
from labelsift.train import intervals
from labelsift.train.assumptions import doubts, true_accuracy
from labelsift.train.cleaning import AS_IS, DROP, RELABEL, REWEIGHT, STUDENT, Cleaner, Lesson
from labelsift.train.holdout import hold_out, holding_keys
from labelsift.train.intervals import Estimate
from labelsift.train.report import Candidate, Outcome, Report, answer

_STEP = "Training"
_LEAST_VALIDATION_ROWS = 20
_LEAST_CHANGE = 0.005  # a lesson this close to an earlier one is not worth a fit
_LIKELY_NOISE = 0.05


class Learner(Protocol):
    """A kind of model, bound to a data set's inputs. Rows are positions in that data set."""

    @property
    def takes_weights(self) -> bool: ...

    def fit(self, rows: np.ndarray, codes: np.ndarray, weights: np.ndarray | None) -> Any: ...

    def predict(self, model: Any, rows: np.ndarray) -> np.ndarray: ...

    def confidence(self, model: Any, rows: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class _Trial:
    lesson: Lesson
    model: Any
    predicted: np.ndarray
    right: np.ndarray
    teacher: str | None = None


def train_robustly(
    dataset: Dataset,
    views: Views,
    learner: Learner,
    *,
    reviewed: np.ndarray | None = None,
    needed: np.ndarray | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Any, Report]:
    """The model, trained on all labelled rows in the chosen way, and the reasons for that way.

    Rows in the masks `reviewed` and `needed` are never cleaned, and the latter never held out.
    """
    codes, classes = dataset.labels.codes, dataset.labels.classes
    needed = np.zeros(len(codes), bool) if needed is None else needed
    settled = needed if reviewed is None else needed | reviewed
    rows = np.flatnonzero(codes >= 0)
    notes = list(dataset.notes)
    if len(rows) < len(codes):
        notes.append(f"Rows without a label were left out: {len(codes) - len(rows):,}.")
    held = hold_out(codes[rows], holding_keys(dataset)[rows], seed) & ~needed[rows]
    training, validation = rows[~held], rows[held]
    if len(validation) < _LEAST_VALIDATION_ROWS:
        report = Report(AS_IS, "untested", answer("untested"), notes=tuple(notes))
        return learner.fit(rows, codes[rows], None), report

    def audited(part: np.ndarray) -> Cleaner:
        judgement = judge(views.take(part), codes[part], len(classes), progress=progress)
        return Cleaner(codes[part], judgement, settled[part])

    def attempt(lesson: Lesson) -> _Trial:
        model = _fit(learner, training, lesson)
        predicted = learner.predict(model, validation)
        return _Trial(lesson, model, predicted, predicted == codes[validation])

    # Before the audit, so that an estimator that cannot be fitted says so at once.
    trials = {AS_IS: attempt(Lesson.plain(codes[training]))}
    cleaner = audited(training)
    notes += _try_cleanings(trials, cleaner, learner, training, attempt, progress)
    right = {name: trial.right for name, trial in trials.items()}
    chosen = choose(right, cleaner.rare_classes[codes[validation]], cleaner)

    lesson = Lesson.plain(codes[rows])
    if chosen != AS_IS:
        cleaner = audited(rows)
        lesson = cleaner.lesson(trials[chosen].teacher or chosen)
        if chosen == STUDENT:
            lesson = cleaner.taught(learner.predict(_fit(learner, rows, lesson), rows))
    model = _fit(learner, rows, lesson)
    progress(_STEP, 6, 6)

    if len(suspect := cleaner.suspect_classes()):
        notes.append(
            f"Nearly every row of {listing((classes[code] for code in suspect), 3)} looks "
            "mislabelled. Training never removes a class, so check that it is a real one."
        )
    best = trials[chosen]
    confidence = learner.confidence(best.model, validation)
    warnings = doubts(cleaner.judgement, classes, codes[validation], best.predicted, confidence)
    report = _report(trials, chosen, cleaner, len(classes))
    return model, replace(report, warnings=tuple(warnings), notes=tuple(notes))


def choose(right: Mapping[str, np.ndarray], rare: np.ndarray, cleaner: Cleaner) -> str:
    """Start from the safer choice, and leave it only for one that wins by more than chance.

    `right` has each candidate's hits, from as is to the boldest, and `rare` marks the rows of rare
    classes. As is counts as the safer choice, unless the audit gives its own reason to distrust the
    labels: then the mildest cleaning does.
    """
    chosen, cleanings = AS_IS, [name for name in right if name != AS_IS]
    if cleanings and cleanings[0] != STUDENT:
        mild, plain = right[cleanings[0]], right[AS_IS]
        gain = intervals.difference(mild, plain)
        ahead = gain.value > 0 and mild[rare].sum() >= plain[rare].sum()
        likely = cleaner.judgement.noise_rate >= _LIKELY_NOISE
        if (cleaner.noise_is_proven and gain.high >= 0) or (likely and ahead):
            chosen = cleanings[0]
    for name in cleanings:
        comparisons = len(cleanings) if chosen == AS_IS else 1
        if intervals.difference(right[name], right[chosen], comparisons).low > 0:
            chosen = name
    return chosen


def _try_cleanings(
    trials: dict[str, _Trial],
    cleaner: Cleaner,
    learner: Learner,
    training: np.ndarray,
    attempt: Callable[[Lesson], _Trial],
    progress: Progress,
) -> list[str]:
    """Add to `trials`, and return notes on what was not tried."""
    notes, alike = [], []
    for done, name in enumerate((REWEIGHT, DROP, RELABEL, STUDENT), 1):
        progress(_STEP, done, 6)
        teacher = None
        if name == REWEIGHT and not learner.takes_weights:
            notes.append("Not tried: reweight, since the estimator takes no sample weights.")
            continue
        if name != STUDENT:
            lesson = cleaner.lesson(name)
        elif len(trials) == 1:
            return notes  # the audit found nothing to clean
        else:
            teacher = max(trials, key=lambda each: trials[each].right.mean())
            lesson = cleaner.taught(learner.predict(trials[teacher].model, training))
        if min(lesson.distance(t.lesson).mean() for t in trials.values()) < _LEAST_CHANGE:
            alike.append(name)
        else:
            trials[name] = replace(attempt(lesson), teacher=teacher)
    if alike:
        notes.append(f"Not tried, being nearly the same as another candidate: {', '.join(alike)}.")
    return notes


def _fit(learner: Learner, rows: np.ndarray, lesson: Lesson) -> Any:
    used = lesson.weights > 0
    weights = lesson.weights[used]
    # A mean of 1 keeps the estimator's penalty as strong as the user set it.
    scaled = None if (weights == 1).all() else weights / weights.mean()
    return learner.fit(rows[used], lesson.codes[used], scaled)


def _report(trials: dict[str, _Trial], chosen: str, cleaner: Cleaner, n_classes: int) -> Report:
    plain, judgement = trials[AS_IS], cleaner.judgement
    candidates = {
        name: Candidate(
            name,
            intervals.accuracy(trial.right),
            intervals.difference(trial.right, plain.right, max(len(trials) - 1, 1)),
            int((trial.lesson.distance(plain.lesson) > 0.5).sum()),
        )
        for name, trial in trials.items()
    }
    cleanings = [candidate for name, candidate in candidates.items() if name != AS_IS]
    outcome: Outcome = "unclear"
    if not cleanings:
        outcome = "untested" if judgement.signal == "none" else "not needed"
    elif candidates[chosen].gain.low > 0:
        outcome = "helped"
    elif chosen == AS_IS and all(candidate.gain.high < 0 for candidate in cleanings):
        outcome = "hurt"
    rate = clean = None
    if judgement.signal != "none":
        rate = Estimate(judgement.noise_rate, *judgement.noise_rate_interval)
        clean = true_accuracy(candidates[chosen].accuracy, rate, n_classes)
    words = answer(outcome, candidates[chosen])
    return Report(chosen, outcome, words, tuple(candidates.values()), len(plain.right), rate, clean)

"""Try ways of cleaning on half of the rows, and let the other half's noisy labels choose."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from labelsift.auditing import judge
from labelsift.common.progress import Progress, silent
from labelsift.common.views import Views
from labelsift.data import Dataset
from labelsift.data.names import listing
from labelsift.signals.evidence import Effort
from labelsift.train import intervals
from labelsift.train.assumptions import doubts, random_part, sure_misses, true_accuracy
from labelsift.train.cleaning import (
    AS_IS,
    CLEANINGS,
    HEAVY_NOISE,
    LIKELY_NOISE,
    REWEIGHT,
    STUDENT,
    Cleaner,
    Lesson,
)
from labelsift.train.holdout import SALT, hold_out
from labelsift.train.intervals import Estimate
from labelsift.train.report import Candidate, Outcome, Report, answer
from labelsift.train.trials import STEP, STEPS, Learner, Trials, teach

_LEAST_VALIDATION_ROWS = 20
_MOST_QUICK_ROWS = 1_500  # from more a model learns what a quick audit takes for noise
_POSSIBLE_NOISE = 0.025
_HELD_SHARES = (0.5, 0.2)  # the second, where half of the rows are too few for the audit


def train_robustly(
    dataset: Dataset,
    views: Views,
    learner: Learner,
    keys: np.ndarray,
    *,
    reviewed: np.ndarray | None = None,
    needed: np.ndarray | None = None,
    try_all: bool = False,
    seed: int = 0,
    progress: Progress = silent,
) -> tuple[Any, Report]:
    """The model, trained on all labelled rows in the chosen way, and the reasons for that way.

    `keys` are the `holding_keys`.
    Rows in the masks `reviewed` and `needed` are never cleaned, and the latter never held out.
    """
    codes, classes = dataset.labels.codes, dataset.labels.classes
    needed = np.zeros(len(codes), bool) if needed is None else needed
    settled = needed if reviewed is None else needed | reviewed
    rows = np.flatnonzero(codes >= 0)
    notes = list(dataset.notes)
    if len(rows) < len(codes):
        notes.append(f"Rows without a label were left out: {len(codes) - len(rows):,}.")

    def is_linear(trials: Trials) -> bool:
        return learner.is_linear(trials.tried[AS_IS].model)

    def audited(
        part: np.ndarray, trials: Trials, effort: Effort, proven: Cleaner | None = None
    ) -> Cleaner:
        # A linear model learns as much from the least audit, and would wait long for another.
        effort = "least" if is_linear(trials) else effort
        judgement = judge(
            views.take(part), codes[part], len(classes), progress=progress, effort=effort
        )
        return Cleaner(codes[part], judgement, settled[part], proven, learner.weighs_classes)

    trials = None
    for share in _HELD_SHARES:
        held = hold_out(codes[rows], keys[rows], seed + SALT, share) & ~needed[rows]
        if held.sum() < _LEAST_VALIDATION_ROWS:
            break
        # Before the audit, so that an estimator that cannot be fitted says so at once.
        trials = Trials(learner, codes, rows[~held], rows[held], try_all, keys[rows][held])
        effort: Effort = "quick" if len(trials.training) <= _MOST_QUICK_ROWS else "full"
        cleaner = audited(trials.training, trials, effort)
        if cleaner.judgement.signal != "none":
            break
    if trials is None:
        report = Report(AS_IS, "untested", answer("untested"), notes=tuple(notes))
        return learner.fit(rows, codes[rows], None), report

    trials.try_cleanings(cleaner, progress)
    if trials.cleaning_hurt and effort == "quick" and not is_linear(trials):
        # The model may have learnt what the quick audit took for noise.
        trials.try_cleanings(cleaner := audited(trials.training, trials, "full"), progress)
    notes += trials.notes
    labels, right = codes[trials.validation], {n: t.right for n, t in trials.tried.items()}
    rare = cleaner.rare_classes[labels]
    held_keys = keys[trials.validation]
    chosen = choose(right, rare, cleaner, held_keys)
    suspicious = cleaner.judgement.noise_rate >= _POSSIBLE_NOISE or cleaner.drains_a_class
    truth = Lesson.plain(labels)
    if chosen != AS_IS or (len(right) > 1 and suspicious):
        # The audit of all rows knows the noise better, so it says which choice is the safer.
        won = _gain(right[chosen], right[AS_IS], held_keys).low > 0
        cleaner = audited(rows, trials, "full", cleaner if won else None)
        chosen = choose(right, rare, cleaner, held_keys)
        truth = cleaner.likely_truth(np.searchsorted(rows, trials.validation))

    lesson = Lesson.plain(codes[rows])
    if chosen != AS_IS:
        lesson = cleaner.lesson(trials.tried[chosen].teacher or chosen)
        if chosen == STUDENT:
            lesson = cleaner.taught(learner.predict(teach(learner, rows, lesson), rows))
    model = teach(learner, rows, lesson)
    model = learner.calibrated(model, trials.tried[chosen].model, trials.validation, truth)
    progress(STEP, STEPS, STEPS)

    if len(suspect := cleaner.suspect_classes()):
        notes.append(
            f"Nearly every row of {listing((classes[code] for code in suspect), 3)} looks "
            "mislabelled. Training never removes a class, so check that it is a real one."
        )
    return model, replace(_report(trials, chosen, cleaner, classes), notes=tuple(notes))


def choose(
    right: Mapping[str, np.ndarray], rare: np.ndarray, cleaner: Cleaner, keys: np.ndarray
) -> str:
    """Start from the safer choice, and leave it only for one that wins by more than chance.

    `right` has each candidate's hits, from as is to the boldest, and `rare` marks the rows of rare
    classes. As is counts as the safer choice, unless the audit gives its own reason to distrust the
    labels: then the mildest cleaning does.
    """
    cleanings = [name for name in right if name != AS_IS]
    safer = cleanings and _is_safer(cleanings[0], right, rare, cleaner, keys)
    chosen = cleanings[0] if safer else AS_IS
    for name in cleanings:
        comparisons = len(CLEANINGS) if chosen == AS_IS else 1
        if intervals.difference(right[name], right[chosen], comparisons, keys).low > 0:
            chosen = name
    return chosen


def _is_safer(
    name: str, right: Mapping[str, np.ndarray], rare: np.ndarray, cleaner: Cleaner, keys: np.ndarray
) -> bool:
    """Whether that cleaning is, rather than training as is."""
    mild, plain = right[name], right[AS_IS]
    gain = _gain(mild, plain, keys)
    if gain.high < 0 or cleaner.judgement.signal == "none":
        return False
    if cleaner.noise_is_proven:
        return True
    if (rate := cleaner.judgement.noise_rate) < LIKELY_NOISE and not cleaner.drains_a_class:
        return False
    # Under heavy noise many rare labels are wrong, and they reward whoever guesses them most.
    telling = rate < HEAVY_NOISE and rare.any()
    if telling and intervals.difference(mild[rare], plain[rare], keys=keys[rare]).high < 0:
        return False
    # A wrong suspicion costs a reweighted row only part of its weight.
    return name == REWEIGHT or gain.value > 0


def _gain(right: np.ndarray, plain: np.ndarray, keys: np.ndarray | None) -> Estimate:
    """It allows for every cleaning, since the scores decide which are tried."""
    return intervals.difference(right, plain, len(CLEANINGS), keys)


def _report(trials: Trials, chosen: str, cleaner: Cleaner, classes: Sequence[str]) -> Report:
    plain, judgement = trials.tried[AS_IS], cleaner.judgement
    candidates = {
        name: Candidate(
            name,
            intervals.accuracy(trial.right, trials.keys),
            _gain(trial.right, plain.right, trials.keys),
            int((trial.lesson.weight_on(trials.codes[trials.training]) < 0.5).sum()),
        )
        for name, trial in trials.tried.items()
    }
    cleanings = [candidate for name, candidate in candidates.items() if name != AS_IS]
    outcome: Outcome = "unclear"
    if not cleanings:
        outcome = "not needed" if judgement.noise_rate < LIKELY_NOISE else "unclear"
        outcome = "untested" if judgement.signal == "none" else outcome
    elif candidates[chosen].gain.low > 0:
        outcome = "helped"
    elif chosen == AS_IS and all(candidate.gain.high < 0 for candidate in cleanings):
        outcome = "hurt"
    best = trials.tried[chosen]
    confidence = trials.learner.confidence(best.model, trials.validation)
    misses = sure_misses(trials.codes[trials.validation], best.predicted, confidence, trials.keys)
    report = Report(
        chosen,
        outcome,
        answer(outcome, candidates[chosen], bool(cleanings)),
        tuple(candidates.values()),
        len(plain.right),
        warnings=tuple(doubts(judgement, classes, best.predicted, misses)),
    )
    if judgement.signal == "none":
        return report
    rate = Estimate(judgement.noise_rate, *judgement.noise_rate_interval)
    random = random_part(rate, misses)
    clean = true_accuracy(candidates[chosen].accuracy, random, len(classes))
    return replace(report, noise_rate=rate, random_noise=random, clean_accuracy=clean)

"""What a denoiser learns from: meta features of noisy sets in which the wrong labels are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from labelsift.common.views import Views
from labelsift.denoiser.corruption import random_noise
from labelsift.denoiser.generated import Rng, generate, generate_many_classes, log_uniform
from labelsift.denoiser.model import baseline
from labelsift.denoiser.stand_ins import users_probs
from labelsift.signals import Evidence, gather
from labelsift.signals.evidence import Effort
from labelsift.signals.meta import MetaFeatures, describe

type Maker = Callable[[int, Rng], tuple[Views, np.ndarray]]

LARGE_TABLE = 1_000
_RANDOM_ROWS, _DOUBTFUL_ROWS = 400, 200
_MOST_ROWS = 5_000
_HOPELESS = 0.6


@dataclass(frozen=True)
class SourceSet:
    """A data set whose true classes are known."""

    name: str
    views: Views
    gold: np.ndarray
    noisy: Sequence[np.ndarray] = ()
    """Real noisy labels. A set without any gets simulated ones."""


@dataclass(frozen=True)
class Lesson:
    origin: str
    """Lessons of one origin share rows, so they are held out together."""
    meta: MetaFeatures
    wrong: np.ndarray

    def fair_sample(self) -> Self:
        """Its first rows, whose rate is about the set's."""
        return self._take(np.arange(min(self.meta.size, _RANDOM_ROWS)))

    def telling_sample(self, log_odds: np.ndarray, rng: Rng) -> Self:
        """Those, and then others that `log_odds` leave in doubt, since most rows are plain cases.
        Choosing rows by their features alone biases no probability."""
        doubtful = rng.gumbel(size=self.meta.size) - np.abs(log_odds)
        doubtful[:_RANDOM_ROWS] = np.inf
        return self._take(np.argsort(-doubtful, kind="stable")[: _RANDOM_ROWS + _DOUBTFUL_ROWS])

    def _take(self, kept: np.ndarray) -> Self:
        rows = {name: values[kept].astype(np.float16) for name, values in self.meta.rows.items()}
        return replace(self, meta=self.meta._replace(rows=rows), wrong=self.wrong[kept])


def make_lessons(
    source: SourceSet | None, seed: int, overlap: bool = False, make: Maker = generate
) -> list[Lesson]:
    """Audit one noisy draw from `source` or, if it is None, from a set that `make` gives.

    With `overlap` it is a larger table whose classes overlap, where the audit errs most.
    """
    rng = np.random.default_rng(seed)
    size = round(
        log_uniform(rng, 600, _MOST_ROWS) if rng.random() < 0.8 else log_uniform(rng, 40, 600)
    )
    size = round(log_uniform(rng, LARGE_TABLE, 2 * _MOST_ROWS)) if overlap else size
    made_up = source is None
    source = source or SourceSet(f"generated {seed}", *make(size, rng))
    rows = rng.permutation(len(source.gold))
    if source.noisy:
        views, gold = source.views.take(rows[:size]), source.gold[rows[:size]]
        labels = source.noisy[int(rng.integers(len(source.noisy)))][rows[:size]]
    else:
        gold = source.gold if made_up else other_classes(source.gold, rng)
        rows = rows[gold[rows] >= 0]
        if rng.random() < 0.15:
            rows = (_with_rare_classes if rng.random() < 0.55 else _with_long_tail)(rows, gold, rng)
        rows = rows[:size]
        if rng.random() < 0.15:  # the same inputs labelled twice, which brings conflicts
            rows = _with_repeats(rows, rng)
        views, gold = source.views.take(rows), gold[rows]
        # After the repeats, so that equal rows may rightly differ.
        gold = split_classes(gold, rng) if rng.random() < 0.12 else gold
        gold = np.unique(gold, return_inverse=True)[1]
        if not gold.any():
            return []
        views = views if made_up else _other_inputs(views, overlap, rng)
        labels = random_noise(views, gold, rng)
        if np.mean(labels != gold) > _HOPELESS:
            return []
    if rng.random() < 0.12:  # rows that were pasted twice, label and all
        rows = _with_repeats(np.arange(len(gold)), rng)
        views, gold, labels = views.take(rows), gold[rows], labels[rows]
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return []

    evidence = gather(views, codes, len(classes))
    audits = [evidence]
    if rng.random() < 0.4:  # as if the user had brought a model's probabilities
        probs = users_probs(views, codes, _true_codes(gold, classes, codes), evidence, rng)
        given = replace(views, probs=probs) if rng.random() < 0.2 else Views(probs=probs)
        audits.append(gather(given, codes, len(classes)))
    if rng.random() < 0.2:  # as for cleaning a training set
        effort: Effort = "least" if rng.integers(2) else "quick"
        audits.append(gather(views, codes, len(classes), effort=effort))
    return [_lesson(source.name, audit, labels != gold, rng) for audit in audits]


def many_class_lessons(seed: int) -> list[Lesson]:
    """Audit a generated set among shortlists, as far larger ones are."""
    rng = np.random.default_rng(seed)
    views, gold = generate_many_classes(rng)
    labels = random_noise(views, gold, rng)
    if np.mean(labels != gold) > _HOPELESS:
        return []
    classes, codes = np.unique(labels, return_inverse=True)
    audits = [gather(views, codes, len(classes), shortlists=True)]
    if rng.random() < 0.3:
        audits.append(whole := gather(views, codes, len(classes)))
        probs = users_probs(views, codes, _true_codes(gold, classes, codes), whole, rng)
        audits.append(gather(Views(probs=probs), codes, len(classes), shortlists=True))
    return [_lesson(f"generated {seed}", audit, labels != gold, rng) for audit in audits]


def _true_codes(gold: np.ndarray, classes: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """A class that no label names cannot be predicted either."""
    return np.where(np.isin(gold, classes), np.searchsorted(classes, gold), codes)


def _with_rare_classes(rows: np.ndarray, gold: np.ndarray, rng: Rng) -> np.ndarray:
    """All classes but the largest are thinned out, as where faults or fraud are sought."""
    common = gold[rows] == np.bincount(gold[rows]).argmax()
    wanted = max(common.sum() * log_uniform(rng, 0.01, 0.12), 10 * len(set(gold[rows][~common])))
    return rows[common | (rng.random(len(rows)) * (~common).sum() < wanted)]


def _with_long_tail(rows: np.ndarray, gold: np.ndarray, rng: Rng) -> np.ndarray:
    """Class sizes follow Zipf's law, down to a few rows."""
    sizes = np.bincount(gold[rows])
    wanted = sizes.max() * (1.0 + np.argsort(np.argsort(-sizes))) ** -rng.uniform(0.6, 1.6)
    return rows[rng.random(len(rows)) * sizes[gold[rows]] < wanted.clip(4)[gold[rows]]]


def _with_repeats(rows: np.ndarray, rng: Rng) -> np.ndarray:
    return np.append(rows, rng.choice(rows, round(len(rows) * log_uniform(rng, 0.02, 0.4))))


def other_classes(gold: np.ndarray, rng: Rng) -> np.ndarray:
    """Make a new task of a source by leaving classes out (as -1), or merging them."""
    sizes = np.bincount(gold)
    present = np.flatnonzero(sizes)
    if len(present) < 3 or rng.random() < 0.3:
        return gold
    groups = round(log_uniform(rng, 1.6, len(present)))
    count = rng.integers(groups, len(present) + 1) if rng.random() < 0.5 else groups
    chosen = rng.choice(present, count, replace=False, p=sizes[present] / len(gold))
    new_class = np.full(len(sizes), -1)
    new_class[chosen] = np.arange(count) % groups
    return new_class[gold]


def split_classes(gold: np.ndarray, rng: Rng) -> np.ndarray:
    """Part some classes by something that the inputs do not show. That is overlap, not noise."""
    count = gold.max() + 1
    shares = rng.uniform(0.1, 0.5, count) * (rng.permutation(count) <= rng.integers(count) // 2)
    return gold + count * ((gold >= 0) & (rng.random(len(gold)) < shares[gold]))


def _other_inputs(views: Views, overlap: bool, rng: Rng) -> Views:
    """Sometimes make a source harder by blanking columns, or pass it off as an embedding."""
    assert views.dense is not None
    if views.table is None or views.origin is None:
        return replace(views, sparse=None) if rng.random() < 0.25 else views
    width = views.table.shape[1]
    if not overlap and width >= 30 and rng.random() < 0.2:
        return Views(dense=views.dense)
    if width >= 6 and rng.random() < (0.7 if overlap else 0.25):
        kept = rng.permutation(width) < rng.uniform(0.4, 0.9) * width
        return replace(views, table=views.table * kept, dense=views.dense * kept[views.origin])
    return views


def _lesson(origin: str, evidence: Evidence, wrong: np.ndarray, rng: Rng) -> Lesson:
    meta = describe(evidence)
    return Lesson(origin, meta, wrong[evidence.copies.kept]).telling_sample(baseline(meta), rng)

"""What a denoiser learns from: meta features of noisy sets in which the wrong labels are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.common.views import Views
from labelsift.denoiser.corruption import random_noise
from labelsift.denoiser.generated import Rng, generate, generate_overlapping, log_uniform
from labelsift.signals import Evidence, gather
from labelsift.signals.evidence import Effort
from labelsift.signals.meta import MetaFeatures, describe

LARGE_TABLE = 1_000
_ROWS_KEPT = 400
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


def make_lessons(source: SourceSet | None, seed: int, overlap: bool = False) -> list[Lesson]:
    """Audit one noisy draw from `source` or, if it is None, from a generated set.

    With `overlap` it is a larger table whose classes overlap, where the audit errs most.
    """
    rng = np.random.default_rng(seed)
    size = round(
        log_uniform(rng, 600, _MOST_ROWS) if rng.random() < 0.8 else log_uniform(rng, 40, 600)
    )
    size = round(log_uniform(rng, LARGE_TABLE, 2 * _MOST_ROWS)) if overlap else size
    made_up, make = source is None, generate_overlapping if overlap else generate
    source = source or SourceSet(f"generated {seed}", *make(size, rng))
    rows = rng.permutation(len(source.gold))
    if source.noisy:
        views, gold = source.views.take(rows[:size]), source.gold[rows[:size]]
        labels = source.noisy[int(rng.integers(len(source.noisy)))][rows[:size]]
    else:
        gold = source.gold if made_up else other_classes(source.gold, rng)
        rows = rows[gold[rows] >= 0]
        rows = (_with_rare_classes(rows, gold, rng) if rng.random() < 0.08 else rows)[:size]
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
    if rng.random() < 0.3:  # as if the user had brought a model's probabilities
        probs = _users_probs(evidence, rng)
        given = replace(views, probs=probs) if rng.random() < 0.2 else Views(probs=probs)
        audits.append(gather(given, codes, len(classes)))
    if rng.random() < 0.2:  # as for cleaning a training set
        effort: Effort = "least" if rng.integers(2) else "quick"
        audits.append(gather(views, codes, len(classes), effort=effort))
    return [_lesson(source.name, audit, labels != gold) for audit in audits]


def _with_rare_classes(rows: np.ndarray, gold: np.ndarray, rng: Rng) -> np.ndarray:
    """All classes but the largest are thinned out, as where faults or fraud are sought."""
    common = gold[rows] == np.bincount(gold[rows]).argmax()
    wanted = max(common.sum() * log_uniform(rng, 0.01, 0.12), 10 * len(set(gold[rows][~common])))
    return rows[common | (rng.random(len(rows)) * (~common).sum() < wanted)]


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


def _users_probs(evidence: Evidence, rng: Rng) -> np.ndarray:
    """One of our own models stands in: too sure, too unsure, or as the votes of a few."""
    names = [name for name in ("trees", "sparse", "kernel", "linear") if name in evidence.opinions]
    opinion = evidence.opinions[rng.choice(names)][evidence.copies.stand_in]
    power = log_uniform(rng, 0.7, 2.5) if rng.random() < 0.8 else log_uniform(rng, 0.05, 10)
    probs = softmax(np.log(opinion.clip(0) + 0.02 / opinion.shape[1]) * power)
    if rng.random() < 0.2:
        voters = round(log_uniform(rng, 1, 60))
        return rng.multinomial(voters, probs.astype(np.float64) * (1 - 1e-6)) / voters
    return probs


def _lesson(origin: str, evidence: Evidence, wrong: np.ndarray) -> Lesson:
    meta = describe(evidence)
    rows = {name: values[:_ROWS_KEPT].astype(np.float16) for name, values in meta.rows.items()}
    return Lesson(origin, MetaFeatures(rows, meta.whole), wrong[evidence.copies.kept])

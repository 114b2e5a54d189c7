"""What a denoiser learns from: meta features of noisy sets in which the wrong labels are known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.common.views import Views
from labelsift.denoiser.corruption import random_noise
from labelsift.denoiser.generated import Rng, generate, log_uniform
from labelsift.signals import Evidence, gather
from labelsift.signals.meta import MetaFeatures, describe

_ROWS_KEPT = 400
_MOST_ROWS = 5_000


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


def make_lessons(source: SourceSet | None, seed: int) -> list[Lesson]:
    """Audit one noisy draw from `source` or, if it is None, from a generated set."""
    rng = np.random.default_rng(seed)
    size = round(
        log_uniform(rng, 600, _MOST_ROWS) if rng.random() < 0.8 else log_uniform(rng, 40, 600)
    )
    source = source or SourceSet(f"generated {seed}", *generate(size, rng))
    rows = rng.permutation(len(source.gold))[:size]
    views, gold = source.views.take(rows), source.gold[rows]
    if len(np.unique(gold)) < 2:
        return []
    if source.noisy:
        labels = source.noisy[rng.integers(len(source.noisy))][rows]
    else:
        gold = np.unique(gold, return_inverse=True)[1]
        if rng.random() < 0.1:  # the same inputs labelled twice, which brings conflicts
            again = np.append(np.arange(len(gold)), rng.integers(len(gold), size=len(gold) // 8))
            views, gold = views.take(again), gold[again]
        labels = random_noise(views, gold, rng)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return []

    evidence = gather(views, codes, len(classes))
    audits = [evidence]
    if rng.random() < 0.25:  # as if the user had brought a model's probabilities
        probs = _users_probs(evidence, rng)
        given = replace(views, probs=probs) if rng.random() < 0.2 else Views(probs=probs)
        audits.append(gather(given, codes, len(classes)))
    return [_lesson(source.name, audit, labels != gold) for audit in audits]


def _users_probs(evidence: Evidence, rng: Rng) -> np.ndarray:
    """One of our own models stands in, made too sure or too unsure."""
    names = [name for name in ("trees", "sparse", "kernel", "linear") if name in evidence.opinions]
    opinion = evidence.opinions[rng.choice(names)][evidence.copies.stand_in]
    return softmax(np.log(opinion.clip(0) + 0.02 / opinion.shape[1]) * log_uniform(rng, 0.7, 2.5))


def _lesson(origin: str, evidence: Evidence, wrong: np.ndarray) -> Lesson:
    meta = describe(evidence)
    rows = {name: values[:_ROWS_KEPT].astype(np.float16) for name, values in meta.rows.items()}
    return Lesson(origin, MetaFeatures(rows, meta.whole), wrong[evidence.copies.kept])

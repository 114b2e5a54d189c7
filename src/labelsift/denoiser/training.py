"""Train a denoiser."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from labelsift.common.errors import InputError
from labelsift.common.network import Network
from labelsift.common.parallel import own_threads, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.denoiser import stages
from labelsift.denoiser.generated import generate_gaussian, generate_overlapping
from labelsift.denoiser.lessons import (
    LARGE_TABLE,
    Lesson,
    SourceSet,
    make_lessons,
    many_class_lessons,
)
from labelsift.denoiser.model import Denoiser, baseline
from labelsift.denoiser.stages import Recipe, fit_scaler
from labelsift.signals.meta import CLASS_FEATURES, SHAPES

_MEMBERS = 4
_MOST_TELLING_ROWS = 3_000
_POOLED = (
    *("first posterior", "final posterior", "first doubt", "final doubt"),
    *("surest posterior", "surer posterior", "surer flow", "surer return", "stray share"),
    *(f"{shape} {what}" for shape in SHAPES for what in ("posterior", "doubt")),
    *("belief", "surprise", "label's typicality", "rival's typicality"),
    *("class rarity", "class share", "conflict", "seconded", "outvoted"),
    *("first surprise", "first belief", "floor posterior", "pair overlap", "equals' share"),
)
_RANKINGS = {"detailed": Recipe([96, 48], 6, 0.04, 0.12), "pooled": Recipe([64, 32], 6, 0.02, 0.08)}
_LEVEL = Recipe([128, 64], 20, 0.5, 0.12)


def train_denoiser(
    sources: Sequence[SourceSet], draws: int, generated: int, seed: int, progress: Progress = silent
) -> Denoiser:
    """Learn from `draws` noisy draws of each source, and from `generated` made-up sets,
    and from more that are tables with overlapping classes, or have very many classes."""
    plan = plan_draws(sources, draws, generated)
    lessons: list[Lesson] = []

    def draw(number: int) -> list[Lesson]:
        return plan[number](seed * len(plan) + number)

    with own_threads():
        for done, made in enumerate(thread_map(draw, range(len(plan))), 1):
            lessons += made
            progress("Auditing noisy sources", done, len(plan))
        names = list(dict.fromkeys(source.name for source in sources))
        names += [f"{generated} generated sets"] * (generated > 0)
        return fit_denoiser(lessons, names, seed, progress)


def plan_draws(
    sources: Sequence[SourceSet], draws: int, generated: int
) -> list[Callable[[int], list[Lesson]]]:
    """For each draw, what makes its lessons from a seed."""
    large = [s for s in sources if s.views.table is not None and len(s.gold) >= LARGE_TABLE]
    simulated = [source for source in large if not source.noisy]
    usual = [*sources] * draws + [None] * generated
    overlapping = [*simulated] * (draws // 2) + [None] * (generated // 2)
    return [
        *(partial(make_lessons, source) for source in usual),
        *(
            partial(make_lessons, source, overlap=True, make=generate_overlapping)
            for source in overlapping
        ),
        *[many_class_lessons] * (generated // 10),
        *[partial(make_lessons, None, make=generate_gaussian)] * (generated // 6),
    ]


def fit_denoiser(
    lessons: Sequence[Lesson], sources: list[str], seed: int, progress: Progress = silent
) -> Denoiser:
    if len(lessons) < 2 * _MEMBERS:
        raise InputError(
            f"{len(lessons)} noisy sets are too few to learn from. Ask for more draws."
        )
    fair = [lesson.fair_sample() for lesson in lessons]
    rows = [lesson.meta.rows for lesson in lessons]
    scalers = {
        "whole": fit_scaler([lesson.meta.whole for lesson in lessons]),
        "detailed": fit_scaler(rows),
        "pooled": fit_scaler(
            [{name: each[name] for name in _POOLED if name in each} for each in rows]
        ),
    }
    # Past this size most lessons are of one kind, which the size would give away.
    size = scalers["whole"].statistics[:, scalers["whole"].names.index("rows")]
    size[2:] = np.minimum(size[2:], np.log(_MOST_TELLING_ROWS))
    denoiser = Denoiser(scalers, {}, sources)
    # Each member is blind to some origins, and the later stages learn from its errors on those.
    origins = np.unique([lesson.origin for lesson in lessons], return_inverse=True)[1]
    folds = (origins if origins.max() >= _MEMBERS else np.arange(len(lessons))) % _MEMBERS
    for done, kind in enumerate(_RANKINGS):
        progress("Fitting the denoiser", done, 3)
        denoiser.networks[kind] = _fit_ranking(denoiser, kind, lessons, folds, seed)
    progress("Fitting the denoiser", 2, 3)
    denoiser.networks["level"] = stages.fit_level(
        denoiser, fair, folds, _LEVEL, seed, median=0.7, repeats=3
    )
    denoiser.networks["spread"] = stages.fit_spread(denoiser, fair, folds, seed)
    return denoiser


def _fit_ranking(
    denoiser: Denoiser, kind: str, lessons: Sequence[Lesson], folds: np.ndarray, seed: int
) -> list[Network]:
    inputs = np.vstack([denoiser.inputs(kind, lesson.meta).astype("f2") for lesson in lessons])
    start = np.concatenate([baseline(lesson.meta) for lesson in lessons])[:, None]
    wrong = np.concatenate([lesson.wrong[: lesson.meta.size] for lesson in lessons])[:, None]
    row_folds = np.repeat(folds, [lesson.meta.size for lesson in lessons])
    by_class = [name in CLASS_FEATURES for name in denoiser.scalers[kind].names]
    shared = np.append(np.multiply(by_class, 1.5), np.ones(len(denoiser.scalers["whole"].names)))

    def fit_member(member: int) -> Network:
        rows, rng = np.flatnonzero(row_folds != member), np.random.default_rng([seed, member])
        errors = stages.errors_within_lessons(lessons, start, wrong)
        return stages.fit_network(_RANKINGS[kind], inputs, rows, errors, 1, shared, rng)

    return list(thread_map(fit_member, range(_MEMBERS)))

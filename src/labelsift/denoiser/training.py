"""Train a denoiser."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import sigmoid
from labelsift.common.errors import InputError
from labelsift.common.network import Network
from labelsift.common.parallel import blocks, own_threads, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.denoiser.lessons import Lesson, SourceSet, make_lessons
from labelsift.denoiser.model import Denoiser, Scaler, baseline
from labelsift.signals.meta import CLASS_FEATURES

_MEMBERS = 4
_POOLED = (
    *("first posterior", "final posterior", "first doubt", "final doubt"),
    *("belief", "surprise", "class rarity", "conflict"),
)
_QUANTILES = np.array([0.965, 0.98])
"""Downwards and upwards. Both exceed 0.95 since real sets differ from the lessons, and real noise
hides better than simulated noise does."""


class Recipe(NamedTuple):
    hidden: list[int]
    epochs: int
    decay: float
    blur: float
    """Noise on the features that many rows share, so that they cannot single out one lesson."""


_RECIPES = {
    "detailed": Recipe([128, 64], 5, 0.15, 0.15),
    "pooled": Recipe([48, 24], 4, 0.1, 0.12),
    "spread": Recipe([24], 80, 0.1, 0.25),
}


def train_denoiser(
    sources: Sequence[SourceSet], draws: int, generated: int, seed: int, progress: Progress = silent
) -> Denoiser:
    """Learn from `draws` noisy draws of each source, and from `generated` made-up sets."""
    plan = [*sources] * draws + [None] * generated
    lessons: list[Lesson] = []
    with own_threads():
        jobs = enumerate(plan, seed * len(plan))
        for done, made in enumerate(thread_map(lambda job: make_lessons(job[1], job[0]), jobs), 1):
            lessons += made
            progress("Auditing noisy sources", done, len(plan))
        names = list(dict.fromkeys(source.name for source in sources))
        names += [f"{generated} generated sets"] * (generated > 0)
        return fit_denoiser(lessons, names, seed, progress)


def fit_denoiser(
    lessons: Sequence[Lesson], sources: list[str], seed: int, progress: Progress = silent
) -> Denoiser:
    if len(lessons) < 2 * _MEMBERS:
        raise InputError(
            f"{len(lessons)} noisy sets are too few to learn from. Ask for more draws."
        )
    rows = [lesson.meta.rows for lesson in lessons]
    scalers = {
        "whole": fit_scaler([lesson.meta.whole for lesson in lessons]),
        "detailed": fit_scaler(rows),
        "pooled": fit_scaler([{name: each[name] for name in _POOLED} for each in rows]),
    }
    denoiser = Denoiser(scalers, {}, sources)
    # Each member is blind to some origins, and its errors on them set the interval's width.
    origins = np.unique([lesson.origin for lesson in lessons], return_inverse=True)[1]
    blind = (origins if origins.max() >= _MEMBERS else np.arange(len(lessons))) % _MEMBERS
    for done, kind in enumerate(("detailed", "pooled")):
        progress("Fitting the denoiser", done, 2)
        denoiser.networks[kind] = _fit_scorers(denoiser, kind, lessons, blind, seed)
    held_out = [
        replace(
            denoiser, networks={kind: [each[member]] for kind, each in denoiser.networks.items()}
        ).log_odds(lesson.meta)
        for lesson, member in zip(lessons, blind, strict=True)
    ]
    denoiser.networks["spread"] = fit_spread(denoiser, lessons, held_out, seed)
    return denoiser


def _fit_scorers(
    denoiser: Denoiser, kind: str, lessons: Sequence[Lesson], blind: np.ndarray, seed: int
) -> list[Network]:
    inputs = np.vstack([denoiser.inputs(kind, lesson.meta) for lesson in lessons])
    start = np.concatenate([baseline(lesson.meta) for lesson in lessons])[:, None]
    wrong = np.concatenate([lesson.wrong[: lesson.meta.size] for lesson in lessons])[:, None]
    row_blind = np.repeat(blind, [lesson.meta.size for lesson in lessons])
    by_class = [name in CLASS_FEATURES for name in denoiser.scalers[kind].names]
    shared = np.append(np.multiply(by_class, 1.5), np.ones(len(denoiser.scalers["whole"].names)))

    def fit_member(member: int) -> Network:
        return fit_network(
            _RECIPES[kind],
            inputs,
            np.flatnonzero(row_blind != member),
            lambda batch, out: sigmoid(out + start[batch]) - wrong[batch],
            1,
            shared,
            np.random.default_rng([seed, member]),
        )

    return list(thread_map(fit_member, range(_MEMBERS)))


def fit_spread(
    denoiser: Denoiser, lessons: Sequence[Lesson], held_out: list[np.ndarray], seed: int
) -> list[Network]:
    """Quantile regression of the rate's error, downwards and upwards, on a log scale."""
    pairs = list(zip(lessons, held_out, strict=True))
    inputs = np.vstack([denoiser.spread_inputs(lesson.meta, odds) for lesson, odds in pairs])
    errors = [
        lesson.wrong[: len(odds)].mean() ** 0.5 - sigmoid(odds).mean() ** 0.5
        for lesson, odds in pairs
    ]
    reach = np.log(np.maximum(np.outer(errors, [-1, 1]), 1e-3))
    usual = np.quantile(reach, _QUANTILES, axis=0).diagonal()
    networks = []
    for member in range(_MEMBERS):
        network = fit_network(
            _RECIPES["spread"],
            inputs,
            np.arange(len(inputs)),
            lambda batch, out: (out + usual > reach[batch]) - _QUANTILES,
            2,
            np.ones(inputs.shape[1]),
            np.random.default_rng([seed, member]),
        )
        network.parameters[-1] += usual
        networks.append(network)
    return networks


def fit_network(
    recipe: Recipe,
    inputs: np.ndarray,
    rows: np.ndarray,
    errors: Callable[[np.ndarray, np.ndarray], np.ndarray],
    outputs: int,
    shared: np.ndarray,
    rng: np.random.Generator,
) -> Network:
    """`shared` scales the blur of each input."""
    network, epochs = Network.fresh([len(shared), *recipe.hidden, outputs], rng), recipe.epochs
    blur = (rng.standard_normal((8_192, len(shared))) * recipe.blur * shared).astype(np.float32)
    batches = blocks(len(rows), int(np.clip(len(rows) / 100, 128, 512)))
    for epoch in range(epochs):
        order = rng.permutation(rows)
        for index, batch in enumerate(order[block] for block in batches):
            offset = rng.integers(len(blur) - len(batch))
            layers = network.forward(inputs[batch] + blur[offset : offset + len(batch)])
            rate = 0.003 * (1 - (epoch + index / len(batches)) / epochs)
            network.step(layers, errors(batch, layers[-1]), rate, recipe.decay)
    return network


def fit_scaler(examples: Sequence[dict]) -> Scaler:
    names = sorted({name for example in examples for name in example})
    statistics = []
    for name in names:
        values = np.hstack([e[name] for e in examples if name in e], dtype=np.float32)
        # A feature that only says "this model ran" must differ from its own absence.
        mean, deviation = (values.mean(), values.std()) if np.ptp(values) else (0, 1)
        statistics.append([mean, max(deviation, 0.01), values.min(), values.max()])
    return Scaler(names, np.ascontiguousarray(np.array(statistics, np.float32).T))

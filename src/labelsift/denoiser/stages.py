"""A denoiser's three stages: rank each set's rows, level the scores, and bound the rate's error."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import sigmoid
from labelsift.common.network import Network
from labelsift.common.parallel import blocks
from labelsift.denoiser.lessons import Lesson
from labelsift.denoiser.model import STRETCH, USUAL_SCORE, Denoiser, Scaler, stretched

_SPREAD_MEMBERS = 4
_LEAST_LEVEL_LESSONS = 2_000  # fewer are repeated, so that the networks get enough steps
_QUANTILES = np.array([0.965, 0.98])
"""Downwards and upwards. Both exceed 0.95 since real sets differ from the lessons, and real noise
hides better than simulated noise does."""


class Recipe(NamedTuple):
    hidden: list[int]
    epochs: int
    decay: float
    blur: float
    """Noise on the features that many rows share, so that they cannot single out one lesson."""


_SPREAD = Recipe([24], 80, 0.1, 0.25)


def errors_within_lessons(
    lessons: Sequence[Lesson], start: np.ndarray, targets: np.ndarray
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """For `fit_network`. Each lesson gets the level of its first output for free, so only the order
    within it is learnt. Networks that chase the level learn lessons by heart and rank worse."""
    owner = np.repeat(np.arange(len(lessons)), [lesson.meta.size for lesson in lessons])
    levels = np.zeros(len(lessons), np.float32)

    def errors(batch: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        odds = outputs + start[batch]
        odds[:, 0] += levels[owner[batch]]
        misses = sigmoid(odds) - targets[batch]
        levels[owner[batch]] -= 0.25 * misses[:, 0]
        return misses

    return errors


def held_out_scores(
    denoiser: Denoiser, lessons: Sequence[Lesson], folds: np.ndarray
) -> list[np.ndarray]:
    """Each lesson's log-odds, from the members of the stages so far that never saw its fold."""
    count, stages = folds.max() + 1, denoiser.networks.items()
    members = [
        replace(denoiser, networks={kind: each[fold::count] for kind, each in stages})
        for fold in range(count)
    ]
    return [members[f].log_odds(lesson.meta) for lesson, f in zip(lessons, folds, strict=True)]


def fit_level(
    denoiser: Denoiser,
    lessons: Sequence[Lesson],
    folds: np.ndarray,
    recipe: Recipe,
    seed: int,
    median: float = 0,
    repeats: int = 1,
) -> list[Network]:
    """The shift and the stretch that turn a lesson's ranking scores into log-odds.

    Log loss aims at the mean rate of the sets that look alike, which may be a rate that none of
    them has. `median` is the share of the shift's loss that aims at their median. Each fold
    gets that many `repeats`, since a network's level for an unusual set owes much to its seed.
    """
    pairs = list(zip(lessons, held_out_scores(denoiser, lessons, folds), strict=True))
    inputs = np.vstack([denoiser.set_inputs(lesson.meta, own) for lesson, own in pairs])
    size = max(lesson.meta.size for lesson in lessons)  # a small lesson's rows are repeated
    scores = np.array([np.resize(own, size) for _, own in pairs])
    wrong = np.array([np.resize(lesson.wrong[: len(own)], size) for lesson, own in pairs])

    def errors(batch: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        odds = stretched(scores[batch], outputs[:, 1:])
        p_wrong = sigmoid(odds + outputs[:, :1])
        misses, slopes = p_wrong - wrong[batch], p_wrong * (1 - p_wrong) + 1e-9
        excess = misses.mean(axis=1, keepdims=True)
        # What the shift leaves on purpose, the stretch must not make up for.
        misses -= median * excess * slopes / slopes.mean(axis=1, keepdims=True)
        shift = (1 - median) * excess + median * 0.05 * np.tanh(excess / 0.015)
        return np.column_stack([shift, STRETCH * (misses * (odds - USUAL_SCORE)).mean(axis=1)])

    shared, members = np.ones(inputs.shape[1]), []
    for repeat, fold in np.ndindex(repeats, folds.max() + 1):
        rows = np.flatnonzero(folds != fold)
        rng = np.random.default_rng([seed * repeats + repeat, fold])
        rows = np.resize(rows, max(len(rows), _LEAST_LEVEL_LESSONS))
        members.append(fit_network(recipe, inputs, rows, errors, 2, shared, rng))
    return members


def fit_spread(
    denoiser: Denoiser, lessons: Sequence[Lesson], folds: np.ndarray, seed: int
) -> list[Network]:
    """Quantile regression of the rate's error, downwards and upwards, on a log scale."""
    pairs = list(zip(lessons, held_out_scores(denoiser, lessons, folds), strict=True))
    inputs = np.vstack([denoiser.set_inputs(lesson.meta, odds) for lesson, odds in pairs])
    errors = [
        lesson.wrong[: len(odds)].mean() ** 0.5 - sigmoid(odds).mean() ** 0.5
        for lesson, odds in pairs
    ]
    reach = np.log(np.maximum(np.outer(errors, [-1, 1]), 1e-3))
    usual = np.quantile(reach, _QUANTILES, axis=0).diagonal()
    networks = []
    for member in range(_SPREAD_MEMBERS):
        network = fit_network(
            _SPREAD,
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

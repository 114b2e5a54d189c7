"""Train a denoiser."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from labelsift.common.arrays import sigmoid
from labelsift.common.errors import InputError
from labelsift.common.network import Network
from labelsift.common.parallel import blocks, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.denoiser.lessons import Lesson, SourceSet, make_lessons
from labelsift.denoiser.model import Denoiser, Scaler, baseline

_MEMBERS = 4
_EPOCHS = 6
_QUANTILE = 0.96  # a little over 0.95, since real sets differ from the lessons


def train_denoiser(
    sources: Sequence[SourceSet], draws: int, generated: int, seed: int, progress: Progress = silent
) -> Denoiser:
    """Learn from `draws` noisy draws of each source, and from `generated` made-up sets."""
    plan = [*sources] * draws + [None] * generated
    lessons: list[Lesson] = []
    with threadpool_limits(1, "blas"):
        jobs = enumerate(plan, seed * len(plan))
        for done, made in enumerate(thread_map(lambda job: make_lessons(job[1], job[0]), jobs), 1):
            lessons += made
            progress("Auditing noisy sources", done, len(plan))
        names = [source.name for source in sources] + [f"{generated} generated sets"] * (
            generated > 0
        )
        return fit_denoiser(lessons, names, seed, progress)


def fit_denoiser(
    lessons: Sequence[Lesson], sources: list[str], seed: int, progress: Progress = silent
) -> Denoiser:
    if len(lessons) < 2 * _MEMBERS:
        raise InputError(
            f"{len(lessons)} noisy sets are too few to learn from. Ask for more draws."
        )
    rows = _fit_scaler([lesson.meta.rows for lesson in lessons])
    whole = _fit_scaler([lesson.meta.whole for lesson in lessons])
    denoiser = Denoiser(rows, whole, [], [], sources)
    inputs = np.vstack([denoiser.inputs(lesson.meta) for lesson in lessons])
    start = np.concatenate([baseline(lesson.meta) for lesson in lessons])
    sizes = [len(lesson.meta.rows["final posterior"]) for lesson in lessons]
    wrong = np.concatenate([lesson.wrong[:n] for lesson, n in zip(lessons, sizes, strict=True)])
    # Each member is blind to some origins, and its errors on them set the interval's width.
    origins = np.unique([lesson.origin for lesson in lessons], return_inverse=True)[1]
    blind = (origins if origins.max() >= _MEMBERS else np.arange(len(lessons))) % _MEMBERS
    jitter = np.repeat(np.array([0, 0.15], np.float32), [len(rows.names), len(whole.names)])

    def fit_member(member: int) -> Network:
        return _fit(
            [inputs.shape[1], 96, 48, 1],
            inputs,
            np.flatnonzero(np.repeat(blind != member, sizes)),
            lambda batch, out: sigmoid(out + start[batch, None]) - wrong[batch, None],
            jitter,
            _EPOCHS,
            np.random.default_rng([seed, member]),
        )

    for member in thread_map(fit_member, range(_MEMBERS)):
        denoiser.members.append(member)
        progress("Fitting the denoiser", len(denoiser.members), _MEMBERS)
    held_out = [
        replace(denoiser, members=[denoiser.members[member]]).log_odds(lesson.meta)
        for lesson, member in zip(lessons, blind, strict=True)
    ]
    return replace(denoiser, spread=_fit_spread(denoiser, lessons, held_out, seed))


def _fit_spread(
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
    usual = np.quantile(reach, _QUANTILE, axis=0)
    networks = []
    for member in range(_MEMBERS):
        network = _fit(
            [inputs.shape[1], 16, 2],
            inputs,
            np.arange(len(inputs)),
            lambda batch, out: (out + usual > reach[batch]) - _QUANTILE,
            np.full(inputs.shape[1], 0.4, np.float32),
            60,
            np.random.default_rng([seed, member]),
        )
        network.parameters[-1] += usual
        networks.append(network)
    return networks


def _fit(
    widths: list[int],
    inputs: np.ndarray,
    rows: np.ndarray,
    errors: Callable[[np.ndarray, np.ndarray], np.ndarray],
    jitter: np.ndarray,
    epochs: int,
    rng: np.random.Generator,
) -> Network:
    """`jitter` blurs each input, so that whole-set features cannot single out one lesson."""
    network = Network.fresh(widths, rng)
    blur = rng.standard_normal((8_192, len(jitter)), np.float32) * jitter
    batches = blocks(len(rows), int(np.clip(len(rows) / 100, 128, 512)))
    for epoch in range(epochs):
        order = rng.permutation(rows)
        for index, batch in enumerate(order[block] for block in batches):
            offset = rng.integers(len(blur) - len(batch))
            layers = network.forward(inputs[batch] + blur[offset : offset + len(batch)])
            rate = 0.003 * (1 - (epoch + index / len(batches)) / epochs)
            network.step(layers, errors(batch, layers[-1]), rate, decay=0.1)
    return network


def _fit_scaler(examples: Sequence[dict]) -> Scaler:
    names = sorted({name for example in examples for name in example})
    statistics = []
    for name in names:
        values = np.hstack([e[name] for e in examples if name in e], dtype=np.float32)
        # A feature that only says "this model ran" must differ from its own absence.
        mean, deviation = (values.mean(), values.std()) if np.ptp(values) else (0, 1)
        statistics.append([mean, max(deviation, 0.01), values.min(), values.max()])
    return Scaler(names, np.ascontiguousarray(np.array(statistics, np.float32).T))

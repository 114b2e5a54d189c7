"""Noisy training runs of many kinds. Their mix is the trajectory denoiser's prior."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import softmax
from labelsift.common.network import Network
from labelsift.common.parallel import blocks
from labelsift.deep.recording import Trajectories, TrajectoryRecorder
from labelsift.denoiser.corruption import random_noise
from labelsift.denoiser.generated import Rng, generate, log_uniform
from labelsift.denoiser.lessons import SourceSet, other_classes, split_classes

MOST_ROWS, MOST_VISITS, MOST_STEPS = 6_000, 130_000, 1_500
SCHEDULES = (
    lambda done: 1.0,
    lambda done: 1 - done,
    lambda done: (1 + np.cos(np.pi * done)) / 2,
    lambda done: min(0.03 + done / 0.25, (1 - done) / 0.75),
    lambda done: 0.1 ** ((done > 0.5) + (done > 0.8)),
)


class Run(NamedTuple):
    origin: str
    trajectories: Trajectories
    labels: np.ndarray
    wrong: np.ndarray
    skill: np.ndarray
    """After each epoch, the share of the errors of guessing that it avoids on new, clean rows."""
    blind: bool
    """Whether the inputs were shuffled, so that there was nothing to learn."""


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch: int
    hidden: list[int]
    adam: bool
    rate: float
    decay: float
    schedule: int
    jitter: float
    """Noise on the inputs, which stands in for augmentation, as `dropout` does."""
    dropout: float
    smoothing: float
    gce: float

    @classmethod
    def draw(cls, rows: int, rng: Rng) -> Recipe:
        epochs = round(log_uniform(rng, 2.6, 150) if rng.random() < 0.6 else rng.uniform(3, 40))
        epochs = min(epochs, MOST_VISITS // rows)
        batch = max(rng.choice([16, 32, 64, 128]), rows * epochs / MOST_STEPS)
        adam, depth = rng.random() < 0.6, rng.choice(3, p=[0.15, 0.45, 0.4])
        return cls(
            epochs=epochs,
            batch=round(min(batch, rows / 4)),
            hidden=[round(log_uniform(rng, 24, 160)) for _ in range(depth)],
            adam=adam,
            rate=log_uniform(rng, 8e-4, 0.025) if adam else log_uniform(rng, 0.008, 0.15),
            decay=rng.choice([0, 0.01, 0.3] if adam else [0, 5e-4, 5e-3]),
            schedule=rng.choice(len(SCHEDULES), p=[0.4, 0.15, 0.25, 0.12, 0.08]),
            jitter=log_uniform(rng, 0.1, 1.2) * (rng.random() < 0.35),
            dropout=rng.uniform(0.05, 0.4) * (rng.random() < 0.2),
            smoothing=0.1 * (rng.random() < 0.12),
            gce=0.7 * (rng.random() < 0.05),
        )


class Momentum(Network):
    """SGD in place of Adam, with a cap on the gradient."""

    def step(self, layers: list[np.ndarray], errors: np.ndarray, rate: float, decay: float) -> None:
        errors = errors / len(errors)
        for layer in reversed(range(len(layers) - 1)):
            gradients = layers[layer].T @ errors, errors.sum(axis=0)
            if layer:
                errors = (errors @ self.parameters[2 * layer].T) * (layers[layer] > 0)
            for index, gradient in enumerate(gradients, 2 * layer):
                velocity = self._moments[index][0]
                velocity *= 0.9
                velocity += gradient.clip(-1, 1) + 1e-12 + decay * self.parameters[index]
                self.parameters[index] -= rate * velocity


def make_run(source: SourceSet | None, seed: int, long_tail: bool = False) -> Run | None:
    """Train on one noisy draw from `source` or, if it is None, from a generated set."""
    rng = np.random.default_rng([seed, 1])
    size = round(log_uniform(rng, *((900, MOST_ROWS) if rng.random() < 0.85 else (100, 900))))
    if source is None:
        source = SourceSet(f"generated {seed}", *generate(size * (1 + 2 * long_tail), rng))
        gold = source.gold
    else:
        gold = source.gold if long_tail else other_classes(source.gold, rng)
    gold = _thinned(gold, rng) if long_tail else gold
    gold = split_classes(gold, rng) if rng.random() < 0.06 else gold
    rows = rng.permutation(np.flatnonzero(gold >= 0))[:size]
    views, gold = source.views.take(rows), np.unique(gold[rows], return_inverse=True)[1]
    if len(rows) < 60 or not gold.any():
        return None
    labels = random_noise(views, gold, rng)
    count = len(rows) - min(len(rows) // 5, 400)
    if np.mean(labels != gold) > 0.6 or len(np.unique(labels[:count])) < 2:
        return None

    inputs, blind = _inputs(views.dense, rng), rng.random() < 0.03
    inputs = rng.permutation(inputs) if blind else inputs
    recipe, recorder, skill = Recipe.draw(count, rng), TrajectoryRecorder(labels[:count]), []
    earlier, test = slice(count, None, 2), slice(count + 1, None, 2)
    width = max(labels.max(), gold.max()) + 1
    network = _network(recipe, inputs[earlier], gold[earlier], width, rng)
    temperature = log_uniform(rng, 0.3, 3) if rng.random() < 0.15 else 1
    afterwards, skipped = rng.random() < 0.12, rng.choice([0, 0.03, 0.35], p=[0.85, 0.1, 0.05])
    guessing = 1 - np.bincount(gold).max() / len(gold)
    for logits in _train(network, recipe, inputs[:count], labels[:count], rng):
        seen = np.flatnonzero(rng.random(count) >= skipped)
        logits = network(inputs[:count]) if afterwards else logits
        recorder.update(seen, logits[seen] / temperature)
        recorder.end_epoch()
        skill.append(1 - np.mean(network(inputs[test]).argmax(axis=1) != gold[test]) / guessing)
    if recorder.epochs < recipe.epochs:  # it diverged
        return None
    wrong = (labels != gold)[:count]
    return Run(source.name, recorder.trajectories(), labels[:count], wrong, np.array(skill), blind)


def _thinned(gold: np.ndarray, rng: Rng) -> np.ndarray:
    """Leave rows out (as -1), the more the smaller their class is. Noise can then make up most of
    a class, which must be told from a class that is merely rare."""
    sizes = np.bincount(gold)
    place = np.argsort(np.argsort(-sizes * rng.lognormal(0, 0.3, len(sizes)))) / len(sizes)
    kept = log_uniform(rng, 0.002, 0.3) ** place ** rng.uniform(0.7, 2)
    return np.where(rng.random(len(gold)) < kept[gold], gold, -1)


def _inputs(dense: np.ndarray, rng: Rng) -> np.ndarray:
    """Sometimes with columns lost, or with idle ones by which a network can learn rows by heart."""
    share = rng.uniform(0.3, 0.9) if rng.random() < 0.15 else 1
    inputs = dense[
        :, rng.permutation(dense.shape[1])[: max(3, min(round(share * dense.shape[1]), 160))]
    ]
    inputs = (inputs - inputs.mean(axis=0)) / (inputs.std(axis=0).mean() + 1e-6)
    idle = rng.normal(0, rng.uniform(0.2, 1), (len(inputs), 48 * (rng.random() < 0.25)))
    inputs = np.hstack([inputs.clip(-8, 8), idle], dtype=np.float32)
    return inputs * (log_uniform(rng, 0.15, 1) if rng.random() < 0.3 else 1)


def _network(recipe: Recipe, inputs: np.ndarray, gold: np.ndarray, width: int, rng: Rng) -> Network:
    """Fresh or, like a pretrained one, with features that it learnt from these other rows."""
    network = Network.fresh([inputs.shape[1], *recipe.hidden, width], rng)
    if rng.random() < 0.2:
        for _ in range(60):
            rows = rng.integers(len(gold), size=64)
            layers = network.forward(inputs[rows])
            errors = softmax(layers[-1])
            errors[np.arange(len(rows)), gold[rows]] -= 1
            network.step(layers, errors, 0.01, 0.1)
    head = network.parameters[-2]
    if not head.any() or rng.random() < 0.5:
        head[:] = rng.normal(0, rng.uniform(0.05, 0.8) / len(head) ** 0.5, head.shape)
    return (Network if recipe.adam else Momentum)(network.parameters)


def _train(
    network: Network, recipe: Recipe, inputs: np.ndarray, labels: np.ndarray, rng: Rng
) -> Iterator[np.ndarray]:
    """Yield each epoch's logits, as they were just before each row's own step."""
    batches, shape = blocks(len(inputs), recipe.batch), (1_024 + recipe.batch, inputs.shape[1])
    jitter = rng.standard_normal(shape, np.float32) * (recipe.jitter * inputs.std())
    kept = (rng.random(shape) >= recipe.dropout) / np.float32(1 - recipe.dropout)
    logits = np.empty((len(inputs), len(network.parameters[-1])), np.float32)
    for epoch in range(recipe.epochs):
        order, offsets = rng.permutation(len(inputs)), rng.integers(1_024, size=len(batches))
        for index, rows in enumerate(order[batch] for batch in batches):
            part = slice(offsets[index], offsets[index] + len(rows))
            layers = network.forward((inputs[rows] + jitter[part]) * kept[part])
            logits[rows], given = layers[-1], (np.arange(len(rows)), labels[rows])
            errors = softmax(layers[-1].clip(-40, 40))
            weights = errors[given][:, None] ** recipe.gce
            errors[given] -= 1 - recipe.smoothing
            errors -= recipe.smoothing / errors.shape[1]
            done = (epoch + index / len(batches)) / recipe.epochs
            rate = float(recipe.rate * SCHEDULES[recipe.schedule](done))
            network.step(layers, errors * weights, rate, float(recipe.decay))
        yield logits

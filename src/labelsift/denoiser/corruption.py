"""Put noise of a random kind and rate on a clean set. The mix is the denoiser's prior."""

import numpy as np

from labelsift import noise
from labelsift.common.arrays import one_hot, softmax, squared_distances
from labelsift.common.views import Views
from labelsift.denoiser.generated import Rng, log_uniform
from labelsift.signals.neighbours import find_neighbours
from labelsift.signals.ridge import kernel_path
from labelsift.signals.trees import boosted_trees

_MANY_CLASSES = 10


def random_noise(views: Views, gold: np.ndarray, rng: Rng) -> np.ndarray:
    n_classes = gold.max() + 1
    highest = 0.36 if n_classes == 2 else 0.48
    rate = rng.uniform(0.06, highest) if rng.random() < 0.7 else log_uniform(rng, 0.01, 0.15)
    if (sizes := np.bincount(gold)).max() > 0.9 * sizes.sum() and rng.random() < 0.6:
        rate = log_uniform(rng, 0.003, 0.08)  # a little is enough to swamp a rare class
    kinds = (_clean, _symmetric, _by_class, _few_classes, _ambiguous, _human, _rules)
    if views.sparse is not None and (views.origin is None or views.origin.min() < 0):
        chances = [0.13, 0.14, 0.13, 0.04, 0.12, 0.25, 0.19]
    elif views.table is None:
        chances = [0.13, 0.16, 0.14, 0.05, 0.15, 0.37, 0]
    else:
        chances = [0.16, 0.23, 0.21, 0.06, 0.19, 0.12, 0.03]
    labels = kinds[rng.choice(len(kinds), p=chances)](views, gold, rate, rng).copy()
    if rng.random() < 0.08:  # misspelt labels make tiny classes of their own
        typos = rng.choice(len(gold), rng.integers(1, 5), replace=False)
        labels[typos] = n_classes + rng.integers(3, size=len(typos))
    return labels


def _clean(views: Views, gold: np.ndarray, rate: float, rng: Rng) -> np.ndarray:
    return gold


def _symmetric(views: Views, gold: np.ndarray, rate: float, rng: Rng) -> np.ndarray:
    if rng.random() < 0.15:  # shuffled labels, which keep the classes' shares
        return np.where(rng.random(len(gold)) < rate, rng.permutation(gold), gold)
    return noise.corrupt(gold, noise.symmetric(gold.max() + 1, rate), rng).labels


def _by_class(views: Views, gold: np.ndarray, rate: float, rng: Rng) -> np.ndarray:
    n_classes, rate = gold.max() + 1, min(rate, 0.42)
    if rng.random() < 0.55:
        return noise.corrupt(
            gold, noise.cycles(n_classes, rate, [rng.permutation(n_classes).tolist()]), rng
        )[0]
    targets = rng.gamma(rng.choice([0.1, 1]), size=(n_classes, n_classes)) + 1e-9
    if rng.random() < 0.35:
        targets = _likeness(views, gold)
    np.fill_diagonal(targets, 0)
    spread = rng.choice([0.2, 1], p=[0.25, 0.75])
    rates = np.minimum(rate * rng.uniform(1 - spread, 1 + spread, (n_classes, 1)), 0.48)
    if rng.random() < 0.2:  # most classes are labelled well
        rates[rng.permutation(n_classes)[1 + n_classes // 4 :]] = 0
    matrix = (1 - rates) * np.eye(n_classes) + rates * targets / targets.sum(axis=1, keepdims=True)
    return noise.corrupt(gold, matrix, rng).labels


def _few_classes(views: Views, gold: np.ndarray, rate: float, rng: Rng) -> np.ndarray:
    """A slip in a mapping or a guideline sends part of a class or two to another label."""
    n_classes = gold.max() + 1
    if n_classes < _MANY_CLASSES:  # there it looks just like overlap, which is far commoner
        return (_clean, _symmetric, _symmetric, _by_class)[rng.integers(4)](views, gold, rate, rng)
    matrix = noise.symmetric(n_classes, rng.choice([0, 0, log_uniform(rng, 0.003, 0.04)]))
    for source in rng.permutation(n_classes)[: 1 + (rng.random() < 0.4)]:
        target, share = (source + rng.integers(1, n_classes)) % n_classes, rng.uniform(0.1, 0.44)
        matrix[source, [source, target]] += -share, share
    return noise.corrupt(gold, matrix, rng).labels


def _likeness(views: Views, gold: np.ndarray) -> np.ndarray:
    """Between classes. It is highest for each one's nearest, such as the next grade."""
    assert views.dense is not None
    members = one_hot(gold, gold.max() + 1)
    means = members.T @ views.dense / members.sum(axis=0)[:, None].clip(1)
    squares = squared_distances(means, means) + 1e-9
    np.fill_diagonal(squares, np.inf)
    return np.square(squares.min(axis=1, keepdims=True) / squares).astype(np.float64)


def _ambiguous(views: Views, gold: np.ndarray, rate: float, rng: Rng) -> np.ndarray:
    assert views.dense is not None
    if rng.random() < 0.15:
        return noise.instance_dependent(views.dense, gold, min(rate, 0.35), rng).labels
    if rng.random() < 0.35:
        neighbours = find_neighbours(views.dense, len(gold))
        beliefs = neighbours.average(one_hot(gold, gold.max() + 1), log_uniform(rng, 3, 30))
    elif views.table is not None and rng.random() < 0.5:
        beliefs = boosted_trees(views.table, views.categorical, gold, gold.max() + 1)[0]
    else:
        beliefs = softmax(_impressions(views, gold, rng.uniform(0.6, 1), rng))
    beliefs = softmax(np.log(beliefs + 1e-4) * rng.uniform(0.6, 1.3))
    return noise.ambiguous(beliefs, gold, min(rate, 0.35), rng, focus=rng.uniform(0.5, 1.5)).labels


def _human(views: Views, gold: np.ndarray, rate: float, rng: Rng) -> np.ndarray:
    """Swayed by part of the row and by habits for each class and topic, and at times careless."""
    assert views.dense is not None
    n_classes = gold.max() + 1
    impressions = _impressions(views, gold, rng.uniform(0.1, 1), rng)
    impressions += rng.normal(0, rng.uniform(0, 1.2), (n_classes, n_classes))[gold]
    impressions += rng.normal(0, rng.uniform(0, 0.8), n_classes)
    topics = views.dense[: round(log_uniform(rng, 8, 120))]
    habits = rng.normal(0, rng.choice([0, 0.7, 1.4]), (len(topics), n_classes))
    impressions += habits[squared_distances(views.dense, topics).argmin(axis=1)]
    careless = rate * rng.choice([0, 0.1, 0.4])
    whim = log_uniform(rng, 0.4, 2.5)
    labels = noise.weak_annotator(impressions, gold, rate - careless, rng, whim=whim).labels
    return noise.corrupt(labels, noise.symmetric(n_classes, careless), rng).labels


def _rules(views: Views, gold: np.ndarray, rate: float, rng: Rng) -> np.ndarray:
    """Keyword rules on texts; on tables, thresholds that label a part of the rows."""
    assert views.dense is not None
    n_classes = gold.max() + 1
    count = round(n_classes * log_uniform(rng, 2, 14))
    if views.sparse is None:
        cues = views.dense[:, rng.integers(views.dense.shape[1], size=count)]
        cues = cues * rng.choice([-1, 1], count) > rng.uniform(0.3, 1.2, count)
        cues[rng.random(len(gold)) > 1.5 * rate] = False
        return noise.rule_votes(cues, gold, gold, rng).labels
    present = (views.sparse > 0).astype(np.float32)
    hits = present.T @ one_hot(gold, n_classes)
    appeal = hits.max(axis=1) * (hits.max(axis=1) / (hits.sum(axis=1) + 1)) ** rng.uniform(0, 3)
    keywords = np.argsort(-appeal * rng.lognormal(0, 0.7, len(appeal)))[:count]
    cues = present[:, keywords].toarray() > 0
    fallback = gold
    if cues.any(axis=1).mean() > 0.55:
        fallback = (
            np.full_like(gold, rng.choice(gold)) if rng.random() < 0.6 else rng.permutation(gold)
        )
    return noise.rule_votes(cues, gold, fallback, rng).labels


def _impressions(views: Views, gold: np.ndarray, seen: float, rng: Rng) -> np.ndarray:
    """Log-probabilities from a model that learnt from some rows and a share of the columns."""
    assert views.dense is not None
    width = views.dense.shape[1]
    part = views.dense[:, rng.permutation(width)[: max(1, round(seen * width))]]
    taught = min(len(gold), 500)
    guesses = kernel_path(part, taught).predict(one_hot(gold[:taught], gold.max() + 1))[0]
    return np.log(guesses.clip(0) + 0.03 / guesses.shape[1]) + guesses

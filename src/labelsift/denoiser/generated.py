"""Made-up clean data sets, which cover what the public source tables do not: many classes,
embeddings and texts."""

from dataclasses import replace

import numpy as np

from labelsift.common.arrays import softmax, unit_rows
from labelsift.common.views import Views
from labelsift.data.dataset import Column
from labelsift.features import Featurizer, ngrams
from labelsift.noise.sampling import draw

type Rng = np.random.Generator


def generate(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    """A random data set and its true classes."""
    kinds = (_clusters, _rules, _embeddings, _texts, _texts_with_columns)
    return kinds[rng.choice(5, p=[0.26, 0.21, 0.28, 0.2, 0.05])](rows, rng)


def generate_overlapping(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    """A table that leaves some or all of its classes in doubt, as surveys and records do."""
    width, n_classes = rng.integers(5, 25), int(rng.choice([2, 2, 3, 4, 5, 6, 7, 8, 10]))
    points = rng.normal(size=(rows, width))
    same = _equal_cases(rows, rng) if rng.random() < 0.3 else np.arange(rows)

    def table(y: np.ndarray) -> tuple[Views, np.ndarray]:
        return _as_table(points, y, rng)[0].take(same), y

    def tendencies(count: int) -> np.ndarray:
        mixing = rng.normal(size=(width, 24)) * (rng.random((width, 24)) < 3 / width)
        traits = np.tanh(points @ mixing * rng.uniform(0.3, 1.5) + rng.normal(0, 0.7, 24))
        scores = traits @ rng.normal(size=(24, count))
        return (scores - scores.mean(axis=0))[same] / (scores.std(axis=0) + 1e-9)

    if n_classes > 2 and rng.random() < 0.25:  # grades
        quality = tendencies(1)[:, 0] + rng.normal(0, rng.uniform(0.3, 1.2), rows)
        cuts = np.linspace(-1, 1, n_classes - 1) * rng.uniform(0.7, 3) + rng.normal(0, 0.3)
        return table(np.digitize(quality / quality.std(), cuts))
    # Families of classes are told apart well, and the classes within one less so.
    families = rng.integers(rng.integers(1, n_classes), size=n_classes)
    scores = tendencies(n_classes)[:, families] * log_uniform(rng, 3, 20)
    scores += tendencies(n_classes) * log_uniform(rng, 0.6, 3.5)
    scores += rng.normal(0, rng.uniform(0.2, 1.6), n_classes)
    return table(draw(softmax(scores), rng))


def generate_gaussian(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    """A table of measurements with normal errors. Simple models fit it fully, and the classes
    still overlap."""
    y, width, blobs = _classes(rows, 40, rng), round(log_uniform(rng, 3, 40)), rng.choice([1, 1, 2])
    blob = y * blobs + rng.integers(blobs, size=rows)
    spread = log_uniform(rng, 1, 3) * np.sqrt(np.log(2 + 2 * blob.max()) / width) * 1.15
    centres = spread * rng.normal(size=(blob.max() + 1, width))
    points = centres[blob] + rng.normal(size=(rows, width))
    points += points @ rng.normal(size=(width, width)) * rng.choice([0, 0, 1]) / width**0.5
    if rng.random() < 0.4:
        return _as_table(points, y, rng)
    return Featurizer().fit_transform([Column("", "vector", points)]), y


def generate_many_classes(rng: Rng) -> tuple[Views, np.ndarray]:
    """Embeddings or texts with a few rows for each class, as of products or species."""
    n_classes = round(log_uniform(rng, 60, 500))
    shares = rng.dirichlet(np.full(n_classes, rng.choice([1.5, 5, 200])))
    rows = min(round(n_classes * log_uniform(rng, 6, 60)), 8_000)
    y = np.unique(rng.choice(n_classes, rows, p=shares), return_inverse=True)[1]
    return _texts_of(y, rng) if rng.random() < 0.25 else _embeddings_of(y, 2, rng)


def _equal_cases(rows: int, rng: Rng) -> np.ndarray:
    """For each row, the one whose cells it has. Such cases look alike, and may rightly differ."""
    appeal = np.arange(3.0, 3 + rows * log_uniform(rng, 0.02, 1))[:rows] ** -rng.uniform(0.2, 1)
    common = rng.choice(len(appeal), rows, p=appeal / appeal.sum())
    return np.where(rng.random(rows) < rng.choice([0.1, 0.3, 0.6, 1]), common, np.arange(rows))


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _classes(rows: int, most: int, rng: Rng) -> np.ndarray:
    count = 2 if rng.random() < 0.2 else round(log_uniform(rng, 3, max(3, min(most, rows / 20))))
    shares = rng.dirichlet(np.full(count, rng.choice([1.5, 5, 200])))
    return np.unique(rng.choice(count, rows, p=shares), return_inverse=True)[1]


def _as_table(matrix: np.ndarray, y: np.ndarray, rng: Rng) -> tuple[Views, np.ndarray]:
    """Dress numbers up as a table: with idle columns, long tails, rounding and gaps."""
    idle = rng.normal(size=(len(matrix), rng.choice([0, 0, 3, 20])))
    columns, coarse = [], rng.choice([0, 0.3, 1])
    for values in np.hstack([matrix / matrix.std(axis=0), idle]).T:
        if rng.random() < coarse:
            values = np.round(values * rng.uniform(0.6, 3))
        elif rng.random() < 0.2:
            values = np.exp(values.clip(-6, 6))
        gaps = rng.random(len(values)) < rng.choice([0, 0.1], p=[0.95, 0.05])
        columns.append(Column("", "number", np.where(gaps, np.nan, values)))
    if rng.random() < 0.1:  # a category such as the shop, whose many levels each lean to a class
        shop = rng.integers(round(len(y) / log_uniform(rng, 3, 30)) + 1, size=len(y))
        leans = rng.random(len(y)) < rng.uniform(0, 1.2)
        shop = np.where(leans, shop - shop % (y.max() + 1) + y, shop)
        columns.append(Column("", "category", shop.astype(str).astype(object)))
    return Featurizer().fit_transform(columns), y


def _clusters(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    """Each class is a few skewed blobs."""
    y, width, blobs = _classes(rows, 30, rng), round(log_uniform(rng, 3, 30)), rng.integers(1, 5)
    blob = y * blobs + rng.integers(blobs, size=rows)
    centres = rng.normal(size=(blob.max() + 1, width)) * log_uniform(rng, 1.8, 8) / width**0.5
    shapes = (
        np.eye(width) + rng.uniform(0, 1) * rng.normal(size=(*centres.shape, width)) / width**0.5
    )
    scatter = rng.standard_t(rng.choice([4, 30]), (rows, width)) * 0.8
    points = centres[blob] + np.einsum("ri,rij->rj", scatter, shapes[blob])
    return _as_table(points, y, rng)


def _rules(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    """Classes follow thresholds and a linear trend, strictly or only on average."""
    n_classes, width = _classes(rows, 8, rng).max() + 1, rng.integers(4, 20)
    points = rng.normal(size=(rows, width))
    scores = points @ rng.normal(size=(width, n_classes)) * rng.choice([0, 0.5, 2]) / width**0.5
    for _ in range(rng.integers(3, 12)):
        tested = rng.integers(width, size=rng.integers(1, 4))
        fires = (points[:, tested] > rng.normal(-0.3, 0.6, len(tested))).all(axis=1)
        scores += np.outer(fires, rng.normal(size=n_classes))
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0).mean()
    if n_classes > 2 and rng.random() < 0.4:  # grades, each of which overlaps with the next
        scores[:, 0] += points @ rng.normal(size=width) * rng.choice([0, 3]) / width**0.5
        quality = scores[:, 0] / scores[:, 0].std() + rng.normal(0, log_uniform(rng, 0.1, 1), rows)
        cuts = np.linspace(-1, 1, n_classes - 1) * rng.uniform(0.5, 2.2)
        return _as_table(points, np.digitize(quality, cuts), rng)
    scores += rng.normal(0, 0.4, n_classes)
    return _as_table(points, draw(softmax(scores * log_uniform(rng, 1.2, 30)), rng), rng)


def _meanings(y: np.ndarray, strength: float, rng: Rng) -> np.ndarray:
    """What an encoder might make of the rows: related classes, sub-topics, and odd rows out."""
    rows, n_classes, width = len(y), y.max() + 1, 128
    spectrum = np.arange(1, width + 1) ** -rng.uniform(0.15, 0.5)

    def directions(count: int) -> np.ndarray:
        return unit_rows(rng.normal(size=(count, width)) * spectrum)

    families = directions(n_classes)[rng.integers(max(2, n_classes // 3), size=n_classes)]
    centres = unit_rows(directions(n_classes) + rng.uniform(0, 1.5) * families)
    # Some rows look partly or wholly like another class, although their label is right.
    lookalike = draw(softmax(4 * centres @ centres.T)[y], rng)
    blend = rng.beta(log_uniform(rng, 0.03, 0.5), 2, (rows, 1))
    signal = (1 - blend) * centres[y] + blend * centres[lookalike]
    topics = round(log_uniform(rng, 1, 40))
    topic = np.where(rng.random(rows) < blend[:, 0], lookalike, y) * topics
    topic += rng.integers(topics, size=rows)
    signal += rng.uniform(0, 1.5) * directions(n_classes * topics)[topic]
    clarity = rng.gamma(5, 0.2, (rows, 1)) * min(1, 0.4 + 0.1 * n_classes)
    themes = rng.uniform(0, 1) * directions(20)[rng.integers(20, size=rows)]
    return unit_rows(strength * clarity * signal + themes + directions(rows)).astype(np.float32)


def _embeddings(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    return _embeddings_of(_classes(rows, 100, rng), 1.3, rng)


def _embeddings_of(y: np.ndarray, strongest: float, rng: Rng) -> tuple[Views, np.ndarray]:
    vectors = _meanings(y, log_uniform(rng, 0.3, strongest), rng)
    return Featurizer().fit_transform([Column("", "vector", vectors)]), y


def _texts(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    return _texts_of(_classes(rows, 80, rng), rng)


def _texts_of(y: np.ndarray, rng: Rng) -> tuple[Views, np.ndarray]:
    """Bags of words, with an encoder that sees the words and, well or badly, their meaning."""
    from scipy import sparse

    rows, vocabulary = len(y), 4_000
    frequency = 1 / np.arange(8, vocabulary + 8)
    leanings = rng.normal(
        0, rng.uniform(0.8, 2) * min(1, 0.55 + y.max() / 10), (y.max() + 1, vocabulary)
    )
    leanings *= rng.random(vocabulary) < rng.uniform(0.2, 0.7)
    lengths = 3 + rng.poisson(log_uniform(rng, 4, 40) * rng.gamma(4, 0.25, rows))
    owner = np.repeat(np.arange(rows), lengths)
    stray = rng.random(len(owner)) < rng.beta(0.4, 2, rows)[owner]
    speaker = np.where(stray, rng.permutation(y)[owner], y[owner])
    words = np.empty(len(owner), np.intp)
    for c, chances in enumerate(softmax(np.log(frequency) + leanings.clip(-4, 4))):
        words[speaker == c] = rng.choice(vocabulary, np.sum(speaker == c), p=chances)
    counts = sparse.csr_matrix((np.ones(len(words), "f4"), (owner, words)), (rows, vocabulary))
    bags = ngrams.weigh(counts, *ngrams.fit_weights(counts))
    wording = unit_rows(bags @ rng.standard_normal((bags.shape[1], 128), np.float32))
    vectors = _meanings(y, log_uniform(rng, 0.1, 1), rng) + rng.uniform(0.3, 1.5) * wording
    return Views(dense=unit_rows(vectors - vectors.mean(axis=0)).astype("f4"), sparse=bags), y


def _texts_with_columns(rows: int, rng: Rng) -> tuple[Views, np.ndarray]:
    """Beside the texts stand a few columns, which tell little or nothing."""
    texts, y = _texts(rows, rng)
    width = rng.integers(1, 7)
    hints = rng.normal(size=(y.max() + 1, width))[y] * rng.choice([0, 0.3, 0.8])
    table = _as_table(hints + rng.normal(size=(rows, width)), y, rng)[0]
    assert table.dense is not None and table.origin is not None and texts.dense is not None
    origin = np.append(table.origin, np.full(texts.dense.shape[1], -1))
    dense = np.hstack([table.dense, texts.dense])
    return replace(table, dense=dense, origin=origin, sparse=texts.sparse), y

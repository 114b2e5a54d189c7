"""The toy experiments of NTS: the table, moons and circles, and the three regimes."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from labelsift.reproduce import outcome
from labelsift.reproduce.experiments import Entry
from labelsift.reproduce.lab import Lab
from labelsift.reproduce.outcome import Outcome

TRANSITION = np.array([[0.7, 0.3], [0.2, 0.8]])
POINTS = np.array([(x, y) for y in (2, 1, -1, -2) for x in (1, 2)])
TRUTH = (POINTS[:, 1] < 0).astype(int)
SHAPES = {
    "moons": lambda rows, seed: make_moons(rows, noise=0.1, random_state=seed),
    "circles": lambda rows, seed: make_circles(rows, noise=0.08, factor=0.5, random_state=seed),
}
STEPS = {8: 1_000, 30: 2_000, 100: 5_000, 300: 2_000, 1_000: 1_000, 5_000: 500}
"""Full-batch steps for each number of training rows. Memorising is what takes long."""
COLOURS = np.array(outcome.COLOURS[:2])


def table_sample(rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Which of the eight points are drawn, and their labels, of which one in four is flipped."""
    points, flipped = {
        4: (np.array([0, 1, 4, 7]), [1]),
        8: (np.arange(8), [1, 6]),
        32: (np.tile(np.arange(8), 4), list(range(8))),
    }[rows]
    labels = TRUTH[points]
    labels[flipped] ^= 1
    return points, labels


def table_accuracy(rows: int) -> tuple[float, float]:
    """Training and clean accuracy of a majority vote at each point. An unseen one is a toss-up."""
    points, labels = table_sample(rows)
    votes = np.bincount(points, 2.0 * labels - 1, minlength=len(POINTS))
    says_one = (np.sign(votes) + 1) / 2
    return 1 - np.abs(says_one[points] - labels).mean(), 1 - np.abs(says_one - TRUTH).mean()


def fit_shape(shape: str, rows: int, seed: int) -> tuple[MLPClassifier, np.ndarray, np.ndarray]:
    """A 2-32-32-2 network that maximises training accuracy, with its points and noisy labels."""
    points, truth = SHAPES[shape](rows, seed)
    labels = (np.random.default_rng(seed).random(rows) < TRANSITION[truth, 1]).astype(int)
    network = MLPClassifier(
        (32, 32),
        alpha=0,
        batch_size=rows,
        shuffle=False,
        learning_rate_init=0.01,
        max_iter=STEPS[rows],
        n_iter_no_change=STEPS[rows],
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return network.fit(points.astype(np.float32), labels), points, labels


def shape_accuracy(
    shape: str, network: MLPClassifier, points: np.ndarray, labels: np.ndarray
) -> tuple[float, float]:
    """Training accuracy, and accuracy on 10,000 clean points."""
    return network.score(points, labels), network.score(*SHAPES[shape](10_000, 1_000))


def draw_table(lines: list[list[str]]) -> Figure:
    """It adds its accuracies to `lines`."""
    figure = Figure((8, 2.8), layout="constrained")
    for axes, rows in zip(figure.subplots(1, 3, sharey=True), (4, 8, 32), strict=True):
        points, labels = table_sample(rows)
        shift = 0.1 * (np.arange(rows) // 8 - (rows > 8) * 1.5)
        axes.scatter(*POINTS.T, s=900, marker="_", color="0.85")
        axes.scatter(POINTS[points, 0] + shift, POINTS[points, 1], c=COLOURS[labels], zorder=2)
        axes.axhline(0, color="0.4", linestyle=":")
        train, test = table_accuracy(rows)
        lines.append(["table", f"{rows:,}", f"{train:.3f}", f"{test:.3f}"])
        axes.set(xlim=(0.5, 2.5), ylim=(-2.6, 2.6), xticks=[1, 2], yticks=[-2, -1, 1, 2])
        axes.set_title(f"{rows} rows: training {train:.2f}, clean {test:.2f}", size=9)
    return figure


def draw_shapes(repeats: int, lines: list[list[str]]) -> tuple[Figure, Figure]:
    """The boundaries learnt in each regime, and accuracy against the number of rows."""
    maps, curves = Figure((8, 4.8), layout="constrained"), Figure((8, 3), layout="constrained")
    panels = zip(SHAPES, maps.subplots(2, 3), curves.subplots(1, 2, sharey=True), strict=True)
    for shape, map_axes, axes in panels:
        mapped = dict(zip((8, 100, 5_000), map_axes, strict=True))
        scores = []
        for rows in STEPS:
            fits = [fit_shape(shape, rows, seed) for seed in range(repeats)]
            scores.append([shape_accuracy(shape, *fit) for fit in fits])
            train, test = np.mean(scores[-1], axis=0)
            lines.append([shape, f"{rows:,}", f"{train:.3f}", f"{test:.3f}"])
            if rows in mapped:
                _draw_boundary(mapped[rows], *fits[0])
                title = "{:,} rows: training {:.2f}, clean {:.2f}".format(rows, *scores[-1][0])
                mapped[rows].set_title(title, size=9)
        names = ("training, noisy labels", "test, clean labels")
        for runs, name, colour in zip(np.transpose(scores), names, COLOURS, strict=True):
            axes.plot(list(STEPS), runs.mean(axis=0), "o-", color=colour, label=name)
            axes.fill_between(list(STEPS), runs.min(0), runs.max(0), color=colour, alpha=0.15)
        axes.axhline(TRANSITION.trace() / 2, color="0.4", linestyle=":", label="1 - noise rate")
        axes.set(xscale="log", xlabel="training rows", title=shape)
    curves.axes[0].set_ylabel("accuracy")
    curves.axes[1].legend(loc="lower right", fontsize=8)
    return maps, curves


def _draw_boundary(
    axes: Any, network: MLPClassifier, points: np.ndarray, labels: np.ndarray
) -> None:
    x, y = np.meshgrid(*np.linspace(points.min(0) - 0.4, points.max(0) + 0.4, 200).T)
    says_one = network.predict_proba(np.c_[x.ravel(), y.ravel()])[:, 1].reshape(x.shape)
    axes.contourf(x, y, says_one, [-1, 0.5, 2], colors=COLOURS, alpha=0.2)
    axes.scatter(*points[:500].T, c=COLOURS[labels[:500]], s=8, linewidths=0)
    axes.set(xticks=[], yticks=[])


def toys(lab: Lab, entries: Sequence[Entry]) -> Outcome:
    lines = [["", "rows", "training", "clean"]]
    table, (maps, curves) = draw_table(lines), draw_shapes(5 if lab.scale.network else 10, lines)
    figures = {"toy-table": table, "toy-boundaries": maps, "toy-regimes": curves}
    note = "Accuracy on the noisy training labels, and on true ones. A quarter are wrong."
    return Outcome(lines, figures, [note])

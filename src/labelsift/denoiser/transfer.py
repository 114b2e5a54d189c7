"""How well trajectories tell wrong labels from right ones, and how far that carries to other data.

The MeDe paper gives no formula for its two measures, so the ones here are our reading of it.
"""

from __future__ import annotations  # or `inspect.signature` would look for Figure

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from labelsift.common.errors import InputError, missing_extra
from labelsift.denoiser.published import Feature, clean_mask, features
from labelsift.denoiser.trajectories import Trajectories

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Classifier = Literal["logistic", "neighbours"]
_NEIGHBOURS = 20
_LEAST_ROWS = 15
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


class Distinctiveness(NamedTuple):
    accuracy: float
    """The paper's measure. It flatters a low noise rate, so compare it with `majority`."""
    auroc: float
    majority: float
    """The accuracy of always giving the commoner answer."""


def distinctiveness(
    trajectories: Trajectories,
    clean: Any,
    *,
    feature: Feature = "mismatch",
    classifier: Classifier = "logistic",
    seed: int = 0,
) -> Distinctiveness:
    """How well a classifier tells a run's right labels from its wrong ones, on a fifth held out."""
    values = features(trajectories, feature)
    return _held_out(values, clean_mask(clean, values), classifier, seed, "right and wrong labels")


def divergence(
    source: Trajectories,
    target: Trajectories,
    *,
    feature: Feature = "mismatch",
    classifier: Classifier = "logistic",
    seed: int = 0,
) -> float:
    """The H-divergence from 0 to 2, as 2(1 − 2a), where a classifier that tells equally many rows
    of the two runs apart has the held-out error a. Different noise rates alone raise it."""
    runs, rng = _of_one_length([source, target], feature), np.random.default_rng(seed)
    count = min(map(len, runs))
    values = np.vstack([run[rng.permutation(len(run))[:count]] for run in runs])
    told = _held_out(values, np.arange(2 * count) < count, classifier, seed, "the two runs")
    return float(np.clip(2 * (2 * told.accuracy - 1), 0, 2))


def transferability(source: Trajectories, target: Trajectories, **options: Any) -> float:
    """About 1 where two runs' trajectories are alike, and 0 where they can be told apart.

    The options are those of `divergence`.
    """
    return 1 - divergence(source, target, **options) / 2


def excess_risk_bound(
    rows: int,
    divergence: float,
    rademacher: float,
    *,
    lipschitz: float = 1.0,
    largest_loss: float = 1.0,
    delta: float = 0.05,
    joint_risk: float = 0.0,
) -> float:
    """Theorem 1: how far the target risk of a denoiser fitted on `rows` source rows can exceed
    that of the best one, with probability 1 − `delta`.

    It is an illustration and no guarantee. The proof drops the risk of the best denoiser on both
    sets together; `joint_risk` puts it back.
    """
    if not 0 < delta < 1:
        raise InputError(f"delta must lie between 0 and 1, not {delta}.")
    terms = (rows - 1, divergence, rademacher, lipschitz, largest_loss, joint_risk)
    if not all(term >= 0 for term in terms):
        raise InputError("rows must be at least 1, and no other term of the bound may be negative.")
    chance = 2 * largest_loss * math.sqrt(math.log(1 / delta) / (2 * rows))
    return divergence + 4 * lipschitz * rademacher + chance + joint_risk


def tsne_figure(
    runs: Mapping[str, tuple[Trajectories, Any]],
    *,
    feature: Feature = "mismatch",
    epochs: int | None = None,
    rows: int = 500,
    seed: int = 0,
) -> Figure:
    """One map of up to `rows` trajectories from each named run, over their first `epochs`.

    Each run comes with its mask of right labels. Where the runs mingle while right and wrong
    labels keep apart, a denoiser will transfer.
    """
    try:
        from matplotlib.figure import Figure
    except ImportError as error:
        raise missing_extra("torch", "The t-SNE picture") from error
    from sklearn.manifold import TSNE

    rng = np.random.default_rng(seed)
    values = _of_one_length([run for run, _ in runs.values()], feature, epochs)
    masks = [
        clean_mask(clean, each) for (_, clean), each in zip(runs.values(), values, strict=True)
    ]
    chosen = [rng.permutation(len(each))[:rows] for each in values]
    points = np.vstack([each[kept] for each, kept in zip(values, chosen, strict=True)])
    if len(points) < _LEAST_ROWS:
        raise InputError(f"A map needs {_LEAST_ROWS} rows, and there are {len(points)}.")
    tsne = TSNE(perplexity=min(30, len(points) / 4), init="random", random_state=seed)
    places = np.split(tsne.fit_transform(points), np.cumsum([len(kept) for kept in chosen])[:-1])

    figure = Figure(figsize=(6, 5), layout="constrained")
    axes = figure.subplots()
    for index, name in enumerate(runs):
        clean, colour = masks[index][chosen[index]], _COLOURS[index % len(_COLOURS)]
        for part, word, marker in ((clean, "right", "."), (~clean, "wrong", "x")):
            (x, y), label = places[index][part].T, f"{name}, {word} labels"
            axes.scatter(x, y, 14, colour, marker=marker, linewidths=0.7, alpha=0.7, label=label)
    variant = "MeDe-C" if feature == "mismatch" else "MeDe-L"
    axes.set(xticks=[], yticks=[], title=f"{variant}, {points.shape[1]} epochs")
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure


def _of_one_length(
    runs: list[Trajectories], feature: Feature, epochs: int | None = None
) -> list[np.ndarray]:
    values = [features(run, feature)[:, :epochs] for run in runs]
    lengths = sorted({each.shape[1] for each in values})
    if len(lengths) != 1 or (epochs is not None and not 0 < epochs == lengths[0]):
        raise InputError(f"The runs have {lengths} epochs. Each must have {epochs or 'as many'}.")
    return values


def _held_out(
    values: np.ndarray, targets: np.ndarray, classifier: Classifier, seed: int, sides: str
) -> Distinctiveness:
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split
    from sklearn.neighbors import KNeighborsClassifier

    models = {
        "logistic": LogisticRegression(max_iter=1_000),
        "neighbours": KNeighborsClassifier(_NEIGHBOURS),
    }
    if classifier not in models:
        raise InputError(f"classifier must be logistic or neighbours, not {classifier!r}.")
    if (fewest := min(targets.sum(), (~targets).sum())) < _LEAST_ROWS:
        raise InputError(f"Telling {sides} apart needs {_LEAST_ROWS} of each, not {fewest}.")
    train, test, known, truth = train_test_split(
        values, targets, test_size=0.2, stratify=targets, random_state=seed
    )
    scores = models[classifier].fit(train, known).predict_proba(test)[:, 1]
    accuracy, share = float(np.mean((scores > 0.5) == truth)), float(truth.mean())
    return Distinctiveness(accuracy, float(roc_auc_score(truth, scores)), max(share, 1 - share))

"""Small boosted trees, out of fold. They carry tables of mixed types and idle columns."""

from typing import Any

import numpy as np

from labelsift.common.arrays import by_column, softmax
from labelsift.common.parallel import thread_map
from labelsift.signals.booster import Booster
from labelsift.signals.folds import make_folds

_ROUNDS_A_STAGE = 6
_MAX_TREES = 400
_MAX_TRAINING_ROWS = 40_000


def boosted_trees(
    table: np.ndarray,
    categorical: tuple[int, ...],
    labels: np.ndarray,
    n_classes: int,
    groups: np.ndarray | None = None,
    coarse: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Class probabilities for every row, and each column's share of the gain."""
    settings = _settings(len(labels), n_classes, table.shape[1])
    if categorical:
        settings["categorical_feature"] = ",".join(map(str, categorical))
    folds = make_folds(labels, len(table), 3 if coarse else 4, groups)
    training = [fold.train[:_MAX_TRAINING_ROWS] for fold in folds]
    boosters = list(thread_map(lambda rows: Booster(table[rows], labels[rows], settings), training))
    outputs = settings.get("num_class", 1)
    scores = by_column(np.zeros((len(table), n_classes), np.float32))

    def grow(k: int) -> None:
        scores[folds[k].test, -outputs:] += boosters[k].grow(_ROUNDS_A_STAGE, table[folds[k].test])

    best_loss, best = np.inf, scores
    for _ in range(int(np.clip(_MAX_TREES / outputs / _ROUNDS_A_STAGE, 2, 20))):
        list(thread_map(grow, range(len(folds))))
        probs = softmax(scores)
        loss = -np.log(probs[np.arange(len(labels)), labels] + 1e-3).mean()
        gained = best_loss - loss
        if gained > 0:
            best_loss, best = loss, probs
        if gained < 0.001 * loss + 1e-4:
            break
    gains = np.sum([booster.gains() for booster in boosters], axis=0) + 1e-9
    return best, gains / gains.sum()


def _settings(rows: int, n_classes: int, columns: int) -> dict[str, Any]:
    task = {"objective": "multiclass", "num_class": n_classes} if n_classes > 2 else {}
    return {
        "objective": "binary",
        "learning_rate": 0.15 if rows < 5_000 and n_classes < 10 else 0.25,
        "num_leaves": int(np.clip((rows / n_classes) ** 0.5 / 2, 6, 24)),
        "min_data_in_leaf": int(np.clip(rows / 100, 3, 15)),
        "lambda_l2": 3,
        "max_delta_step": 4,
        "feature_fraction_bynode": 0.5 if columns > 6 else 1,
        "feature_fraction": min(1, 60 / columns),
        "max_bin": 63,
        "bin_construct_sample_cnt": 10_000,
        "min_data_per_group": 10,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbosity": -1,
    } | task

"""Small boosted trees, out of fold. They carry tables of mixed types and idle columns."""

from functools import partial
from typing import Any

import numpy as np

from labelsift.common.arrays import by_column, one_hot, softmax
from labelsift.common.parallel import thread_map
from labelsift.signals.agreement import skill
from labelsift.signals.booster import Booster
from labelsift.signals.folds import Fold, make_folds

_ROUNDS_A_STAGE = 6
_MAX_TREES = 400
_TRAINING_ROWS, _TRAINING_CELLS = 40_000, 500_000  # whichever allows more
_COLUMNS_A_TREE, _STANDOUTS, _SCREENING_ROWS = 60, 12, 4_000
_BINS_A_TREE = 3_000
_PATIENT_CELLS = 60_000  # of rows, columns and trees a round; more would take seconds
_FEW_ROWS, _ENOUGH_SKILL, _CLEAR_GAIN = 3_000, 0.6, 0.02
_LARGER = {"num_leaves": 24, "min_data_in_leaf": 10, "feature_fraction_bynode": 1, "lambda_l2": 1}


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
    folds = make_folds(labels, len(table), 3 if coarse else 4, groups)
    cells = len(labels) * min(table.shape[1], _COLUMNS_A_TREE) * settings.get("num_class", 1)
    patient = not coarse and cells <= _PATIENT_CELLS
    fit = partial(_out_of_fold, table, categorical, labels, n_classes, folds, patient)
    grown = fit(settings)
    if not patient or len(labels) > _FEW_ROWS or (small := skill(grown[0], labels)) > _ENOUGH_SKILL:
        return grown
    # Few rows get few leaves, which miss columns that only tell together.
    larger = fit(settings | _LARGER)
    return larger if skill(larger[0], labels) > max(small, 0) + _CLEAR_GAIN else grown


def _out_of_fold(
    table: np.ndarray,
    categorical: tuple[int, ...],
    labels: np.ndarray,
    n_classes: int,
    folds: list[Fold],
    patient: bool,
    settings: dict[str, Any],
) -> tuple[np.ndarray, np.ndarray]:
    outputs = settings.get("num_class", 1)

    def plant(fold: Fold) -> tuple[Booster, np.ndarray]:
        rows = fold.train[: max(_TRAINING_ROWS, _TRAINING_CELLS // (outputs * table.shape[1]))]
        columns = _offered_columns(table, rows[:_SCREENING_ROWS], labels, n_classes)
        kinds = ",".join(map(str, np.flatnonzero(np.isin(columns, categorical))))
        own = settings | ({"categorical_feature": kinds} if kinds else {})
        return Booster(table[rows].take(columns, axis=1), labels[rows], own), columns

    boosters, offered = zip(*thread_map(plant, folds), strict=True)
    scores = by_column(np.zeros((len(table), n_classes), np.float32))

    def grow(k: int) -> None:
        unseen = table[folds[k].test].take(offered[k], axis=1)
        scores[folds[k].test, -outputs:] += boosters[k].grow(_ROUNDS_A_STAGE, unseen)

    best_loss, best = np.inf, scores
    blind_loss = -np.log(np.bincount(labels)[labels] / len(labels) + 1e-3).mean()
    for _ in range(int(np.clip(_MAX_TREES / outputs / _ROUNDS_A_STAGE, 2, 20))):
        list(thread_map(grow, range(len(folds))))
        probs = softmax(scores)
        loss = -np.log(probs[np.arange(len(labels)), labels] + 1e-3).mean()
        gained = best_loss - loss
        if gained > 0:
            best_loss, best = loss, probs
        # Where columns only tell together, trees gain nothing until they hit on them.
        searching = patient and best_loss > 0.98 * blind_loss
        if gained < 0.001 * loss + 1e-4 and not searching:
            break
    gains = np.bincount(np.hstack(offered), np.hstack([each.gains() for each in boosters])) + 1e-9
    return best, gains / gains.sum()


def _offered_columns(
    table: np.ndarray, rows: np.ndarray, labels: np.ndarray, n_classes: int
) -> np.ndarray:
    """All, and repeats of those that tell most alone: a tree draws few of a wide table's."""
    every, repeats = np.arange(table.shape[1]), table.shape[1] // _COLUMNS_A_TREE - 1
    if repeats < 1:
        return every
    cells, targets = np.nan_to_num(table[rows]), one_hot(labels[rows], n_classes)
    sizes, merits = targets.sum(axis=0)[:, None] + 1, []
    for cut in np.quantile(cells[:200], [0.15, 0.5, 0.85], axis=0):
        above = (cells > cut).astype(np.float32)
        above -= above.mean(axis=0)
        explained = (np.square(targets.T @ above) / sizes).sum(axis=0)
        merits.append(explained / (np.square(above).sum(axis=0) + 1))
    return np.append(every, np.argsort(-np.max(merits, axis=0))[:_STANDOUTS].repeat(repeats))


def _settings(rows: int, n_classes: int, columns: int) -> dict[str, Any]:
    task = {"objective": "multiclass", "num_class": n_classes} if n_classes > 2 else {}
    most_leaves = np.clip(rows / n_classes / 800, 24, 48)
    return {
        "objective": "binary",
        "learning_rate": 0.15 if rows < 5_000 and n_classes < 10 else 0.25,
        "num_leaves": int(np.clip((rows / n_classes) ** 0.5 / 2, 6, most_leaves)),
        "min_data_in_leaf": int(np.clip(rows / 100, 3, 15)),
        "lambda_l2": 3,
        "max_delta_step": 4,
        "feature_fraction_bynode": 0.5 if columns > 6 else 1,
        "feature_fraction": min(1, _COLUMNS_A_TREE / columns),
        "max_bin": int(np.clip(min(rows / 10, _BINS_A_TREE / columns), 63, 255)),
        "bin_construct_sample_cnt": 10_000,
        "min_data_per_group": 10,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbosity": -1,
    } | task

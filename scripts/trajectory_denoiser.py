"""Train the shipped trajectory denoiser: python -m scripts.trajectory_denoiser FOLDER

FOLDER holds the source tables, with the class in a column `gold`.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from labelsift.api.denoisers import read_source
from labelsift.common.arrays import sigmoid
from labelsift.common.parallel import own_threads
from labelsift.common.progress import silent
from labelsift.denoiser.lessons import Lesson, SourceSet
from labelsift.denoiser.training import Recipe, fit_network, fit_scaler, fit_spread
from labelsift.denoiser.trajectories import Trajectories
from labelsift.denoiser.trajectory_classes import CLASS_FEATURES
from labelsift.denoiser.trajectory_features import RunFeatures, describe_run
from labelsift.denoiser.trajectory_model import SHIPPED, TrajectoryDenoiser, starting_outputs
from scripts.trajectory_runs import Run, make_run

RUNS, MEMBERS, ROWS_KEPT = 1_900, 5, 200
RECIPE = Recipe(hidden=[64, 32], epochs=3, decay=0.4, blur=0.25)
STRONG_SKILL = 0.6
RANKING = 0.6
"""The share of the loss that forgives a lesson's overall level. Much of the level is chance, and
networks that chase it learn lessons by heart and rank worse."""


@dataclass(frozen=True)
class RunLesson(Lesson):
    blind: bool
    strong: bool


def runs(sources: Sequence[SourceSet]) -> Iterator[tuple[int, Run]]:
    """Two in five are on a table, and a large table counts three times."""
    tables = [source for source in sources for _ in range(3 if len(source.gold) >= 900 else 1)]
    for seed in range(RUNS):
        turn, place = divmod(seed, 5)
        if run := make_run(tables[(2 * turn + place) % len(tables)] if place < 2 else None, seed):
            yield seed, run


def lessons_of(seed: int, run: Run) -> Iterator[RunLesson]:
    """The whole run, its beginning, and every few epochs, as if the data set were larger."""
    rng, count = np.random.default_rng([seed, 2]), len(run.skill)
    cuts = [slice(None)]
    if count >= 6:
        cuts.append(slice(rng.integers(3, 6) if rng.random() < 0.5 else rng.integers(3, count)))
    if count >= 9:
        stride = rng.integers(2, min(count // 3, 6) + 1)
        cuts.append(slice(stride // 2, rng.integers(3 * stride, count + 1), stride))
    if rng.random() < 0.08:
        cuts.append(slice(rng.integers(1, 3)))
    for cut in cuts:
        part = Trajectories(*(values[:, cut] for values in run.trajectories))
        seen = (part.rival >= 0).any(axis=1)
        part = part.take(seen) if rng.random() < 0.97 else part.take(seen)._replace(rival=None)
        meta, _ = describe_run(part, run.labels[seen])
        rows = {name: values[:ROWS_KEPT].astype(np.float16) for name, values in meta.rows.items()}
        strong = np.quantile(run.skill[cut], 0.85) > STRONG_SKILL
        yield RunLesson(
            run.origin, RunFeatures(rows, meta.whole), run.wrong[seen], run.blind, strong
        )


def fit(lessons: Sequence[RunLesson], sources: list[str]) -> TrajectoryDenoiser:
    scalers = {
        "whole": fit_scaler([lesson.meta.whole for lesson in lessons]),
        "detailed": fit_scaler([lesson.meta.rows for lesson in lessons]),
    }
    denoiser = TrajectoryDenoiser(scalers, {}, sources)
    inputs = np.vstack([denoiser.inputs("detailed", lesson.meta) for lesson in lessons])
    start = np.vstack([starting_outputs(lesson.meta) for lesson in lessons])
    sizes = [lesson.meta.size for lesson in lessons]
    wrong = np.concatenate([lesson.wrong[: lesson.meta.size] for lesson in lessons])
    signals = np.repeat([(lesson.blind, lesson.strong) for lesson in lessons], sizes, axis=0)
    targets = np.column_stack([wrong, signals])
    shared = [name in CLASS_FEATURES for name in scalers["detailed"].names]
    shared = np.append(shared, np.ones(len(scalers["whole"].names)))
    owner, levels = np.repeat(np.arange(len(lessons)), sizes), np.zeros(len(lessons), np.float32)

    def errors(batch: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        odds = outputs + start[batch]
        plain = sigmoid(odds) - targets[batch]
        levelled = sigmoid(odds[:, 0] + levels[owner[batch]]) - wrong[batch]
        levels[owner[batch]] -= 0.25 * levelled
        plain[:, 0] += RANKING * (levelled - plain[:, 0])
        return plain * np.float32([1, 0.3, 0.05])

    # Each member never sees some origins, and its errors on them set the interval's width.
    folds = np.unique([lesson.origin for lesson in lessons], return_inverse=True)[1] % MEMBERS
    members = denoiser.networks["detailed"] = []
    for member in range(MEMBERS):
        levels[:] = 0
        rows, rng = np.flatnonzero(folds[owner] != member), np.random.default_rng(member)
        members.append(fit_network(RECIPE, inputs, rows, errors, 3, shared, rng))
    held_out = [
        replace(denoiser, networks={"detailed": [members[fold]]}).log_odds(lesson.meta)
        for lesson, fold in zip(lessons, folds, strict=True)
    ]
    denoiser.networks["spread"] = fit_spread(denoiser, lessons, held_out, seed=0)
    return denoiser


def main(folder: Path) -> None:
    with own_threads():
        paths = sorted(folder.glob("*.parquet"))
        sources = [read_source(path, "gold", (), (), silent) for path in paths]
        lessons = [lesson for seed, run in runs(sources) for lesson in lessons_of(seed, run)]
        fit(lessons, [*(source.name for source in sources), "generated sets"]).save(SHIPPED)
    print(f"Wrote {SHIPPED}, from {len(lessons):,} lessons.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

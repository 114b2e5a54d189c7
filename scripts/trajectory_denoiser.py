"""Train the shipped trajectory denoiser: python -m scripts.trajectory_denoiser FOLDER

FOLDER holds the source tables, with the class in a column `gold`.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from labelsift.api.denoisers import read_source
from labelsift.common.arrays import sigmoid
from labelsift.common.network import Network
from labelsift.common.parallel import own_threads
from labelsift.common.progress import silent
from labelsift.denoiser import stages
from labelsift.denoiser.lessons import Lesson, SourceSet
from labelsift.denoiser.stages import Recipe, fit_scaler
from labelsift.denoiser.trajectories import Trajectories
from labelsift.denoiser.trajectory_blend import SHARES, average_precision, blended
from labelsift.denoiser.trajectory_classes import CLASS_FEATURES
from labelsift.denoiser.trajectory_features import RunFeatures, describe_run
from labelsift.denoiser.trajectory_model import SHIPPED, TrajectoryDenoiser, starting_scores
from labelsift.denoiser.trajectory_tails import TAIL_FEATURES
from scripts.trajectory_runs import Run, make_run

RUNS, LONG_TAILED_RUNS, MEMBERS, ROWS_KEPT = 1_900, 1_300, 5, 600
RANKING = Recipe(hidden=[64, 32], epochs=1, decay=0.25, blur=0.15)
WHOLE_RUN = Recipe(hidden=[24], epochs=40, decay=0.3, blur=0.3)
STRONG_SKILL = 0.6
TRUST = 0.7
"""The share of the learnt correction that is applied to the margins' own ranking. The rest adds
next to nothing on average, and causes most of the losses against AUM."""
REGRET = 7
"""How many times as much a loss against AUM counts as a gain of the same size."""


@dataclass(frozen=True)
class RunLesson(Lesson):
    blind: bool
    strong: bool


def runs(sources: Sequence[SourceSet]) -> Iterator[tuple[int, Run]]:
    for seed in range(RUNS + LONG_TAILED_RUNS):
        if run := make_run(source_of(seed, sources), seed, long_tail=seed >= RUNS):
            yield seed, run


def source_of(seed: int, sources: Sequence[SourceSet]) -> SourceSet | None:
    """Two runs in five are on a table. Large tables count more, and only they get a long tail."""

    def weight(source: SourceSet) -> int:
        large = len(source.gold) >= 900
        return 1 + 2 * large if seed < RUNS else large * (3 if source.gold.max() > 1 else 1)

    tables = [source for source in sources for _ in range(weight(source))]
    turn, place = divmod(seed, 5)
    return tables[(2 * turn + place) % len(tables)] if place < 2 else None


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
    # Each member never sees some origins. The later stages learn from its errors on those.
    folds = np.unique([lesson.origin for lesson in lessons], return_inverse=True)[1] % MEMBERS
    denoiser.networks["detailed"] = fit_ranking(denoiser, lessons, folds)
    denoiser.networks["pooled"] = fit_blend(denoiser, lessons, folds)
    denoiser.networks["level"] = stages.fit_level(denoiser, lessons, folds, WHOLE_RUN, seed=0)
    denoiser.networks["spread"] = stages.fit_spread(denoiser, lessons, folds, seed=0)
    denoiser.networks["signal"] = fit_signal(denoiser, lessons, folds)
    return denoiser


def fit_ranking(
    denoiser: TrajectoryDenoiser, lessons: Sequence[RunLesson], folds: np.ndarray
) -> list[Network]:
    inputs = np.vstack([denoiser.inputs("detailed", each.meta).astype("f2") for each in lessons])
    start = np.concatenate([starting_scores(lesson.meta) for lesson in lessons])[:, None]
    sizes = [lesson.meta.size for lesson in lessons]
    wrong = np.concatenate([lesson.wrong[: lesson.meta.size] for lesson in lessons])[:, None]
    shared = [name in CLASS_FEATURES + TAIL_FEATURES for name in denoiser.scalers["detailed"].names]
    shared = np.append(shared, np.ones(len(denoiser.scalers["whole"].names)))

    def fit_member(member: int) -> Network:
        misses = stages.errors_within_lessons(lessons, start, wrong)
        rows, rng = np.flatnonzero(np.repeat(folds, sizes) != member), np.random.default_rng(member)
        network = stages.fit_network(RANKING, inputs, rows, misses, 1, shared, rng)
        for parameter in network.parameters[-2:]:
            parameter *= TRUST
        return network

    return [fit_member(member) for member in range(MEMBERS)]


def fit_blend(
    denoiser: TrajectoryDenoiser, lessons: Sequence[RunLesson], folds: np.ndarray
) -> list[Network]:
    """Networks that predict the merit of each share of the learnt ranking."""
    pairs = list(zip(lessons, stages.held_out_scores(denoiser, lessons, folds), strict=True))
    inputs = np.vstack([denoiser.blend_inputs(lesson.meta, scores) for lesson, scores in pairs])
    telling = np.array(
        [lesson.wrong[: len(own)].any() and not lesson.blind for lesson, own in pairs]
    )
    merits = np.zeros((len(lessons), len(SHARES)))
    merits[telling] = [blend_merits(*pair) for pair in compress(pairs, telling)]

    def errors(batch: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return (outputs - merits[batch]).clip(-3, 3)

    return fit_members(
        inputs, [telling & (folds != m) for m in range(MEMBERS)], errors, len(SHARES)
    )


def fit_signal(
    denoiser: TrajectoryDenoiser, lessons: Sequence[RunLesson], folds: np.ndarray
) -> list[Network]:
    inputs = np.vstack([denoiser.scalers["whole"](lesson.meta.whole, 1) for lesson in lessons])
    signals = np.array([(lesson.blind, lesson.strong) for lesson in lessons])
    masks = [folds != member for member in range(MEMBERS)]
    return fit_members(inputs, masks, lambda batch, odds: sigmoid(odds) - signals[batch], 2)


def fit_members(
    inputs: np.ndarray, masks: Sequence[np.ndarray], errors: Callable, outputs: int
) -> list[Network]:
    """A network of whole runs for each mask of lessons."""
    shared, members = np.ones(inputs.shape[1]), []
    for member, mask in enumerate(masks):
        rows, rng = np.flatnonzero(mask), np.random.default_rng(member)
        members.append(stages.fit_network(WHOLE_RUN, inputs, rows, errors, outputs, shared, rng))
    return members


def blend_merits(lesson: RunLesson, scores: np.ndarray) -> np.ndarray:
    """Each share's gain in average precision over AUM, as near standard scores."""
    blends = (blended(lesson.meta, scores, share) for share in SHARES)
    precisions = np.array([average_precision(lesson.wrong[: len(scores)], b) for b in blends])
    gains = precisions - precisions[0]
    merits = 20 * np.where(gains < 0, REGRET * gains, gains)
    return merits - merits.mean()


def main(folder: Path) -> None:
    with own_threads():
        paths = sorted(folder.glob("*.parquet"))
        sources = [read_source(path, "gold", (), (), silent) for path in paths]
        lessons = [lesson for seed, run in runs(sources) for lesson in lessons_of(seed, run)]
        fit(lessons, [*(source.name for source in sources), "generated sets"]).save(SHIPPED)
    print(f"Wrote {SHIPPED}, from {len(lessons):,} lessons.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

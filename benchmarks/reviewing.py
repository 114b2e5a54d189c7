"""A simulated reviewer, who answers from `gold`, on the sets with real noise.

python -m benchmarks.reviewing [--part development] [--cache FOLDER]
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks import peers
from benchmarks.publishing import RESULTS
from benchmarks.tasks import DATA, DataSet, Task, set_names
from labelsift.auditing import Assessment, assess, load_assessment, save_assessment
from labelsift.data import read_dataset
from labelsift.features import Featurizer
from labelsift.review.decisions import Decision, DecisionStore
from labelsift.review.learning import Estimate, Learner
from labelsift.review.queue import Queue
from labelsift.review.report import write_report
from labelsift.review.server import ReviewServer

DECISIONS, RECALL = 50, 0.8
WHOLE_REVIEWS = 3


def audited(task: Task, cache: Path) -> tuple[Assessment, np.ndarray]:
    """labelsift's audit and cleanlab's scores."""
    data = task.data
    folder = cache / f"{data.name}-{task.noise}-{len(task.labels)}"
    if not (folder / "cleanlab.npy").exists():
        dataset = read_dataset(data.inputs, data.classes[task.labels])
        save_assessment(assess(dataset, Featurizer()), folder)
        probs = peers.tutorial_probs(data.matrix, task.labels, data.kind == "table")
        np.save(folder / "cleanlab.npy", peers.cleanlab_filter(task.labels, probs).score)
    return load_assessment(folder), np.load(folder / "cleanlab.npy")


def review(learner: Learner, gold: np.ndarray, seed: int) -> Iterator[tuple[Estimate, list[int]]]:
    """Each estimate, and the rows decided so far. To save time, later rows come in batches."""
    labels, queue = learner.assessment.labels, Queue(learner.assessment, seed)
    decisions: dict[int, Decision] = {}
    while True:
        estimate = learner.estimate(decisions)
        yield estimate, list(decisions)
        batch = 1 if len(decisions) < DECISIONS else len(decisions) // 20
        for row in queue.next_rows(estimate, batch):
            # A true class that no row is labelled with cannot be chosen, so the row is dropped.
            known = gold[row] in labels.classes
            decisions[row] = Decision("relabel", gold[row]) if known else Decision("drop")


def rows_needed(wrong: np.ndarray, order: np.ndarray | list[int]) -> int:
    return int(np.searchsorted(wrong[order].cumsum(), RECALL * wrong.sum())) + 1


def measure(audit: Assessment, cleanlab: np.ndarray, gold: np.ndarray, seeds: int) -> dict:
    """The seeds vary the spot checks. The first few reviews go on to the end."""
    wrong = np.array(audit.labels.classes)[audit.labels.codes] != gold
    learner, rate, early, needed = Learner(audit), wrong.mean(), [], []
    for seed in range(seeds):
        steps = review(learner, gold, seed)
        early.append(next(estimate for estimate, rows in steps if len(rows) == DECISIONS))
        if seed < WHOLE_REVIEWS:
            order = next(rows for _, rows in steps if wrong[rows].sum() >= RECALL * wrong.sum())
            needed.append(rows_needed(wrong, order))
    upcoming = [list(Queue(audit, seed).next_rows(e, 50)) for seed, e in enumerate(early)]
    low, high = np.array([estimate.noise_rate_interval for estimate in early]).T
    return {
        "rows": len(gold),
        "true_rate": rate,
        "error_before": abs(audit.noise_rate - rate),
        "error_after": np.mean([abs(estimate.noise_rate - rate) for estimate in early]),
        "interval_holds": np.mean((low <= rate) & (rate <= high)),
        "next_50_forecast": np.mean(
            [e.p_wrong[r].sum() for e, r in zip(early, upcoming, strict=True)]
        ),
        "next_50_found": np.mean([wrong[rows].sum() for rows in upcoming]),
        "rows_cleanlab": rows_needed(wrong, np.argsort(-cleanlab, kind="stable")),
        "rows_without_learning": rows_needed(wrong, np.argsort(-audit.p_wrong, kind="stable")),
        "rows_labelsift": np.mean(needed),
        "rows_perfect": int(np.ceil(RECALL * wrong.sum())),
    }


def real_tasks(names: list[str], rows: int) -> Iterator[Task]:
    for name in names:
        if any(c.startswith("noisy_") for c in pq.read_schema(DATA / f"{name}.parquet").names):
            yield from DataSet.load(name, rows).tasks()


def headline(table: pd.DataFrame) -> dict:
    def ratio(column: str) -> float:
        return float(np.exp(np.log(table[column] / table["rows_cleanlab"]).mean()))

    logs = np.log(table["rows_labelsift"] / table["rows_cleanlab"])
    means = table[
        ["error_before", "error_after", "interval_holds", "next_50_forecast", "next_50_found"]
    ]
    return {
        **means.mean().to_dict(),
        "error_ratio": table["error_after"].mean() / table["error_before"].mean(),
        "rows_ratio": ratio("rows_labelsift"),
        "rows_ratio_by_set": float(np.exp(logs.groupby(table["set"]).mean().mean())),
        "rows_ratio_of_sums": table["rows_labelsift"].sum() / table["rows_cleanlab"].sum(),
        "rows_ratio_without_learning": ratio("rows_without_learning"),
        "rows_ratio_perfect": ratio("rows_perfect"),
    }


def speed(folder: Path, rows: int = 100_000) -> dict:
    """Milliseconds on a generated table: the report, and in Chromium from a key to the next row."""
    from playwright.sync_api import sync_playwright

    rng = np.random.default_rng(0)
    truth = rng.integers(20, size=rows)
    inputs = rng.normal(size=(20, 12))[truth] + rng.normal(size=(rows, 12))
    labels = np.where(rng.random(rows) < 0.15, rng.integers(20, size=rows), truth)
    dataset = read_dataset(pd.DataFrame(inputs).add_prefix("x"), labels)
    audit = assess(dataset, Featurizer())
    start = time.perf_counter()
    write_report(audit, dataset, folder / "report.html")
    figures = {"report_ms": 1000 * (time.perf_counter() - start)}
    earlier = np.argsort(-audit.p_wrong)[:1000]
    DecisionStore(folder, audit).record(
        {row: Decision("relabel", str(truth[row])) for row in earlier}
    )

    server = ReviewServer(audit, dataset, folder).start()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(server.url)
        page.wait_for_selector(".single")
        painted, settled = np.array([page.evaluate(_TIME_A_KEY) for _ in range(50)]).T
    server.stop()
    return figures | {
        "next_row_median_ms": np.median(painted),
        "next_row_worst_ms": painted.max(),
        "saved_and_relearnt_median_ms": np.median(settled),
    }


_TIME_A_KEY = """async () => {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  const row = () => document.querySelector(".single")?.dataset.row;
  const reviewed = () => document.getElementById("reviewed").textContent;
  const [oldRow, oldCount, start] = [row(), reviewed(), performance.now()];
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true}));
  do await frame(); while (!row() || row() === oldRow);
  const painted = performance.now() - start;
  while (reviewed() === oldCount) await frame();
  return [painted, performance.now() - start];
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["all", "development", "held-out"], default="all")
    parser.add_argument("--rows", type=int, default=5000, help="the most rows of a set")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--cache", type=Path, help="keep the audits here, and reuse them")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lines = []
        for task in real_tasks(set_names(options.part), options.rows):
            audit, cleanlab = audited(task, options.cache or Path(scratch))
            figures = measure(
                audit, cleanlab, task.data.frame["gold"].to_numpy(object), options.seeds
            )
            lines.append({"set": task.data.name, "labels": task.noise, **figures})
        table = pd.DataFrame(lines)
        summary = headline(table)
        if options.part == "all":
            summary |= speed(Path(scratch))
    text = json.dumps({name: round(float(value), 3) for name, value in summary.items()}, indent=2)
    print(table.round(3).to_string(index=False), text, sep="\n")
    if options.part == "all":
        table.round(4).to_csv(RESULTS / "reviewing.csv", index=False)
        (RESULTS / "reviewing.json").write_text(text + "\n")


if __name__ == "__main__":
    main()

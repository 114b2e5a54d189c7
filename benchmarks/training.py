"""RobustClassifier against cleanlab's CleanLearning, with the same estimator on the same matrix.

Run `python -m benchmarks.training`. It writes results/training.csv and results/training.md.
Gold labels only train the oracle and score the test rows.
"""

import argparse
import platform
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from benchmarks.publishing import RESULTS, markdown
from benchmarks.tasks import HELD_OUT, SIMULATED, DataSet, set_names
from labelsift import RobustClassifier
from labelsift.common.parallel import cores

TRAINING_ROWS = TEST_ROWS = 2_000
RARE = 0.5  # a class with less than this share of an even split's rows
# The small models keep the benchmark short. These tasks use scikit-learn's defaults.
FULL_SIZE = {"adult": 20_000, "segment": 2_310, "optdigits": 3_000}


@dataclass
class Trial:
    name: str
    noise: str
    model: str
    estimator: object
    X: np.ndarray
    labels: np.ndarray
    gold: np.ndarray
    cut: int
    """The rows before it train, and the rest test."""

    def fit(self, estimator, labels: np.ndarray) -> tuple[np.ndarray, float]:
        """The test predictions, and the processor seconds of the fit."""
        classes, codes = np.unique(labels[: self.cut], return_inverse=True)
        start = time.process_time()
        estimator.fit(self.X[: self.cut], codes)
        seconds = time.process_time() - start
        return classes[estimator.predict(self.X[self.cut :])], seconds

    def scores(self, method: str, predicted: np.ndarray, seconds: float) -> dict[str, float]:
        truth = self.gold[self.cut :]
        sizes = np.bincount(self.gold)
        rare = (sizes < RARE * sizes.mean())[truth]
        recall = np.mean((predicted == truth)[rare]) if rare.any() else np.nan
        return {
            method: 100 * np.mean(predicted == truth),
            f"{method} rare recall": 100 * recall,
            f"{method} seconds": seconds,
        }


def trials(name: str, full_size: bool = False, seed: int = 0) -> Iterator[Trial]:
    data = DataSet.load(name, FULL_SIZE[name] if full_size else TRAINING_ROWS + TEST_ROWS)
    if data.kind == "image":
        return
    if seed:  # other rows train, and other noise falls on them
        data = DataSet(name, data.frame.sample(frac=1, random_state=seed, ignore_index=True))
    gold, is_text = data.codes(), data.kind == "text"
    cut = 2 * len(gold) // 3 if full_size else min(TRAINING_ROWS, 2 * len(gold) // 3)
    if full_size:
        labels = data.simulate("symmetric", seed)
        for model, estimator, X in (
            ("full-size trees", HistGradientBoostingClassifier(random_state=0), data.matrix),
            ("full-size logistic", LogisticRegression(), data.dense),
        ):
            yield Trial(name, "symmetric", model, estimator, X, labels, gold, cut)
        return
    trees = LGBMClassifier(
        n_estimators=50, learning_rate=0.2, num_leaves=15, max_bin=63, reg_lambda=1, n_jobs=1
    ).set_params(verbosity=-1)
    narrow = PCA(24, random_state=0).fit_transform(data.matrix) if is_text else data.matrix
    logistic = LogisticRegression(alpha=0.1 if is_text else 1, max_iter=200)
    for task in data.tasks(seed):
        yield Trial(name, task.noise, "trees", trees, narrow, task.labels, gold, cut)
        yield Trial(name, task.noise, "logistic", logistic, data.dense, task.labels, gold, cut)


def clean_learning(estimator) -> CleanLearning:
    # One job, since processor time in child processes would go uncounted.
    return CleanLearning(clone(estimator), seed=0, find_label_issues_kwargs={"n_jobs": 1})


def measure(job: tuple[str, bool, int]) -> list[dict]:
    rows, oracles = [], {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for trial in trials(*job):
            if trial.model not in oracles:
                oracles[trial.model] = trial.fit(clone(trial.estimator), trial.gold)
            ours = RobustClassifier(trial.estimator)
            row = {"set": trial.name, "seed": job[2], "noise": trial.noise, "model": trial.model}
            row |= {"oracle": trial.scores("oracle", *oracles[trial.model])["oracle"]}
            methods = {"plain": clone(trial.estimator), "cleanlab": clean_learning(trial.estimator)}
            for method, estimator in (methods | {"labelsift": ours}).items():
                row |= trial.scores(method, *trial.fit(estimator, trial.labels))
            report = ours.report_
            row |= {"chosen": report.chosen, "outcome": report.outcome}
            row["warned"] = bool(report.warnings)
            if estimate := report.clean_accuracy:
                row |= {"estimate": 100 * estimate.value, "low": 100 * estimate.low}
                row["high"] = 100 * estimate.high
            rows.append(row)
    print(job[0], end=" ", flush=True)
    return rows


def summarise(results: pd.DataFrame) -> str:
    methods = ["plain", "cleanlab", "labelsift"]
    seconds = results.groupby("model")[[f"{method} seconds" for method in methods]].mean()
    seconds["ratio"] = seconds["labelsift seconds"] / seconds["cleanlab seconds"]

    full_size = results["model"].str.startswith("full-size")
    defaults = results[full_size].groupby(["model", "set"]).mean(numeric_only=True)
    results = results[~full_size]
    kind = results["noise"].where(results["noise"].isin(SIMULATED), "real")
    lost = results[methods].rsub(results["oracle"], axis=0).assign(tasks=1, model=results["model"])
    simulated, noisy = kind.isin(SIMULATED[1:]), kind != "clean"
    groups = {each: kind == each for each in (*SIMULATED, "real")}
    by_rules = results["noise"] == "noisy_rules"
    groups |= {"real, by people": (kind == "real") & ~by_rules, "real, by rules": by_rules}
    groups |= {"all simulated noise": simulated, "all noise": noisy}
    groups["all noise, held-out sets"] = noisy & results["set"].isin(HELD_OUT)
    rules = {"tasks": "sum"} | dict.fromkeys(methods, "mean")
    losses = pd.concat({g: lost[rows].groupby("model").agg(rules) for g, rows in groups.items()})
    losses["ratio"] = (losses["labelsift"] / losses["cleanlab"]).drop("clean")

    clean = results[~noisy]
    recalls = clean.groupby("model")[[f"{method} rare recall" for method in methods]].mean()
    said = results[results["outcome"] == "helped"]
    estimated = results.dropna(subset="estimate")
    covered = estimated["labelsift"].between(estimated["low"], estimated["high"])
    estimates = pd.DataFrame(
        {
            "mean error": (estimated["estimate"] - estimated["labelsift"]).abs(),
            "share inside the interval": covered,
            "share with a warning": estimated["warned"],
        }
    ).groupby(kind)
    return "\n\n".join(
        [
            "# Training on noisy labels",
            "Written by `python -m benchmarks.training`. The method is in "
            "[docs/training.md](../../docs/training.md#measurements). "
            f"Machine: {platform.machine()}, {cores()} cores, one thread a fit.",
            "## Points of test accuracy lost against training on the true labels",
            _markdown(losses, ["labels", "model"]),
            "With scikit-learn's default settings, under symmetric noise:",
            _markdown(defaults[methods].rsub(defaults["oracle"], axis=0), ["model", "set"]),
            "## Recall of rare classes on clean data, in percent",
            _markdown(recalls, ["model"]),
            f"The worst loss on one clean task was "
            f"{(clean['plain'] - clean['labelsift']).max():.2f} points.",
            "## Mean processor seconds of a fit",
            _markdown(seconds, ["model"]),
            "## The report",
            f"It said that cleaning helped {len(said)} times. Test accuracy was above that of "
            f"plain training in {(said['labelsift'] > said['plain']).sum()} of them.",
            "Its estimate of accuracy on true labels, in points:",
            _markdown(estimates.mean(), ["labels"]) + "\n",
        ]
    )


def _markdown(table: pd.DataFrame, index: list[str]) -> str:
    cells = table.rename_axis(index).reset_index()
    cells = cells.map(lambda c: f"{c:.2f}".replace("nan", "") if isinstance(c, float) else str(c))
    return markdown(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["all", "development", "held-out"], default="all")
    parser.add_argument("--seeds", type=int, default=3, help="draws of the rows and the noise")
    parser.add_argument("--workers", type=int, default=cores())
    parser.add_argument("--out", type=Path, default=RESULTS)
    options = parser.parse_args()
    names = set_names(options.part)
    sizes = [(name, False) for name in names] + [(n, True) for n in names if n in FULL_SIZE]
    jobs = [(*size, seed) for size in sizes for seed in range(options.seeds)]
    with ProcessPoolExecutor(options.workers) as pool:
        results = pd.DataFrame([row for rows in pool.map(measure, jobs) for row in rows])
    options.out.mkdir(parents=True, exist_ok=True)
    results.round(2).to_csv(options.out / "training.csv", index=False)
    (options.out / "training.md").write_text(summary := summarise(results))
    print(f"\n\n{summary}")


if __name__ == "__main__":
    main()

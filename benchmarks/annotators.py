"""Consensus labels against majority vote, Dawid-Skene and cleanlab's CROWDLAB.

python -m benchmarks.annotators
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.peers import tutorial_probs
from benchmarks.publishing import RESULTS, markdown, replace_section
from benchmarks.tasks import DATA, DataSet
from labelsift.api.crowd import consensus
from labelsift.common.arrays import softmax

DESIGN_ROWS = 10_000
"""The first rows of CIFAR-10N, the only real votes that the method was designed on."""


@dataclass
class Crowd:
    name: str
    votes: np.ndarray
    """(items, annotators) class codes, NaN where there is no vote."""
    gold: np.ndarray
    inputs: pd.DataFrame | np.ndarray
    matrix: np.ndarray
    is_table: bool = False

    @property
    def ballots(self) -> np.ndarray:
        """(items, annotators, classes)"""
        return (self.votes[:, :, None] == np.arange(self.gold.max() + 1)).astype(float)


def real_crowds() -> Iterator[Crowd]:
    news = DataSet("noisyag_3annot", pd.read_parquet(DATA / "noisyag_3annot.parquet"))
    votes = pd.read_parquet(DATA / "noisyag_3annot.votes.parquet")
    votes = votes.pivot(index="row", columns="annotator", values="label").to_numpy(str)
    votes = np.searchsorted(news.classes, votes).astype(float)
    yield Crowd("NoisyAG-News, 3 teams", votes, news.codes(), news.inputs, news.matrix)
    yield cifar("CIFAR-10N, 3 workers", slice(None))


def cifar(name: str, rows: slice) -> Crowd:
    data = DataSet.load("cifar10n", rows.stop)
    votes = np.column_stack([data.codes(f"noisy_random{n}") for n in (1, 2, 3)]).astype(float)
    return Crowd(name, votes[rows], data.codes()[rows], data.matrix[rows], data.matrix[rows])


def simulated(
    name: str, annotators: int, each: int, shared: float, visible: bool = False, seed: int = 0
) -> Crowd:
    """People of mixed skill, of whom `each` see an item. Some items mislead them all alike:
    at random or, if `visible`, by something in their inputs."""
    data, rng = DataSet.load(name, 2_000), np.random.default_rng(seed)
    gold, n_classes = data.codes(), len(data.classes)
    misleading = rng.normal(size=(len(gold), n_classes))
    if visible:
        looks = pd.DataFrame(data.dense @ rng.normal(size=(data.dense.shape[1], n_classes)))
        looks = (looks - looks.groupby(gold).transform("mean")).to_numpy()
        misleading = 0.4 * misleading + looks / looks.std()
    impression = 3 * np.eye(n_classes)[gold] + shared * misleading
    votes = np.full((len(gold), annotators), np.nan)
    seen = rng.random(votes.shape).argsort(axis=1) < each
    for person in range(annotators):
        habits = rng.normal(0, 0.6, (n_classes, n_classes))[gold]
        scores = rng.uniform(0.4, 1.8) * impression + habits + rng.gumbel(size=habits.shape)
        votes[seen[:, person], person] = scores.argmax(axis=1)[seen[:, person]]
    kind = "visible" if visible else "shared" if shared else "own"
    title = f"{name}, {each} of {annotators} simulated, {kind} mistakes"
    return Crowd(title, votes, gold, data.inputs, data.matrix, data.kind == "table")


def simulated_crowds() -> Iterator[Crowd]:
    yield simulated("segment", 3, 3, 1.2)
    yield simulated("vehicle", 40, 3, 0)
    yield simulated("credit_g", 10, 5, 1.2)
    yield simulated("trec6", 100, 2, 1.2)
    yield simulated("optdigits", 10, 5, 1.2, visible=True)


# Each method gives every item's class and how sure it is.


def majority_vote(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    counts = crowd.ballots.sum(axis=1)
    return _likeliest(counts + np.random.default_rng(0).random(counts.shape) / 100)


def dawid_skene(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    """Dawid and Skene (1979), from the vote shares, with counts kept off zero."""
    ballots = crowd.ballots
    truth = ballots.sum(axis=1) / ballots.sum(axis=(1, 2))[:, None]
    for _ in range(50):
        counts = np.tensordot(truth, ballots, (0, 0)) + 0.01
        log_confusions = np.log(counts / counts.sum(axis=2, keepdims=True))
        evidence = np.tensordot(ballots, log_confusions, ((1, 2), (1, 2)))
        truth = softmax(np.log(truth.mean(axis=0)) + evidence)
    return _likeliest(truth)


def crowdlab(crowd: Crowd) -> tuple[np.ndarray, np.ndarray]:
    """As in its tutorial: five-fold probabilities of a model that learns the majority vote."""
    from cleanlab import multiannotator

    votes = pd.DataFrame(crowd.votes)
    with warnings.catch_warnings(action="ignore"):
        majority = multiannotator.get_majority_vote_label(votes, verbose=False)
        probs = tutorial_probs(crowd.matrix, majority, crowd.is_table)
        found = multiannotator.get_label_quality_multiannotator(
            votes, probs, return_detailed_quality=False, return_annotator_stats=False, verbose=False
        )["label_quality"]
    return found["consensus_label"].to_numpy(), found["consensus_quality_score"].to_numpy()


def ours(crowd: Crowd, inputs: bool = True) -> tuple[np.ndarray, np.ndarray]:
    votes = pd.DataFrame(crowd.votes)
    found = consensus(votes, list(votes), inputs=crowd.inputs if inputs else None)
    return found.labels.astype(int), found.probability


def _likeliest(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return scores.argmax(axis=1), scores.max(axis=1) / scores.sum(axis=1)


METHODS = {
    "Majority": majority_vote,
    "Dawid-Skene": dawid_skene,
    "CROWDLAB": crowdlab,
    "Ours, votes alone": lambda crowd: ours(crowd, inputs=False),
    "Ours": ours,
}


def measure(crowd: Crowd) -> Iterator[dict]:
    parts = {crowd.name: slice(None)}
    if len(crowd.gold) > DESIGN_ROWS:
        parts[f"{crowd.name}, without the design rows"] = slice(DESIGN_ROWS, None)
    for method, run in METHODS.items():
        labels, sureness = run(crowd)
        for name, rows in parts.items():
            wrong = (labels != crowd.gold)[rows]
            least_sure = np.argsort(sureness[rows], kind="stable")[: len(wrong) // 10]
            yield {
                "crowd": name,
                "method": method,
                "items": len(wrong),
                "errors": wrong.sum(),
                "errors expected": round((1 - sureness[rows]).sum()),
                "Brier score": round(np.mean(np.square(sureness[rows] - ~wrong)), 4),
                "errors outside the least sure tenth": wrong.sum() - wrong[least_sure].sum(),
            }


def main() -> None:
    crowds = (crowd for source in (real_crowds, simulated_crowds) for crowd in source())
    results = pd.DataFrame(row for crowd in crowds for row in measure(crowd))
    results.to_csv(RESULTS / "annotators.csv", index=False)
    table = results.pivot_table("errors", ["crowd", "items"], "method", "sum", sort=False)
    expected = results.loc[results["method"] == "Ours", "errors expected"].to_numpy()
    table = table.assign(**{"Ours, as it expects": expected}).reset_index()
    table = table.rename(columns={"crowd": "Wrong consensus labels", "items": "Items"})
    text = markdown(table.map(lambda cell: cell if isinstance(cell, str) else f"{cell:,}"))
    replace_section("annotators.md", "annotators", text)


if __name__ == "__main__":
    main()

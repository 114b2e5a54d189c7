"""Whole-process times beside cleanlab, on the same files: python -m benchmarks.speed"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.metrics import average_precision_score

from benchmarks import peers
from benchmarks.publishing import RESULTS, markdown, replace_section
from benchmarks.tasks import DataSet

TABLES = ("credit_g", "segment", "spambase", "pendigits", "letter", "adult", "fars", "made-up")
CASES = [
    *(("table", name, None) for name in TABLES),
    ("text", "wrench_youtube", None),
    ("text", "sst2", None),  # near the most that the slower text encoder is given
    ("text", "noisyag_med", None),
    ("image", "cifar10n", 300),
    ("image", "cifar10n", 2_000),
    *(
        (kind, "cifar10n", rows)
        for kind in ("embeddings", "probabilities")
        for rows in (5_000, None)
    ),
]
WARM_UPS = [
    ("table", "credit_g", 200),
    ("text", "wrench_youtube", 100),
    ("image", "cifar10n", 100),
    ("embeddings", "cifar10n", 200),
]
"""Untimed, so that no contender pays for compiling its modules or downloading its model."""
REPEAT_UNDER = 4.0  # seconds


def write_input(kind: str, data: DataSet, labels: np.ndarray, folder: Path) -> Path:
    if kind in ("embeddings", "probabilities"):
        values = data.matrix
        if kind == "probabilities":
            values = peers.tutorial_probs(values, labels, is_table=False)
        np.savez(path := folder / "input.npz", values=values, labels=labels)
    elif kind == "image":
        data.inputs.assign(label=data.classes[labels]).to_parquet(path := folder / "input.parquet")
    else:
        table = data.inputs.assign(label=data.classes[labels])
        table.to_csv(path := folder / "input.csv", index=False)
    return path


def timed(words: list, cache: str | None = None) -> float:
    """Seconds for one process, with an empty embedding cache unless one is named."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {"LABELSIFT_CACHE": cache or empty}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", *words], env=environment, check=True, capture_output=True
        )
        return time.perf_counter() - start


def typical(words: list) -> float:
    first = timed(words)
    return float(np.median([first, timed(words), timed(words)])) if first < REPEAT_UNDER else first


def made_up() -> DataSet:
    """Many rows, few columns and two classes: the shape on which the peer is quickest."""
    cells, gold = make_classification(100_000, 20, n_informative=8, flip_y=0, random_state=0)
    return DataSet("made-up", pd.DataFrame(cells.round(4)).add_prefix("x").assign(gold=gold))


def noisy_labels(data: DataSet) -> np.ndarray:
    return data.codes(data.real_columns[0]) if data.real_columns else data.simulate("symmetric")


def warm_up(kind: str, name: str, rows: int, folder: Path) -> None:
    data = DataSet.load(name, rows)
    path = write_input(kind, data, noisy_labels(data), folder)
    for who in ("cleanlab", "python"):
        timed(["benchmarks.contender", who, kind, path, folder / "scores.npy"])
    if kind != "embeddings":
        timed(["labelsift", "audit", path, "--label", "label", "--out", folder / "out"])


def measure(kind: str, name: str, rows: int | None, folder: Path) -> dict:
    labels = noisy_labels(data := made_up() if name == "made-up" else DataSet.load(name, rows))
    path, scores = write_input(kind, data, labels, folder), folder / "scores.npy"
    record = {"work": kind, "set": name, "rows": len(labels)}
    for who in ("cleanlab", "python"):
        record[who] = typical(["benchmarks.contender", who, kind, path, scores])
        record[f"{who} ap"] = average_precision_score(labels != data.codes(), np.load(scores))
    command = ["labelsift", "audit", path, "--label", "label", "--out", folder / "out"]
    if kind == "table":
        record["command"] = typical(command)
    elif kind in ("text", "image"):
        record["command"] = timed(command, str(folder / "cache"))
        write_input(kind, data, data.simulate("symmetric"), folder)
        record["again"] = timed(command, str(folder / "cache"))
    print(record, flush=True)
    return record


def table(times: pd.DataFrame) -> str:
    def ours(column: str) -> list[str]:
        pairs = zip(times[column], times["cleanlab"], strict=True)
        return ["–" if np.isnan(own) else f"{own:.1f} s, {peer / own:.1f}×" for own, peer in pairs]

    times = times.reindex(columns=times.columns.union(["command", "again"]))
    shown = {
        "Work": times["work"] + ": " + times["set"],
        "Rows": times["rows"].map("{:,}".format),
        "Peer": times["cleanlab"].map("{:.1f} s".format),
        "Command": ours("command"),
        "Python": ours("python"),
        "Second audit": times["again"].map(lambda s: "–" if np.isnan(s) else f"{s:.1f} s"),
        "Peer's AP": times["cleanlab ap"].map("{:.3f}".format),
        "Our AP": times["python ap"].map("{:.3f}".format),
    }
    return markdown(pd.DataFrame(shown))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="kinds of work or sets; the docs then stay as is")
    only = set(parser.parse_args().only)
    for case in WARM_UPS:
        with tempfile.TemporaryDirectory() as folder:
            warm_up(*case, Path(folder))
    records = []
    for case in (case for case in CASES if not only or only & set(case)):
        with tempfile.TemporaryDirectory() as folder:
            records.append(measure(*case, Path(folder)))
    times = pd.DataFrame(records)
    if only:
        print(table(times))
    else:
        times.round(3).to_csv(RESULTS / "speed.csv", index=False)
        replace_section("benchmarks.md", "speed", table(times))


if __name__ == "__main__":
    main()

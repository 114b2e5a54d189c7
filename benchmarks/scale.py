"""Time, memory and quality on large generated sets: python -m benchmarks.scale [PART ...]"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.metrics import average_precision_score

from benchmarks.publishing import markdown, replace_section
from labelsift.common.arrays import unit_rows
from labelsift.common.parallel import blocks, cores

NOISE = 0.15
PRICE = 0.05  # dollars for a core and an hour
COMMON_WORDS = "the a of to and in is it for on was with as at by this that from we they had"
TOPICS = (
    "goal match league coach team player season score stadium cup",
    "oven flour recipe butter sauce onion kitchen salt bread cheese",
    "bank loan stock market price profit tax trade bond share",
    "doctor fever drug nurse cancer blood clinic virus pain heart",
)
Rows = Callable[[int, np.random.Generator], tuple[dict, np.ndarray, np.ndarray]]
"""Makes some rows: their columns, their true classes, and a wrong class for each."""


def table_rows(count: int, rng: np.random.Generator) -> tuple[dict, np.ndarray, np.ndarray]:
    """5 classes in 200 overlapping clusters. 30 columns mix 12 factors, and 20 are idle."""
    fixed = np.random.default_rng(0)
    centres, mixing = 1.4 * fixed.normal(size=(200, 12)), fixed.normal(size=(12, 30))
    cluster = rng.integers(200, size=count)
    values = rng.normal(size=(50, count))
    values[:30] += ((centres[cluster] + rng.normal(size=(count, 12))) @ mixing).T
    columns = {f"x{number}": column for number, column in enumerate(values.astype("f4"))}
    return columns, cluster % 5, (cluster + rng.integers(1, 5, count)) % 5


def embedding_rows(classes: int) -> Rows:
    """Classes in families of ten. Half the wrong labels stay in the family."""
    fixed = np.random.default_rng(0)
    scale = unit_rows(np.arange(1, 385, dtype="f4")[None] ** -0.4)
    families = fixed.standard_normal((classes // 10, 384), "f4").repeat(10, axis=0)
    centres = families + 0.6 * fixed.standard_normal((classes, 384), "f4")
    names = fixed.permutation(classes)

    def make(count: int, rng: np.random.Generator) -> tuple[dict, np.ndarray, np.ndarray]:
        true = rng.integers(classes, size=count)
        spread = 2 * np.exp(0.4 * rng.standard_normal((count, 1), "f4"))
        values = unit_rows(
            (centres[true] + spread * rng.standard_normal((count, 384), "f4")) * scale
        )
        sibling = true // 10 * 10 + (true + rng.integers(1, 10, count)) % 10
        stranger = (true + rng.integers(1, classes, count)) % classes
        other = np.where(rng.random(count) < 0.5, sibling, stranger)
        vectors = pa.FixedSizeListArray.from_arrays(values.ravel(), 384)
        return {"embedding": vectors}, names[true], names[other]

    return make


def text_rows(count: int, rng: np.random.Generator) -> tuple[dict, np.ndarray, np.ndarray]:
    """30 words of about one token each, a fifth of them on the topic."""
    common, topics = COMMON_WORDS.split(), [words.split() for words in TOPICS]
    true = rng.integers(4, size=count)
    texts = [
        " ".join(rng.permutation([*rng.choice(topics[c], 6), *rng.choice(common, 24)]))
        for c in true
    ]
    return {"text": texts}, true, (true + rng.integers(1, 4, count)) % 4


def write(path: Path, make: Rows, rows: int) -> np.ndarray:
    """Write a block at a time, as a child process's peak memory counts its parent's. Returns a
    mask of the wrong labels."""
    rng, wrong, writer = np.random.default_rng(1), np.empty(rows, bool), None
    for block in blocks(rows, min(25_000, rows // 4)):
        columns, true, other = make(block.stop - block.start, rng)
        wrong[block] = rng.random(len(true)) < NOISE
        table = pa.table(columns | {"label": np.where(wrong[block], other, true)})
        writer = writer or pq.ParquetWriter(path, table.schema, use_dictionary=False)
        writer.write_table(table)
    writer.close()
    return wrong


def measure(name: str, make: Rows, rows: int, *options: str) -> dict:
    """One whole `labelsift audit`, from the Parquet file to the report."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        wrong = write(folder / "data.parquet", make, rows)
        words = [sys.executable, "-m", "labelsift", "audit", "data.parquet", "--label", "label"]
        environment = os.environ | {"LABELSIFT_CACHE": str(folder / "cache")}
        start = time.perf_counter()
        process = subprocess.Popen(
            [*words, "--out", "out", *options],
            cwd=folder,
            env=environment,
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            raise SystemExit(f"The audit of {name} failed.")
        found = pd.read_csv(folder / "out" / "findings.csv", usecols=["p_wrong", "verdict"])
    flagged, proven = (
        (found["verdict"] != "ok").to_numpy(),
        (found["verdict"] == "wrong").to_numpy(),
    )
    record = {
        "name": name,
        "rows": rows,
        "seconds": seconds,
        "cpu": usage.ru_utime + usage.ru_stime,
        "peak": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
        "ap": average_precision_score(wrong, found["p_wrong"]),
        "f1": 2 * (flagged & wrong).sum() / (flagged.sum() + wrong.sum()),
        "precision": wrong[proven].mean() if proven.any() else np.nan,
        "rate": found["p_wrong"].mean(),
    }
    print(record, flush=True)
    return record


def audits_table(records: list[dict]) -> str:
    frame = pd.DataFrame(records)
    shown = {
        "Data": frame["name"],
        "Rows": frame["rows"].map("{:,}".format),
        "Time": frame["seconds"].map("{:.0f} s".format),
        "Peak memory": frame["peak"].map("{:.2f} GB".format),
        "AP": frame["ap"].map("{:.3f}".format),
        "F1": frame["f1"].map("{:.3f}".format),
        "Precision of `wrong`": frame["precision"].map("{:.3f}".format),
        "Noise rate": frame["rate"].map("{:.1%}".format),
    }
    return markdown(pd.DataFrame(shown))


def estimates_table(records: list[dict]) -> str:
    """Straight extrapolation of runs on a local Ray, with its start-up counted in."""
    frame = pd.DataFrame(records)
    rate = frame["rows"] / frame["seconds"] / cores()
    hours = 1e8 / rate / 3600
    shown = {
        "Data": frame["name"],
        "Measured": [f"{r['rows']:,} rows in {r['seconds']:.0f} s" for r in records],
        "Rows a second for each core": rate.map("{:,.0f}".format),
        "Core hours for 100 million": hours.map("{:,.0f}".format),
        "On 256 cores": (hours / 256 * 60).map("{:,.0f} min".format),
        f"At ${PRICE} a core hour": (hours * PRICE).map("${:,.2f}".format),
    }
    return markdown(pd.DataFrame(shown))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="rows, classes or ray; by default all")
    parser.add_argument("--shrink", type=int, default=1, help="divide the sizes; the docs stay")
    arguments = parser.parse_args()
    parts, shrink = arguments.parts or ["rows", "classes", "ray"], arguments.shrink
    table, classes = "50 numbers, 5 classes", 5_000 // shrink
    if unknown := set(parts) - {"rows", "classes", "ray"}:
        parser.error(f"no part is called {unknown.pop()}")

    def publish(section: str, text: str) -> None:
        replace_section("scale.md", section, text) if shrink == 1 else print(text)

    if "rows" in parts:
        sizes = (100_000 // shrink, 1_000_000 // shrink)
        publish("rows", audits_table([measure(table, table_rows, rows) for rows in sizes]))
    if "classes" in parts:
        name, make = f"384-wide embeddings, {classes:,} classes", embedding_rows(classes)
        publish("classes", audits_table([measure(name, make, 200_000 // shrink)]))
    if "ray" in parts:
        cases = [(table, table_rows, 360_000), ("Texts of 30 words, 4 classes", text_rows, 12_000)]
        records = [measure(name, make, rows // shrink, "--ray") for name, make, rows in cases]
        publish("ray", estimates_table(records))


if __name__ == "__main__":
    main()

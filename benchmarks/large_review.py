"""Time the report and the review of very large audits, which are made up, not computed.

python -m benchmarks.large_review
"""

import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.publishing import markdown, replace_section
from labelsift import Audit
from labelsift.auditing import Assessment, assign_verdicts, load_assessment
from labelsift.common.arrays import sigmoid
from labelsift.data import Column, Dataset, Labels
from labelsift.review.decisions import Decision, DecisionStore
from labelsift.review.folder import refresh
from labelsift.review.server import create_app

SIZES = ((1_000_000, 10), (200_000, 5_000))
DECISIONS, KEYS = 1_000, 5


def made_up(rows: int, n_classes: int) -> Audit:
    """A tenth of the labels are wrong. The inputs are 50 numbers."""
    rng = np.random.default_rng(0)
    truth, wrong = rng.integers(n_classes, size=rows), rng.random(rows) < 0.1
    other = (truth + rng.integers(1, n_classes, size=rows)) % n_classes
    codes, alternative = np.where(wrong, other, truth), np.where(wrong, truth, other)
    doubt = rng.normal(np.where(wrong, 4.0, -4.0), 8**0.5).astype(np.float32)
    p_wrong = sigmoid(doubt + np.log(1 / 9))
    verdict = assign_verdicts(p_wrong, doubt, "strong")
    classes = [f"class {code}" for code in range(n_classes)]
    reasons = np.array([f"The most similar rows are labelled '{c}'." for c in classes], object)
    audit = Assessment(
        labels=Labels(codes, classes, classes, np.array(classes, object)[codes]),
        p_wrong=p_wrong,
        suggested=np.where(verdict == "ok", codes, alternative),
        alternative=alternative,
        doubt=doubt,
        verdict=verdict,
        reason=reasons[truth],
        neighbours=rng.integers(rows, size=(rows, 5), dtype=np.int32),
        sketch=rng.standard_normal((rows, 12), np.float32).astype(np.float16),
        keys=rng.integers(2**64, size=rows, dtype=np.uint64),
        noise_rate=float(p_wrong.mean()),
        noise_rate_interval=(0.08, 0.13),
        signal="strong",
        splits=np.array(["train", "test"], object)[(rng.random(rows) < 0.2).astype(int)],
    )
    inputs = Column("input", "vector", rng.standard_normal((rows, 50), np.float32))
    return Audit(audit, Dataset([inputs], audit.labels))


def seconds(work: Callable[[], object], repeats: int = 1) -> str:
    start = time.process_time()
    for _ in range(repeats):
        work()
    return f"{(time.process_time() - start) / repeats:.2f} s"


def measure(rows: int, n_classes: int) -> dict[str, str]:
    result = made_up(rows, n_classes)
    with tempfile.TemporaryDirectory() as name:
        figures = {"Saving the folder, report included": seconds(lambda: result.save(name))}
        dataset, folder, clients = result.dataset, Path(name), []
        decided = result.next_rows(DECISIONS)
        DecisionStore(folder, result.audited).record(dict.fromkeys(decided, Decision("keep")))

        def post(address: str, body: object) -> dict:
            return clients[0].post(f"/api/{address}?token=t", json=body).json

        def open_page() -> None:
            clients.append(create_app(load_assessment(folder), dataset, folder, "t").test_client())
            clients[0].get("/api/about?token=t")
            post("rows", {})

        def decide() -> None:
            post("decisions", [{"row": int(next(fresh)), "action": "keep"}])

        fresh = iter(np.setdiff1d(np.arange(2 * DECISIONS), decided))
        figures["Opening the page"] = seconds(open_page)
        figures["Fetching the next rows"] = seconds(lambda: post("rows", {}), KEYS)
        figures["Saving a decision"] = seconds(decide, KEYS)
        figures["Saving one, relearning and fetching"] = seconds(
            lambda: (decide(), post("rows", {})), KEYS
        )
        figures["Updating the files after the review"] = seconds(
            lambda: refresh(folder, result.audited, dataset)
        )
        figures["Size of the report"] = f"{(folder / 'report.html').stat().st_size / 1e6:.2f} MB"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return figures | {"Peak memory, inputs included": f"{peak:.2f} GB"}


def main() -> None:
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # each with its own peak
        figures = pool.map(measure, *zip(*SIZES, strict=True))
        titles = [f"{rows:,} rows, {n_classes:,} classes" for rows, n_classes in SIZES]
        table = pd.DataFrame(dict(zip(titles, figures, strict=True)))
    replace_section("review.md", "large", markdown(table.reset_index(names="CPU time")))


if __name__ == "__main__":
    main()

"""The recorder beside AUM on the same runs, and its cost: python -m benchmarks.recorder"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits
from torch import nn

from benchmarks.publishing import RESULTS, markdown, replace_section
from benchmarks.scores import score_audit
from benchmarks.tasks import DATA, HELD_OUT, DataSet, set_names
from labelsift.api.recorder import Recorder
from labelsift.data.public import load_public
from labelsift.deep.augment import augment
from labelsift.deep.networks import build_network
from labelsift.denoiser.trajectory_model import shipped_trajectory_denoiser

ROWS, IMAGES, BATCH = 4_000, 10_000, 128
EPOCHS = {"short": 4, "long": 30}
IMAGE_EPOCHS = {"short": 4, "long": 16}
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
"""Where the cost is timed."""
CIFAR_LABELS = ("aggregate", "random1", "worst")


class Run(NamedTuple):
    about: dict
    record: Recorder
    wrong: np.ndarray


def mlp(width: int, n_classes: int) -> nn.Module:
    layers = nn.Linear(width, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU()
    return nn.Sequential(*layers, nn.Linear(128, n_classes))


def train(inputs: torch.Tensor, labels: np.ndarray, n_classes: int, epochs: int) -> Recorder:
    """An MLP by AdamW at a constant rate, or the small CNN by SGD in one cycle, with crops."""
    generator, images = torch.manual_seed(0), inputs.ndim == 4
    record, targets = Recorder(labels, classes=range(n_classes)), torch.tensor(labels)
    if images:
        model = build_network("small-cnn", inputs.shape[1:], n_classes)
        model.to(memory_format=torch.channels_last)
        optimiser = torch.optim.SGD(model.parameters(), momentum=0.9, weight_decay=5e-4)
    else:
        model = mlp(inputs.shape[1], n_classes)
        optimiser = torch.optim.AdamW(model.parameters(), 2e-3, fused=True)
    batch = min(BATCH, len(labels) // 16)
    for epoch in range(epochs):
        batches = torch.randperm(len(labels)).split(batch)
        for step, rows in enumerate(batches):
            part = inputs[rows]
            if images:
                done = (epoch + (step + 1) / len(batches)) / epochs
                optimiser.param_groups[0]["lr"] = np.interp(done, [0, 0.25, 1], [0, 0.1, 0])
                part = augment(part, "weak", generator) / 64 - 2
            logits = model(part)
            record.update(rows, logits)
            optimiser.zero_grad()
            nn.functional.cross_entropy(logits, targets[rows]).backward()
            optimiser.step()
        record.end_epoch()
    return record


def matrix_runs(name: str) -> Iterator[Run]:
    assert name not in shipped_trajectory_denoiser().sources, f"the denoiser was trained on {name}"
    data = DataSet.load(name, ROWS)
    dense = data.dense - data.dense.mean(axis=0)
    inputs = torch.tensor(dense / dense.std(), dtype=torch.float32)
    for task in data.tasks():
        for length, epochs in EPOCHS.items():
            about = {"set": name, "kind": data.kind, "noise": task.noise, "length": length}
            yield Run(about, train(inputs, task.labels, len(data.classes), epochs), task.wrong)


def image_runs() -> Iterator[Run]:
    cifar = load_public("cifar10", DATA, side=16, rows=(IMAGES, 0))
    inputs, gold = torch.tensor(cifar.train.images).permute(0, 3, 1, 2), cifar.train.labels
    for noise, labels in {
        "clean": gold,
        **{f"noisy_{key}": cifar.noisy[key] for key in CIFAR_LABELS},
    }.items():
        for length, epochs in IMAGE_EPOCHS.items():
            about = {"set": "cifar10n", "kind": "image", "noise": noise, "length": length}
            yield Run(about, train(inputs, labels, 10, epochs), labels != gold)


def runs(part: str) -> Iterator[Run]:
    for name in set_names(part):
        if name == "cifar10n":
            yield from image_runs()
        elif name != "cifar100n":
            yield from matrix_runs(name)


def score(run: Run) -> dict:
    audit, margin = run.record.audit(), run.record.trajectories().margin
    scores = run.about | {"held_out": run.about["set"] in HELD_OUT, "signal": audit.signal}
    if run.wrong.any():
        scores["aum_ap"] = average_precision_score(run.wrong, -margin[:, 1:].mean(axis=1))
    return scores | score_audit(audit.assessment, run.wrong)


def quality_tables(scores: pd.DataFrame) -> str:
    real = scores.noise.str.startswith("noisy")
    scores = scores.assign(
        runs=scores.kind + np.where(real, ", real noise", ", simulated"),
        ahead=scores.ap >= scores.aum_ap - 5e-5,  # the same order, but for rounding
        recall=scores.proven * scores.precision.fillna(0) / scores.truth,
        error=(scores.rate - scores.truth).abs(),
        covered=scores.truth.between(scores.low, scores.high),
    )
    noisy, clean = scores[scores.noise != "clean"], scores[scores.noise == "clean"]
    noisy = pd.concat([noisy, noisy[noisy.held_out].assign(runs="held-out sets alone")])
    figures = {"ap": "AP", "aum_ap": "AUM's AP", "f1": "F1", "precision": "Precision of `wrong`"}
    figures |= {"recall": "Its recall", "error": "Rate error", "covered": "Interval covers"}
    groups = noisy.groupby(["runs", "length"], sort=False)
    first = groups[list(figures)].mean().rename(columns=figures).map("{:.3f}".format)
    first = first.replace("nan", "–")
    first.insert(2, "At least AUM's", groups.ahead.agg(lambda won: f"{won.sum()} of {len(won)}"))
    flags = {"proven": "`wrong`", "flagged": "`wrong` or `check`", "rate": "Estimated rate"}
    second = clean.groupby(["kind", "length"], sort=False)[list(flags)].mean().rename(columns=flags)
    names = {"runs": "Runs", "kind": "Clean labels", "length": "Length"}
    tables = first, second.map("{:.2%}".format)
    return "\n\n".join(markdown(t.reset_index().rename(columns=names)) for t in tables)


def clock() -> float:
    """Processor time or, with a GPU, the time at which that has caught up."""
    if DEVICE == "cpu":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def seconds(work: Callable[[], object]) -> float:
    """The least of three tries."""
    times = []
    for _ in range(3):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def overhead(network: str, shape: tuple[int, ...], n_classes: int, batch: int, steps: int) -> dict:
    """The recorder's whole work, `end_epoch` too, over epochs of 400 steps."""
    model = build_network(network, shape, n_classes).to(DEVICE)
    inputs = torch.randn(batch, *shape, device=DEVICE)
    optimiser = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
    labels = torch.arange(400 * batch) % n_classes
    record, logits, targets = Recorder(labels), model(inputs), labels[:batch].to(DEVICE)
    batches = torch.randperm(len(labels)).split(batch)

    def training() -> None:
        for _ in range(steps):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(inputs), targets).backward()
            optimiser.step()

    def recording() -> None:
        for rows in batches:
            record.update(rows, logits)
        record.end_epoch()

    step, cost = seconds(training) / steps, seconds(recording) / len(batches)
    return {
        "Network": f"`{network}` on {'×'.join(map(str, shape))}",
        "Classes": n_classes,
        "Batch": batch,
        "Step": f"{step * 1e3:.1f} ms",
        "Recorder": f"{cost * 1e6:.0f} µs",
        "Added": f"{cost / step:.2%}",
    }


def overhead_table() -> str:
    steps = [
        ("linear", (50,), 10, 128, 200),
        ("mlp", (50,), 10, 128, 50),
        ("mlp", (384,), 100, 128, 50),
        ("mlp", (384,), 1_000, 128, 50),
        ("small-cnn", (3, 16, 16), 10, 128, 10),
        ("preact-resnet18", (3, 32, 32), 100, 16, 1),
    ]
    if DEVICE == "cuda":
        steps = [(*step[:3], BATCH, 100) for step in steps]
    return markdown(pd.DataFrame([overhead(*step) for step in steps]))


def publish(scores: pd.DataFrame) -> None:
    scores.round(4).to_csv(RESULTS / "recorder.csv", index=False)
    replace_section("own-loop.md", "quality", quality_tables(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=("all", "development", "overhead"), default="all")
    part = parser.parse_args().part
    torch.set_num_threads(1)
    with threadpool_limits(1):
        if part == "development":
            print(quality_tables(pd.DataFrame(map(score, runs(part)))))
            return
        replace_section("own-loop.md", f"overhead {DEVICE}", overhead_table())
        if part == "all":
            publish(pd.DataFrame(map(score, runs(part))))


if __name__ == "__main__":
    main()

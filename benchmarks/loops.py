"""Time the tuned loops beside reference-style ones: the same network, batch, steps and labels.

    python -m benchmarks.loops [CASE ...]

It uses a GPU if there is one, takes under ten minutes, and needs no network: without CIFAR-10 in
LABELSIFT_DATA it makes up images.
"""

import argparse
import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from benchmarks.publishing import RESULTS, markdown, replace_section
from benchmarks.reference import Reference
from benchmarks.tasks import DATA
from labelsift import InputError, noise
from labelsift.common.parallel import cores
from labelsift.data.public import load_public
from labelsift.deep import fit

GPU = torch.cuda.is_available()
RATE, STRENGTH = 0.05, 25


class Case(NamedTuple):
    method: str
    network: str
    rows: int
    side: int
    epochs: int
    seeds: int
    warm_up: int = 0


CASES = (
    {
        "plain": Case("ce", "preact-resnet18", 20_000, 32, 6, 3),
        "semi": Case("dividemix", "preact-resnet18", 10_000, 32, 6, 3, warm_up=3),
    }
    if GPU
    else {
        "plain": Case("ce", "small-cnn", 4_096, 32, 5, 3),
        "semi": Case("dividemix", "small-cnn", 4_096, 16, 7, 8, warm_up=4),
        "large": Case("ce", "preact-resnet18", 128, 32, 4, 1),
    }
)


def images(rows, side):
    """Training images with 40% wrong labels, and test images with true ones."""
    try:
        cifar = load_public("cifar10", DATA, side=side, rows=(rows, min(rows, 2_000)))
        parts = [(part.images, part.labels) for part in (cifar.train, cifar.test)]
    except InputError:
        rng = np.random.default_rng(0)
        classes = rng.integers(10, size=rows + 2_000)
        patterns = rng.normal(128, 8, (10, 4, 4, 3)).repeat(side // 4, 1).repeat(side // 4, 2)
        pixels = (patterns[classes] + rng.normal(0, 50, (len(classes), side, side, 3))).clip(0, 255)
        parts = [(pixels[p].astype(np.uint8), classes[p]) for p in (np.s_[:rows], np.s_[rows:])]
    return (parts[0][0], noise.corrupt(parts[0][1], noise.symmetric(10, 0.4)).labels), parts[1]


def tuned(case, train, test, seed, **changes):
    choices = {"network": case.network, "epochs": case.epochs, "rate": RATE, "compile": GPU}
    if case.method == "dividemix":
        choices |= {"warm_up": case.warm_up, "strength": STRENGTH, "balanced": True}
    fitted = fit(*train, case.method, validation=0, seed=seed, **choices | changes)
    return [epoch.seconds for epoch in fitted.log], np.mean(fitted.predict(test[0]) == test[1])


def reference(case, train, test, seed):
    loop = Reference(*train, case.network, "cuda" if GPU else "cpu", RATE, seed)
    if case.method == "ce":
        seconds = loop.cross_entropy(case.epochs)
    else:
        seconds = loop.dividemix(case.epochs, case.warm_up, STRENGTH, round(0.4 * case.epochs))
    return seconds, np.mean(loop.predict(test[0]) == test[1])


def measure(name, case):
    data = images(case.rows, case.side)
    loops = {"reference": lambda seed: reference(case, *data, seed)}
    loops["tuned"] = lambda seed: tuned(case, *data, seed)
    if name == "plain" and GPU:
        loops["batches of 512"] = lambda seed: tuned(case, *data, seed, batch_size=512, rate=0.1)
    elif name == "plain":
        smaller = images(case.rows, 16)
        loops["images of 16 pixels"] = lambda seed: tuned(case, *smaller, seed)
    for seed in range(case.seeds):
        for loop, run in loops.items():
            seconds, accuracy = run(seed)
            # The first epoch of each kind tunes and compiles.
            yield case._asdict() | {
                "case": name,
                "loop": loop,
                "seed": seed,
                "first": seconds[case.warm_up],
                "epoch": np.median(seconds[case.warm_up + 1 :]),
                "accuracy": 100 * accuracy,
            }


def summary(runs):
    lines = []
    for _, case in runs.groupby("case", sort=False):
        first, slowest = case.iloc[0], case[case.loop == "reference"].epoch.median()
        for loop, own in case.groupby("loop", sort=False):
            spread = f"{own.accuracy.mean():.1f} ± {own.accuracy.std():.1f}" * (len(own) > 1)
            title = f"{first.method}, {first.network}, {first.rows:,} × {first.side} px"
            lines.append(
                {
                    "Work": title * (loop == "reference"),
                    "Loop": loop if loop in ("reference", "tuned") else f"*recipe: {loop}*",
                    "First epoch, s": f"{own['first'].iloc[0]:.2f}",
                    "Later epochs, s": f"{own.epoch.median():.2f}",
                    "Speed-up": f"{slowest / own.epoch.median():.1f}×",
                    "Accuracy, %": spread,
                }
            )
    return pd.DataFrame(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    chosen = parser.parse_args().cases
    warnings.filterwarnings("ignore", "This DataLoader will create")
    runs = pd.DataFrame(row for name in chosen or CASES for row in measure(name, CASES[name]))
    kind = "gpu" if GPU else "cpu"
    half = "with" if torch.cpu._is_avx512_bf16_supported() else "without"
    machine = torch.cuda.get_device_name() if GPU else f"a processor {half} bfloat16"
    text = f"{markdown(summary(runs))}\n\nOn {machine}, {cores()} cores, torch {torch.__version__}."
    if chosen:
        print(text)
    else:
        runs.round(3).to_csv(RESULTS / f"loops_{kind}.csv", index=False)
        replace_section("networks.md", f"loops {kind}", text)


if __name__ == "__main__":
    main()

"""Meta features that tell a class which is mostly noise from one that is merely rare.

A model disputes both throughout. But scattered noise leaves no class smaller than its own share of
it, and the rows that it brings look like any others, where a rare class has haunts of its own.
"""

import numpy as np

from labelsift.common.arrays import logit
from labelsift.denoiser.trajectories import Trajectories
from labelsift.denoiser.trajectory_classes import group_means
from labelsift.denoiser.trajectory_pool import Pool
from labelsift.signals.meta import MetaFeatures

TAIL_FEATURES = (
    *("class over least", "class predicted", "class sureness", "class haunts", "class landings"),
    *("class loss spread", "class lift", "class explained", "class surest landings"),
)
"""Row features that are the same for all rows of a class."""


def describe_tails(run: Trajectories, labels: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    present, codes = np.unique(labels, return_inverse=True)
    _sizes(codes, meta)
    _losses(run, codes, pool, meta)
    if run.rival is not None:
        predicted = np.where(pool.margin < 0, pool.rival, labels)
        meta.rows["class predicted"] = np.log(
            (np.bincount(predicted, minlength=present[-1] + 1)[labels] + 1)
            / (np.bincount(labels)[labels] + 1)
        )
        meta.whole["never predicted"] = np.mean(meta.rows["class predicted"] < -2) ** 0.5
        _haunts(codes, predicted, pool.margin < 0, meta)
        _landings(codes, pool.margin < 0, meta)


def _sizes(codes: np.ndarray, meta: MetaFeatures) -> None:
    rows, whole = meta
    sizes = np.bincount(codes)
    # Misspelt labels make classes of a row or two, whatever the noise.
    ordered = np.sort(sizes[sizes >= min(4, int(sizes.max()))])
    rows["class over least"] = np.log1p(np.log(sizes / ordered[0]).clip(0))[codes]
    whole["least class"] = np.log(ordered[0] * len(ordered) / len(codes))
    whole["next least class"] = np.log1p(np.log(ordered[:2][-1] / ordered[0]))
    whole["spread of sizes"] = np.log(ordered).std()


def _losses(run: Trajectories, codes: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    rows, whole = meta
    sizes, loss = np.bincount(codes), run.loss @ pool.weights
    lift = np.log(len(codes) / sizes)[codes] - loss
    mean = group_means(codes, lift)[codes]
    spread = np.sqrt(group_means(codes, (lift - mean) ** 2))[codes]
    rows["lift"], rows["class lift"] = np.arcsinh(lift), np.arcsinh(mean)
    rows["class loss spread"] = np.log((spread + 0.02) / (spread.mean() + 0.02))
    rows["loss"] = np.log(loss + 0.1)
    rows["under worst loss"] = np.arcsinh(np.quantile(loss, 0.98) - loss)
    disputed = (pool.margin < 0) + 1e-9
    middle = np.average(loss, weights=disputed)
    whole["disputed loss"] = np.log(middle + 0.1)
    whole["disputed loss spread"] = np.log(
        np.average((loss - middle) ** 2, weights=disputed) ** 0.5 / (middle + 0.1) + 0.02
    )
    whole["lift"] = np.arcsinh(lift.mean())
    top = (np.exp(-run.loss) + run.mismatch) @ pool.weights
    rows["confidence"] = logit(top, 5e-3)
    whole["top confidence"] = float(logit(np.quantile(top, [0.9]), 5e-3)[0])


def _haunts(
    codes: np.ndarray, predicted: np.ndarray, disputed: np.ndarray, meta: MetaFeatures
) -> None:
    """How far the predictions for a class's disputed rows differ from those for all others."""
    rows, whole = meta
    width, totals = predicted.max() + 1, np.bincount(predicted)
    _, pair, flows = np.unique(codes * width + predicted, return_inverse=True, return_counts=True)
    count = np.bincount(codes, disputed)
    own = np.zeros(len(count))
    own[codes[~disputed]] = totals[predicted[~disputed]]
    expected = count[codes] * totals[predicted] / np.maximum(len(codes) - own, 1)[codes]
    # About 1 where the rows are scattered. The halves temper the pairs that have few.
    ratio = (flows[pair] - 0.5) / (expected + 0.5)
    haunts = np.log(group_means(codes, ratio, disputed) + 0.1)
    rows["class haunts"], rows["haunt"] = haunts[codes], np.log(ratio) * disputed
    whole["haunts"] = np.average(haunts, weights=count + 1e-9)
    whole["haunts of any class"] = np.median(haunts)
    sureness = group_means(codes, rows["confidence rank"], disputed)
    rows["class sureness"] = sureness[codes]
    whole["least sureness"], whole["most sureness"] = np.quantile(sureness, [0.15, 0.85])


def _landings(codes: np.ndarray, disputed: np.ndarray, meta: MetaFeatures) -> None:
    """The share of a class that is noise, if it lands everywhere as it does on the surest rows."""
    rows, whole = meta
    sizes = np.bincount(codes)
    for name, cut in (("landings", 0.5), ("surest landings", 0.8)):
        sure = rows["confidence rank"] > cut
        others = sure.sum() + 1 - np.bincount(codes, sure & ~disputed)
        rates = (np.bincount(codes, sure & disputed) + 0.3) / others
        outside = len(codes) + 1 - np.bincount(codes, ~disputed)
        rows[f"class {name}"] = np.log(rates * outside / sizes)[codes]
        low, middle = np.log(np.quantile(rates, [0.15, 0.5]) * max(len(sizes) - 1, 1))
        whole[f"least {name}"], whole[f"usual {name}"] = low, middle
        if cut == 0.5:
            explained = np.median(rates) * outside / (np.bincount(codes, disputed) + 1)
            rows["class explained"] = np.log(explained)[codes]

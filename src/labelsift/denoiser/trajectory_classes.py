"""Meta features that set a row of a recorded run beside its class and its rival class."""

import numpy as np

from labelsift.common.arrays import logit, ranks, sigmoid
from labelsift.denoiser.trajectory_pool import Pool
from labelsift.signals.meta import MetaFeatures

CLASS_FEATURES = (
    *("class disputed", "class margin", "class share", "class rarity", "class sure disputed"),
    *("rival disputed", "rival margin", "rival share", "rival sure disputed", "rival sure channel"),
    *("channel", "reverse channel", "class inflow"),
)
"""Row features that are about the same for all rows of a class, or of a pair of classes."""


def describe_classes(labels: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    rows, whole = meta
    sizes, disputed = np.bincount(labels), pool.margin < 0
    shares = sizes[sizes > 0] / len(labels)
    sure = rows["confidence rank"] > 0.5
    rows["class disputed"] = group_means(labels, disputed)[labels]
    rows["class sure disputed"] = group_means(labels, disputed, sure)[labels] ** 0.5
    rows["class margin"] = np.arcsinh(group_means(labels, pool.margin, ~disputed)[labels])
    rows["class rarity"] = sizes[labels] ** -0.5
    rows["class share"] = np.log(sizes[labels] * len(shares) / len(labels))
    rows["rank in class"] = logit(ranks_within(labels, pool.margin), 2e-3)
    for name in ("pooled", "area", "first", "window 0", "window 2"):
        offset = rows[name] - group_means(labels, rows[name])[labels]
        rows[f"{name} in class"] = offset / (np.sqrt(group_means(labels, offset**2))[labels] + 1e-3)
    whole["rows"], whole["classes"] = np.log(len(labels)), np.log(len(shares))
    whole["two classes"] = float(len(shares) == 2)
    whole["largest class"] = shares.max()
    whole["balance"] = -(shares * np.log(shares)).sum() / np.log(max(len(shares), 2))
    whole["uneven disputes"] = rows["class disputed"].std()


def describe_rivals(labels: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    """A wrong label's row looks like any other of its true class, and often has company."""
    rows, whole = meta
    rival, disputed = pool.rival.astype(np.int64), pool.margin < 0
    width = int(max(labels.max(), rival.max())) + 1
    predicted, sure = np.where(disputed, rival, labels), rows["confidence rank"] > 0.5
    sizes = np.bincount(labels, minlength=width)
    rows["loyalty"] = pool.loyalty
    rows["rival share"] = np.log((sizes[rival] + 1) / len(labels)) + whole["classes"]
    rows["rival disputed"] = group_means(predicted, disputed, width=width)[rival]
    rows["rival sure disputed"] = group_means(predicted, disputed, sure, width)[rival] ** 0.5
    rows["rival margin"] = np.arcsinh(group_means(labels, pool.margin, ~disputed, width)[rival])
    rows["confidence in class"] = ranks_within(predicted, rows["confidence rank"])
    rows["firmness in class"] = ranks_within(predicted, np.abs(pool.margin))

    both = np.concatenate([rival * width + labels, labels * width + rival])
    forth, back = np.split(np.unique(both, return_inverse=True)[1], 2)

    def channel(mask: np.ndarray, pair: np.ndarray, source: np.ndarray) -> np.ndarray:
        """Log-odds that another row which looks like `source` has the pair's other label."""
        flows = np.bincount(forth, mask & disputed, 2 * len(labels))
        others = flows[pair] - (mask & disputed & (pair == forth))
        agreeing = np.bincount(labels, mask & ~disputed, width)
        return np.log((others + 0.3) / (agreeing[source] + 3))

    everyone, sure = np.ones(len(labels), bool), rows["confidence in class"] > 0.5
    rows["channel"] = channel(everyone, forth, rival)
    rows["rival sure channel"] = channel(sure, forth, rival)
    rows["reverse channel"] = channel(everyone, back, labels)
    rows["rank in pair"] = ranks_within(forth, pool.margin)
    flows = np.bincount(forth, disputed, 2 * len(labels))
    counted = disputed + 1e-9
    whole["one-way"] = np.average(flows[back] / (flows[forth] + flows[back] + 1), weights=counted)
    whole["channel"] = np.average(rows["channel"], weights=counted)
    whole["sure channel"] = np.average(rows["rival sure channel"], weights=counted)
    whole["loyalty"] = np.average(pool.loyalty, weights=counted)
    whole["loyalty of the rest"] = np.average(pool.loyalty, weights=~disputed + 1e-9)
    whole["rivals known"] = 1.0


def describe_floor(labels: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    """A label is wrong where its odds are no better than noise alone would give it."""
    rows, whole = meta
    firmness, disputed, slope = np.abs(pool.margin), pool.margin < 0, 0.0
    for _ in range(8):  # Newton's method for the slope that turns margins into log-odds
        p = sigmoid(slope * firmness)
        curvature = np.mean(p * (1 - p) * firmness**2) + 1e-3
        slope += (np.mean((~disputed - p) * firmness) - 1e-3 * slope) / curvature
    odds, sure = max(slope, 0.1) * pool.margin, rows["confidence rank"] > 0.4
    sizes = np.bincount(labels)
    others = max(int(np.count_nonzero(sizes)) - 1, 1)
    floor = np.log((np.sum(sure & disputed) + 1) / (np.sum(sure & ~disputed) + 1) / others)
    rows["odds"], whole["slope"] = np.arcsinh(odds), np.log(max(slope, 0.1))
    rows["over floor"] = np.arcsinh(odds - floor)
    rows["over channel"] = np.arcsinh(odds - rows["rival sure channel"])
    rows["class inflow"] = floor + np.log((len(labels) + 1 - sizes[labels]) / sizes[labels])
    landings = np.bincount(labels, sure & disputed)[sizes > 0] + 0.5
    expected = np.sum(sure) + 1 - np.bincount(labels, sure & ~disputed)[sizes > 0]
    uneven = np.log(landings / landings.sum() * expected.sum() / expected)
    whole["uneven landings"] = np.average(uneven, weights=landings).clip(0) ** 0.5


def group_means(
    groups: np.ndarray, values: np.ndarray, mask: np.ndarray | None = None, width: int = 0
) -> np.ndarray:
    """Each group's mean over the masked rows, drawn a little towards that of all groups."""
    groups, values = (groups, values) if mask is None else (groups, values * mask)
    totals, counts = np.bincount(groups, values, width), np.bincount(groups, mask, width)
    return (totals + 2 * totals.sum() / max(counts.sum(), 1)) / (counts + 2)


def ranks_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    sizes = np.bincount(groups)
    below = ranks(groups + ranks(values)) * len(groups) - (sizes.cumsum() - sizes)[groups]
    return below / sizes[groups]

"""Meta features of a recorded run, which mean the same whatever its length, model and classes.

Margins are divided by their epoch's typical size, so the scale of the logits drops out, and epochs
are pooled in windows that stretch with the run. The stored denoiser names the features that it
reads, so an existing name must keep its meaning.
"""

from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import logit, ranks
from labelsift.denoiser.trajectories import Trajectories
from labelsift.signals.meta import MetaFeatures

CLASS_FEATURES = (
    *("class disputed", "class margin", "class share", "class rarity", "class sure disputed"),
    *("rival disputed", "rival margin", "rival share", "rival sure disputed", "rival sure channel"),
    *("channel", "reverse channel"),
)
"""Row features that are about the same for all rows of a class, or of a pair of classes."""
_WINDOWS = 4
_CANDIDATES = 8


class RunFeatures(MetaFeatures):
    @property
    def size(self) -> int:
        return len(self.rows["pooled"])


class Pool(NamedTuple):
    """The run's opinion of each row, mostly from before it learnt the labels by heart."""

    weights: np.ndarray
    """For each epoch; they sum to 1."""
    margin: np.ndarray
    """In units of the typical margin."""
    rival: np.ndarray
    loyalty: np.ndarray
    """The share of the weight that had this rival."""


def describe_run(run: Trajectories, labels: np.ndarray) -> tuple[RunFeatures, Pool]:
    """Every row has a label, and was seen at least once."""
    scales = np.abs(run.margin).mean(axis=0, dtype=float) + 1e-12
    margins = run.margin / scales.astype(np.float32)
    pool, meta = _pool(run, margins, labels), RunFeatures({}, {})
    _time(margins, scales, pool, meta)
    _confidence(run, pool, meta)
    _classes(labels, pool, meta)
    if run.rival is not None:
        _rivals(labels, pool, meta)
    return meta, pool


def likeliest_rival(rival: np.ndarray, votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The class with the most of each row's (rows, epochs) `votes`, and its share of them."""
    votes = (votes + np.float32(1e-9)) * (rival >= 0)
    spent = votes.mean(axis=0, dtype=float).cumsum()
    epochs = np.searchsorted(spent, (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES * spent[-1])
    strongest = rival[np.arange(len(rival)), votes.argmax(axis=1)]
    candidates = np.stack([strongest, *rival[:, np.unique(epochs)].T])
    totals = np.stack([np.einsum("ij,ij->i", votes, rival == c[:, None]) for c in candidates])
    best = totals.argmax(axis=0), np.arange(len(rival))
    return candidates[best], totals[best] / (votes.sum(axis=1) + 1e-30)


def _pool(run: Trajectories, margins: np.ndarray, labels: np.ndarray) -> Pool:
    """An epoch counts as far as it has learnt the task, and yet disputes some labels."""
    chance = np.square(np.bincount(labels) / len(labels)).sum()
    learnt = np.maximum((margins > 0).mean(axis=0) - chance, 0.01)
    weights = (np.maximum(-margins, 0).mean(axis=0) + 1e-4) * learnt**2
    weights[0] *= 0.3
    weights = (weights / weights.sum()).astype(np.float32)
    if run.rival is None:
        return Pool(weights, margins @ weights, labels, np.ones(len(labels)))
    votes = weights * (1 + np.maximum(-margins, 0))
    return Pool(weights, margins @ weights, *likeliest_rival(run.rival, votes))


def _windows(epochs: int) -> dict[str, np.ndarray]:
    """Weights over the epochs. The windows widen, as a run changes less and less."""
    edges = np.geomspace(1, max(epochs, 1.01), _WINDOWS + 1) - (epochs == 1)
    spans = {f"window {index}": edges[index : index + 2] for index in range(_WINDOWS)}
    spans |= {"first": np.array([0, 1]), "last": np.array([0.9, 1]) * epochs}
    overlaps = {name: np.diff(np.arange(epochs + 1.0).clip(*span)) for name, span in spans.items()}
    return {name: (each / each.sum()).astype(np.float32) for name, each in overlaps.items()}


def _time(margins: np.ndarray, scales: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    rows, whole = meta
    epochs, against = margins.shape[1], (margins < 0).astype(np.float32)
    area = scales * (np.arange(epochs) >= min(1, epochs - 1))
    spans = _windows(epochs) | {"pooled": pool.weights, "area": np.float32(area / area.sum())}
    for name, weights in spans.items():
        margin = margins @ weights
        rows[name], rows[f"{name} against"] = np.arcsinh(margin), against @ weights
        rows[f"{name} rank"] = logit(ranks(margin), 2e-3)
        whole[f"{name} errors"] = np.mean(rows[f"{name} against"]) ** 0.5
        whole[f"{name} dissent"] = np.mean(np.minimum(margin, 0) ** 2) ** 0.25
        whole[f"{name} scale"] = np.log((scales @ weights) / (scales @ pool.weights))
        whole[f"{name} agreement"] = _correlation(margin, pool.margin)
    wobble = np.sqrt(np.square(margins - pool.margin[:, None]) @ pool.weights)
    rows["wobble"], whole["wobble"] = np.log(wobble + 0.05), np.log(wobble.mean() + 0.05)
    whole["epochs"] = np.log(epochs)
    whole["pooled epochs"] = -np.log(np.square(pool.weights).sum())


def _confidence(run: Trajectories, pool: Pool, meta: MetaFeatures) -> None:
    """Noise is disputed however sure the model is, and overlap only where it is unsure."""
    rows, whole = meta
    own = np.exp(-run.loss)
    disputed, confidence = pool.margin < 0, ranks((own + run.mismatch) @ pool.weights)
    rows["confidence rank"], rows["firmness rank"] = confidence, ranks(np.abs(pool.margin))
    rows["belief rank"] = logit(ranks(own @ pool.weights), 2e-3)
    rows["mismatch rank"] = logit(ranks(run.mismatch @ pool.weights), 2e-3)
    rows["loss rank"] = logit(ranks(run.loss @ pool.weights), 2e-3)
    for name in ("confidence", "firmness"):
        for share in (0, 0.3, 0.6, 0.85)[name == "firmness" :]:
            sure = rows[f"{name} rank"] >= min(share, rows[f"{name} rank"].max())
            whole[f"disputed above {name} {share}"] = np.mean(disputed[sure]) ** 0.5
    shares = (0.002, 0.01, 0.04, 0.12, 0.3, 0.5, 0.9)
    for share, value in zip(shares, np.quantile(pool.margin, shares), strict=True):
        whole[f"margin at {share}"] = np.arcsinh(value)
    # How crowded it is around a row's margin, against the same margin with the other sign.
    places = np.round(np.arcsinh(pool.margin).clip(-2, 2) * 20).astype(np.intp) + 40
    bell = np.exp(-0.5 * np.linspace(-3, 3, 19) ** 2)
    density = np.log(np.convolve(np.bincount(places, minlength=81), bell, "same") + 1)
    rows["mirror"] = (density - density[::-1])[places]
    rows["slope"] = np.gradient(density)[places]
    whole["valley"] = density[40] - density.max()
    whole["other hill"] = density[:40].max() - density[40]


def _classes(labels: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    rows, whole = meta
    sizes, disputed = np.bincount(labels), pool.margin < 0
    shares = sizes[sizes > 0] / len(labels)
    sure = rows["confidence rank"] > 0.5
    rows["class disputed"] = _means(labels, disputed)[labels]
    rows["class sure disputed"] = _means(labels, disputed, sure)[labels] ** 0.5
    rows["class margin"] = np.arcsinh(_means(labels, pool.margin, ~disputed)[labels])
    rows["class rarity"] = sizes[labels] ** -0.5
    rows["class share"] = np.log(sizes[labels] * len(shares) / len(labels))
    rows["rank in class"] = logit(_ranks_within(labels, pool.margin), 2e-3)
    for name in ("pooled", "area", "first", "window 0", "window 2"):
        offset = rows[name] - _means(labels, rows[name])[labels]
        rows[f"{name} in class"] = offset / (np.sqrt(_means(labels, offset**2))[labels] + 1e-3)
    whole["rows"], whole["classes"] = np.log(len(labels)), np.log(len(shares))
    whole["two classes"] = float(len(shares) == 2)
    whole["largest class"] = shares.max()
    whole["balance"] = -(shares * np.log(shares)).sum() / np.log(max(len(shares), 2))
    whole["uneven disputes"] = rows["class disputed"].std()


def _rivals(labels: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    """A wrong label's row looks like any other of its true class, and often has company."""
    rows, whole = meta
    rival, disputed = pool.rival.astype(np.int64), pool.margin < 0
    width = max(labels.max(), rival.max()) + 1
    predicted, sure = np.where(disputed, rival, labels), rows["confidence rank"] > 0.5
    sizes = np.bincount(labels, minlength=width)
    rows["loyalty"] = pool.loyalty
    rows["rival share"] = np.log((sizes[rival] + 1) / len(labels)) + whole["classes"]
    rows["rival disputed"] = _means(predicted, disputed, width=width)[rival]
    rows["rival sure disputed"] = _means(predicted, disputed, sure, width)[rival] ** 0.5
    rows["rival margin"] = np.arcsinh(_means(labels, pool.margin, ~disputed, width)[rival])
    rows["confidence in class"] = _ranks_within(predicted, rows["confidence rank"])
    rows["firmness in class"] = _ranks_within(predicted, np.abs(pool.margin))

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
    rows["rank in pair"] = _ranks_within(forth, pool.margin)
    flows = np.bincount(forth, disputed, 2 * len(labels))
    counted = disputed + 1e-9
    whole["one-way"] = np.average(flows[back] / (flows[forth] + flows[back] + 1), weights=counted)
    whole["channel"] = np.average(rows["channel"], weights=counted)
    whole["sure channel"] = np.average(rows["rival sure channel"], weights=counted)
    whole["loyalty"] = np.average(pool.loyalty, weights=counted)
    whole["loyalty of the rest"] = np.average(pool.loyalty, weights=~disputed + 1e-9)
    whole["rivals known"] = 1.0


def _means(
    groups: np.ndarray, values: np.ndarray, mask: np.ndarray | None = None, width: int = 0
) -> np.ndarray:
    """Each group's mean over the masked rows, drawn a little towards that of all groups."""
    groups, values = (groups, values) if mask is None else (groups, values * mask)
    totals, counts = np.bincount(groups, values, width), np.bincount(groups, mask, width)
    return (totals + 2 * totals.sum() / max(counts.sum(), 1)) / (counts + 2)


def _ranks_within(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    sizes = np.bincount(groups)
    below = ranks(groups + ranks(values)) * len(groups) - (sizes.cumsum() - sizes)[groups]
    return below / sizes[groups]


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / (a.std() * b.std() + 1e-9))

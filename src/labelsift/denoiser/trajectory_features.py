"""Meta features of a recorded run, which mean the same whatever its length, model and classes.

Margins are divided by their epoch's typical size and probabilities count mostly by rank, so the
scale of the logits matters little. Epochs are pooled in windows that stretch with the run. The
stored denoiser names the features that it reads, so an existing name must keep its meaning.
"""

import numpy as np

from labelsift.common.arrays import logit, ranks
from labelsift.denoiser.trajectories import Trajectories
from labelsift.denoiser.trajectory_classes import describe_classes, describe_floor, describe_rivals
from labelsift.denoiser.trajectory_pool import Pool, pool_epochs
from labelsift.denoiser.trajectory_tails import describe_tails
from labelsift.signals.meta import MetaFeatures

_WINDOWS = 4


class RunFeatures(MetaFeatures):
    @property
    def size(self) -> int:
        return len(self.rows["pooled"])


def describe_run(run: Trajectories, labels: np.ndarray) -> tuple[RunFeatures, Pool]:
    """Every row has a label, and was seen at least once."""
    scales = np.abs(run.margin).mean(axis=0, dtype=float) + 1e-12
    margins = run.margin / scales.astype(np.float32)
    pool, meta = pool_epochs(run, margins, labels), RunFeatures({}, {})
    _time(margins, scales, pool, meta)
    _confidence(run, pool, meta)
    describe_classes(labels, pool, meta)
    if run.rival is not None:
        describe_rivals(labels, pool, meta)
        describe_floor(labels, pool, meta)
        _skill(run.rival, margins, labels, meta)
    describe_tails(run, labels, pool, meta)
    return meta, pool


def _windows(epochs: int) -> dict[str, np.ndarray]:
    """Weights over the epochs. The windows widen, as a run changes less and less."""
    edges = np.geomspace(1, max(epochs, 1.01), _WINDOWS + 1) - (epochs == 1)
    spans = {f"window {index}": edges[index : index + 2] for index in range(_WINDOWS)}
    spans |= {"first": np.array([0.0, 1]), "last": np.array([0.9, 1]) * epochs}
    overlaps = {name: np.diff(np.arange(epochs + 1.0).clip(*span)) for name, span in spans.items()}
    return {name: (each / each.sum()).astype(np.float32) for name, each in overlaps.items()}


def _time(margins: np.ndarray, scales: np.ndarray, pool: Pool, meta: MetaFeatures) -> None:
    rows, whole = meta
    epochs, against = margins.shape[1], (margins < 0).astype(np.float32)
    area = (scales * (np.arange(epochs) >= min(1, epochs - 1))).astype(np.float32)
    spans = _windows(epochs) | {"pooled": pool.weights, "area": area / area.sum()}
    for name, weights in spans.items():
        margin = margins @ weights
        rows[name], rows[f"{name} against"] = np.arcsinh(margin), against @ weights
        rows[f"{name} rank"] = logit(ranks(margin), 2e-3)
        whole[f"{name} errors"] = np.mean(rows[f"{name} against"]) ** 0.5
        whole[f"{name} dissent"] = np.mean(np.minimum(margin, 0) ** 2) ** 0.25
        whole[f"{name} scale"] = np.log((scales @ weights) / (scales @ pool.weights))
        whole[f"{name} agreement"] = correlation(margin, pool.margin)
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


def _skill(rival: np.ndarray, margins: np.ndarray, labels: np.ndarray, meta: MetaFeatures) -> None:
    """Cohen's kappa. In the first epoch no label has been met before, so none is known by heart."""
    last = margins.shape[1] - 1
    for name, epoch in (
        ("first", 0),
        ("second", min(1, last)),
        ("middle", last // 2),
        ("last", last),
    ):
        seen = (rival[:, epoch] >= 0) | (rival[:, epoch] < 0).all()
        given, agrees = labels[seen], margins[seen, epoch] > 0
        predicted = np.where(agrees, given, rival[seen, epoch].clip(0))
        chance = agreement_by_chance(predicted, given)
        lift, room = agrees.mean() - chance, 1 - chance + 1e-3
        meta.whole[f"{name} kappa"] = lift / room
        meta.whole[f"{name} z"] = np.arcsinh(
            lift * (len(given) / (chance * room + 1e-3)) ** 0.5 / 3
        )


def agreement_by_chance(predicted: np.ndarray, labels: np.ndarray) -> float:
    return np.bincount(predicted, minlength=labels.max() + 1)[labels].mean() / len(labels)


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.mean((a - a.mean()) * (b - b.mean())) / (a.std() * b.std() + 1e-9))

"""Selectors: which labels to trust, from a network's logits. They work alone, in any loop.

Each returns a `Split`. None but `gmm` and `meta` reads from the device.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from labelsift.denoiser.trajectories import Trajectories


class Split(NamedTuple):
    mask: Tensor
    """True for the rows whose labels are trusted."""
    weight: Tensor
    """How far each label is trusted, from 0 to 1."""

    @classmethod
    def of(cls, mask: Tensor) -> Self:
        return cls(mask, mask.float())


def lowest(scores: Tensor, count: int) -> Tensor:
    """A mask of the `count` lowest scores. Ties go to the earlier row."""
    return scores.argsort(stable=True).argsort() < count


def lowest_per_class(scores: Tensor, labels: Tensor, quotas: Tensor) -> Tensor:
    """A mask of the `quotas[c]` lowest scores among the rows labelled c."""
    order = scores.argsort(stable=True)
    order = order[labels[order].argsort(stable=True)]
    sorted_labels = labels[order]
    places = torch.arange(len(order), device=order.device)
    places -= torch.searchsorted(sorted_labels, sorted_labels)
    return places[order.argsort()] < quotas[labels]


def small_loss(logits: Tensor, labels: Tensor, share: float, prior: Tensor | None = None) -> Split:
    """Keep that share with the lowest loss, and at least one row.

    With a `prior` over the classes, each class gets its part of the share.
    """
    losses = _losses(logits, labels)
    if prior is None:
        return Split.of(lowest(losses, max(int(share * len(labels) + 1e-9), 1)))
    return Split.of(lowest_per_class(losses, labels, (share * len(labels) * prior - 1e-4).ceil()))


def agreement(logits: Tensor, labels: Tensor) -> Split:
    """Keep the labels that are predicted."""
    return Split.of(logits.argmax(dim=1) == labels)


def confidence(logits: Tensor, labels: Tensor, threshold: float | Tensor) -> Split:
    """Keep the labels whose probability exceeds `threshold`."""
    return Split.of((-_losses(logits, labels)).exp() > threshold)


def relative_confidence(logits: Tensor, labels: Tensor, threshold: float = 0.5) -> Split:
    """`confidence`, with the threshold as a share of the mean probability of the predictions."""
    return confidence(logits, labels, threshold * logits.float().softmax(dim=1).amax(dim=1).mean())


def below_mean_loss(logits: Tensor, labels: Tensor) -> Split:
    """Keep a label that costs no more than the average label would for its row (CORES)."""
    losses = -(logits.detach().float().softmax(dim=1) + 1e-8).log()
    return Split.of(losses.gather(1, labels[:, None])[:, 0] <= losses.mean(dim=1))


def gmm(logits: Tensor, labels: Tensor, threshold: float = 0.5) -> Split:
    """Fit two Gaussians to the losses, and keep the rows of the lower one (DivideMix)."""
    losses = _losses(logits, labels).cpu().numpy()
    weight = torch.from_numpy(_lower_component(losses)).to(logits.device, torch.float32)
    return Split(weight > threshold, weight)


def jsd(logits: Tensor, labels: Tensor, prior: Tensor, base: float = np.e) -> Split:
    """Keep, class by class, the rows of least Jensen-Shannon divergence from the label (UniCon).

    The paper lowers a cut above 0.7, which takes a `base` of 2. Its code uses e, as is the default.
    """
    distance = divergence(logits, labels) / np.log(base)
    cut = distance.mean()
    cut = torch.where(cut > 0.7, cut - (cut - distance.min()) / 5, cut)
    quotas = ((distance < cut).sum() * prior + 1e-4).floor()
    weight = torch.where(distance < 0.5, 1, 1 - distance)
    return Split(lowest_per_class(distance, labels, quotas), weight)


def divergence(logits: Tensor, labels: Tensor) -> Tensor:
    """The Jensen-Shannon divergence between each prediction and its one-hot label."""
    own = (-_losses(logits, labels)).exp()
    return (torch.xlogy(own, own) - torch.xlogy(1 + own, 1 + own)) / 2 + np.log(2)


def neighbour_vote(embeddings: Tensor, labels: Tensor, prior: Tensor, count: int) -> Split:
    """Keep, class by class, the labels that most of `count` cleaned neighbours share (MOIT)."""
    points, count = F.normalize(embeddings.detach().float()), min(count, len(labels) - 1)
    blocks = []
    for rows in torch.arange(len(points), device=points.device).split((1 << 24) // len(points) + 1):
        similarity = (points[rows] @ points.T).scatter_(1, rows[:, None], -torch.inf)
        blocks.append(similarity.topk(count, sorted=False).indices)
    nearest = torch.cat(blocks)

    def votes(voters: Tensor) -> Tensor:
        return points.new_zeros(len(labels), len(prior)).scatter_(
            1, voters[nearest], 1, reduce="add"
        )

    recount = votes(votes(labels).argmax(dim=1))
    agreeing = torch.zeros_like(prior).index_add(
        0, labels, (recount.argmax(dim=1) == labels).float()
    )
    quotas = ((agreeing / prior.clamp(min=1e-9)).quantile(0.5) * prior).round()
    return Split.of(lowest_per_class(-recount.gather(1, labels[:, None])[:, 0], labels, quotas))


def meta(trajectories: Trajectories, labels: Tensor, share: float | None = None) -> Split:
    """Keep the best labels by the shipped denoiser (MeDe): that `share` of them, or else as many as
    it expects to be right.

    That one cut could empty a small class that is slow to learn, so each class also keeps as many
    as it is expected to have, of those that are more likely right than wrong. Under a `share`,
    those shrink to fit it and come first.
    """
    from labelsift.denoiser.trajectory_model import p_wrong

    weight = torch.as_tensor(1 - p_wrong(trajectories, labels.cpu().numpy()))
    weight = weight.to(labels.device, torch.float32)
    expected = weight.new_zeros(int(labels.max()) + 1).index_add(0, labels, weight)
    if share is not None:
        expected *= (share * len(labels) / expected.sum().clamp(min=1)).clamp(max=1)
    spared = lowest_per_class(-weight, labels, expected.round()) & (weight > 0.5)
    if share is None:
        return Split(lowest(-weight, round(weight.sum().item())) | spared, weight)
    return Split(lowest(-weight.double() - spared.double(), round(share * len(labels))), weight)


def _losses(logits: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(logits.detach().float(), labels, reduction="none")


def _lower_component(values: np.ndarray) -> np.ndarray:
    """Two-means, then at most ten EM steps. Stopping early is part of the recipe."""
    if not np.ptp(values) > 0:
        return np.ones(len(values))
    x = ((values - values.min()) / np.ptp(values)).astype(np.float64)
    low = x <= x.mean()
    for _ in range(10):
        low = x <= (x[low].mean() + x[~low].mean()) / 2
    shares = np.array([low, ~low], np.float64)
    fits: list[float] = []
    for _ in range(11):
        sizes = shares.sum(axis=1, keepdims=True) + 1e-12
        means = shares @ x[:, None] / sizes
        variances = (shares * (x - means) ** 2).sum(axis=1, keepdims=True) / sizes + 5e-4
        densities = np.log(sizes / np.sqrt(variances)) - (x - means) ** 2 / (2 * variances)
        total = np.logaddexp(*densities)
        shares = np.exp(densities - total)
        if len(fits) > 1 and abs(fits[-1] - fits[-2]) < 1e-2:
            break
        fits.append(total.mean())
    return shares[means.argmin()]

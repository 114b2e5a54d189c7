"""Losses on embeddings, which are (rows, width) and need not have unit length."""

import torch
import torch.nn.functional as F
from torch import Tensor


def simclr(first: Tensor, second: Tensor, temperature: float = 0.05) -> Tensor:
    """Each view must pick out its twin among all other views."""
    views = torch.cat([first, second])
    twins = torch.arange(len(views), device=views.device).roll(len(first))
    return F.cross_entropy(_similarities(views, None, temperature), twins)


def supervised_contrast(
    anchors: Tensor,
    targets: Tensor,
    labels: Tensor,
    others: Tensor | None = None,
    temperature: float = 0.1,
) -> Tensor:
    """Draw each anchor to the rows of its classes, in the shares that `targets` gives.

    `targets` is (anchors, classes). `labels` are those of `others`, or else of the anchors, which
    are then compared with each other. Rows labelled -1 do not count.
    """
    similarity = _similarities(anchors, others, temperature)
    members = (labels[:, None] == torch.arange(targets.shape[1], device=labels.device)).float()
    log_p = similarity.masked_fill(labels < 0, -1e4).log_softmax(dim=1)
    counts = members.sum(dim=0)
    if others is None:
        log_p = log_p - torch.diag(log_p.diagonal())
        counts = counts - members
    return -(targets * (log_p @ members) / counts.clamp(min=1)).sum(dim=1).mean()


def _similarities(anchors: Tensor, others: Tensor | None, temperature: float) -> Tensor:
    """Scaled cosines. A row's own is pushed out of any softmax."""
    anchors = F.normalize(anchors.float())
    if others is not None:
        return (anchors / temperature) @ F.normalize(others.float()).T
    own = torch.eye(len(anchors), dtype=torch.bool, device=anchors.device)
    return ((anchors / temperature) @ anchors.T).masked_fill(own, -1e4)

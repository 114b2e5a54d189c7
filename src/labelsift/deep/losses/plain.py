"""Losses of one batch. `logits` is (rows, classes); `mask` picks or weighs the rows that count."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def mean_over(values: Tensor, mask: Tensor | None) -> Tensor:
    """The mean over the masked rows, or 0 if there is none. Indexing would wait for the device."""
    return values.mean() if mask is None else (values * mask).sum() / mask.sum().clamp(min=1)


def sharpen(probs: Tensor, temperature: float = 0.5) -> Tensor:
    return F.normalize(probs ** (1 / temperature), p=1, dim=1)


def cross_entropy(logits: Tensor, targets: Tensor, mask: Tensor | None = None) -> Tensor:
    """`targets` are class numbers or probabilities."""
    if mask is None:
        return F.cross_entropy(logits.float(), targets)
    return mean_over(F.cross_entropy(logits.float(), targets, reduction="none"), mask)


def entropy(logits: Tensor) -> Tensor:
    log_p = logits.float().log_softmax(dim=1)
    return -(log_p.exp() * log_p).sum(dim=1).mean()


def prior_penalty(probs: Tensor, prior: Tensor) -> Tensor:
    """The divergence of the batch's mean prediction from the classes' expected shares."""
    return F.kl_div(probs.mean(dim=0).clamp(min=1e-12).log(), prior, reduction="sum")


def consistency(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    """KL(teacher ‖ prediction), with no gradient to the teacher."""
    log_p, log_teacher = (z.float().log_softmax(dim=1) for z in (logits, teacher_logits.detach()))
    return F.kl_div(log_p, log_teacher, reduction="batchmean", log_target=True)


def gce(logits: Tensor, labels: Tensor, q: float = 0.7, mask: Tensor | None = None) -> Tensor:
    """(1 - p^q) / q, from cross entropy at q = 0 to the absolute error at 1. Masked-out rows give
    no gradient but still count in the mean, as in the truncated form."""
    losses = F.cross_entropy(logits.float(), labels, reduction="none")
    losses = -torch.expm1(-q * losses) / q if q else losses
    return (losses if mask is None else losses * mask).mean()


def dmi(logits: Tensor, labels: Tensor) -> Tensor:
    """-log(|det(YᵀP)| + 0.001), over the classes that the batch has.

    One missing class would otherwise make the determinant 0. A singular batch gives no gradient.
    """
    given = F.one_hot(labels, logits.shape[1]).double()
    identity = torch.eye(logits.shape[1], dtype=torch.float64, device=logits.device)
    joint = torch.where(given.any(dim=0)[:, None], given.T @ logits.double().softmax(1), identity)
    regular = torch.linalg.slogdet(joint.detach()).logabsdet > -300
    size = torch.linalg.slogdet(torch.where(regular, joint, identity)).logabsdet
    size = torch.where(regular, size, -300)
    return -torch.logaddexp(size, torch.full_like(size, math.log(0.001))).float()


def cores(
    logits: Tensor, labels: Tensor, prior: Tensor, beta: float = 2, mask: Tensor | None = None
) -> Tensor:
    """Cross entropy, less `beta` times its expectation under labels drawn from `prior`."""
    losses = -(logits.float().softmax(dim=1) + 1e-8).log()
    return mean_over(losses.gather(1, labels[:, None])[:, 0] - beta * losses @ prior, mask)


def jnpl_negative(logits: Tensor, not_these: Tensor) -> Tensor:
    """Push down the classes in `not_these`, (rows, draws), the less the likelier they are."""
    rest = (1 - logits.float().softmax(dim=1).gather(1, not_these)).clamp(min=1e-7)
    return -(rest.detach() * rest.log()).sum(dim=1).mean()


def jnpl_positive(logits: Tensor, mask: Tensor | None = None) -> Tensor:
    """Push up each row's predicted class."""
    log_top = logits.float().log_softmax(dim=1).amax(dim=1)
    top = log_top.detach().exp()
    return mean_over(-(1 + top) * (1 + top**2) * (1 + top**4) * (1 + top**8) * log_top, mask)

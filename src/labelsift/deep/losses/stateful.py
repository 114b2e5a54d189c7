"""Losses that remember something of each row. Call them with the rows' positions in the data.

Each updates its own state when it is called, so it needs no optimiser. The state is in buffers:
`to` moves it, and `state_dict` saves it.
"""

from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from labelsift.deep.losses.plain import cross_entropy, entropy


class _Remembering(nn.Module):
    settled: Tensor

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.register_buffer("settled", torch.zeros(rows, 1, dtype=torch.bool), persistent=False)

    def settle(self, mask: Tensor, labels: Tensor) -> Self:
        """From now on, take the labels of the masked rows as right. Both are of all rows."""
        self.settled.copy_(mask[:, None])
        return self

    def _update(self, state: Tensor, index: Tensor, values: Tensor) -> Tensor:
        state[index] = values = torch.where(self.settled[index], state[index], values)
        return values


class ELR(_Remembering):
    """Cross entropy, plus a pull towards the running mean of each row's earlier predictions."""

    targets: Tensor

    def __init__(self, rows: int, n_classes: int, beta: float = 0.7, strength: float = 3) -> None:
        super().__init__(rows)
        self.beta, self.strength = beta, strength
        self.register_buffer("targets", torch.zeros(rows, n_classes))

    def forward(self, logits: Tensor, labels: Tensor, index: Tensor) -> Tensor:
        targets = self.remember(logits, index)
        return cross_entropy(logits, labels) + self.strength * self.penalty(logits, targets)

    def settle(self, mask: Tensor, labels: Tensor) -> Self:
        super().settle(mask, labels)
        given = F.one_hot(labels, self.targets.shape[1]).to(self.targets)
        self.targets.copy_(torch.where(self.settled, given, self.targets))
        return self

    def remember(self, logits: Tensor, index: Tensor) -> Tensor:
        """Take these predictions into the running means, and return those."""
        probs = F.normalize(_clamped(logits.detach()), p=1, dim=1)
        return self._update(self.targets, index, self.targets[index].lerp(probs, 1 - self.beta))

    @staticmethod
    def penalty(logits: Tensor, targets: Tensor) -> Tensor:
        return torch.log1p(-(targets * _clamped(logits)).sum(dim=1)).mean()


class SOP(_Remembering):
    """Models each row's label noise as u² - v², which gradient descent from near 0 keeps sparse.

    The rates hold for batches of 128, and are adjusted to any other size.
    """

    u: Tensor
    v: Tensor

    def __init__(self, rows: int, n_classes: int, rate_u: float = 10, rate_v: float = 10) -> None:
        super().__init__(rows)
        self.rates = rate_u, rate_v
        generator = torch.Generator().manual_seed(0)
        self.register_buffer("u", 1e-8 * torch.randn(rows, 1, generator=generator))
        self.register_buffer("v", 1e-8 * torch.randn(rows, n_classes, generator=generator))

    def forward(self, logits: Tensor, labels: Tensor, index: Tensor) -> Tensor:
        return self.corrected(logits, labels, index)[0]

    def corrected(self, logits: Tensor, labels: Tensor, index: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the predictions with the noise added."""
        given = F.one_hot(labels, logits.shape[1]).float()
        u, v = self.u[index].requires_grad_(), self.v[index].requires_grad_()
        added, removed = (u**2 * given).clamp(0, 1), (v**2 * (1 - given)).clamp(0, 1)
        noisy = (logits.float().softmax(dim=1) + added - removed.detach()).clamp(min=1e-4)
        noisy = F.normalize(noisy, p=1, dim=1).clamp(1e-4, 1)
        residue = F.one_hot(logits.argmax(dim=1), logits.shape[1]) + added - removed - given
        loss = F.nll_loss(noisy.log(), labels) + residue.square().sum(dim=1).mean()
        if loss.requires_grad:
            slopes = torch.autograd.grad(loss, [u, v], retain_graph=True)
            for state, slope, rate in zip((self.u, self.v), slopes, self.rates, strict=True):
                # Past 1 the clip would leave a value without gradient for good.
                moved = (state[index] - rate * len(index) / 128 * slope).clamp(-1, 1)
                self._update(state, index, moved)
        return loss, noisy


class Pencil(_Remembering):
    """Learns a soft label for each row by gradient descent, starting from the given one.

    `rate` holds for batches of 128, and is adjusted to any other size. As in the authors' code,
    the term that holds a soft label to the given one applies softmax twice.
    """

    label_logits: Tensor

    def __init__(
        self,
        labels: Tensor,
        n_classes: int,
        alpha: float = 0.4,
        beta: float = 0.1,
        rate: float = 600,
    ) -> None:
        super().__init__(len(labels))
        self.alpha, self.beta, self.rate = alpha, beta, rate
        self.register_buffer("label_logits", 10.0 * F.one_hot(labels, n_classes))

    def forward(self, logits: Tensor, labels: Tensor, index: Tensor) -> Tensor:
        own = self.label_logits[index].requires_grad_()
        loss = self._divergence(logits, own) + self.alpha * cross_entropy(own.softmax(1), labels)
        loss = loss + self.beta * entropy(logits) / logits.shape[1]
        if loss.requires_grad:
            (slope,) = torch.autograd.grad(loss, own, retain_graph=True)
            moved = own.detach() - self.rate * len(index) / 128 * slope
            self._update(self.label_logits, index, moved)
        return loss

    def frozen(self, logits: Tensor, index: Tensor) -> Tensor:
        """The loss against the labels as they now stand."""
        return self._divergence(logits, self.label_logits[index])

    @staticmethod
    def _divergence(logits: Tensor, label_logits: Tensor) -> Tensor:
        log_p = logits.float().log_softmax(dim=1)
        return (log_p.exp() * (log_p - label_logits.log_softmax(dim=1))).mean()


def _clamped(logits: Tensor) -> Tensor:
    return logits.float().softmax(dim=1).clamp(1e-4, 1 - 1e-4)

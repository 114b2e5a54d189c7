"""Notice an epoch that meets the classes one after another, and so forgets each in turn."""

import torch
from torch import Tensor

_LEAST_SHARE, _SURE_ERRORS = 0.7, 3


class VisitingOrder:
    """Counts how often a label differs from the one that came a batch before it."""

    def __init__(self) -> None:
        self._changes: list[Tensor] = []
        self._pairs = 0

    def note(self, labels: Tensor, batch_size: int) -> None:
        """Of several batches in a row. It does not read from the device."""
        if 0 < batch_size < len(labels):
            self._changes.append(torch.count_nonzero(labels[batch_size:] != labels[:-batch_size]))
            self._pairs += len(labels) - batch_size

    def by_class(self, labels: Tensor, visits: Tensor) -> bool:
        """Whether that was far rarer than in a shuffled epoch with these visits to each row."""
        shares = torch.bincount(labels.clamp(min=-1) + 1, visits / visits.sum())
        expected = self._pairs * max(1 - float(shares.square().sum()), 0)
        return sum(map(int, self._changes)) < _LEAST_SHARE * expected - _SURE_ERRORS * expected**0.5

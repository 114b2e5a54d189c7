"""Notice an epoch that meets the classes one after another, and so forgets each in turn."""

import torch
from torch import Tensor

_LEAST_SHARE, _SURE_ERRORS = 0.7, 3


class VisitingOrder:
    """Counts how often a label differs from the one that came half a batch before it."""

    def __init__(self) -> None:
        self._changes: list[Tensor] = []
        self._pairs = 0

    def note(self, labels: Tensor, batch_size: int) -> None:
        """Of several batches in a row. It does not read from the device."""
        if len(labels) > (lag := batch_size // 2 + 2):
            # Two distances, since a sampler that takes the classes in turn may be in step with one.
            changes = torch.stack([labels[:-lag], labels[1 : 1 - lag]]) != labels[lag:]
            self._changes.append(changes.sum(dim=1).max())
            self._pairs += len(labels) - lag

    def by_class(self, labels: Tensor, visits: Tensor) -> bool:
        """Whether that was far rarer than in a shuffled epoch with these visits to each row."""
        shares = torch.bincount(labels.clamp(min=-1) + 1, visits / visits.sum())
        expected = self._pairs * max(1 - float(shares.square().sum()), 0)
        return sum(map(int, self._changes)) < _LEAST_SHARE * expected - _SURE_ERRORS * expected**0.5

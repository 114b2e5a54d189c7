"""The meta denoiser, in the place of a method's own selector."""

from collections.abc import Mapping

import torch
from torch import Tensor

from labelsift.deep import selectors
from labelsift.deep.recording import TrajectoryRecorder
from labelsift.deep.selectors import Split
from labelsift.denoiser.trajectories import LEAST_EPOCHS


class MetaSelector:
    """Follows one network's eval-mode logits, which no method's mixing or masking touches."""

    def __init__(self, labels: Tensor) -> None:
        self._labels, self._recorder = labels, TrajectoryRecorder(labels)
        self._split: Split | None = None

    def observe(self, logits: Tensor) -> None:
        """Of all rows, after an epoch."""
        self._recorder.update(torch.arange(len(logits)), logits)
        self._recorder.end_epoch()
        self._split = None

    def split(self) -> Split | None:
        """None until it has seen enough."""
        if self._split is None and self._recorder.epochs >= LEAST_EPOCHS:
            self._split = selectors.meta(self._recorder.trajectories(), self._labels)
        return self._split

    def state_dict(self) -> dict[str, Tensor]:
        return self._recorder.state_dict()

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self._recorder.load_state_dict(state)
        self._split = None

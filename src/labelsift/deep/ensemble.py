"""Trained networks, ready to predict."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from labelsift.common.progress import Progress, silent
from labelsift.data.shading import Shading
from labelsift.deep.batches import in_order
from labelsift.deep.hardware import Hardware
from labelsift.deep.inputs import Images, Inputs, Statistics, as_inputs, check_shape
from labelsift.deep.networks import Network


def mean_logits(team: Iterable[Callable[[Tensor], Tensor]], inputs: Tensor) -> Tensor:
    return torch.stack([member(inputs) for member in team]).mean(dim=0)


@dataclass(frozen=True, repr=False, eq=False)
class Ensemble:
    """One network, or two whose logits are averaged."""

    networks: Sequence[Network]
    shape: tuple[int, ...]
    """Of one input. An image's has three entries."""
    statistics: Statistics | None = None
    """What images are normalised with."""
    shading: Shading | None = None
    """How files of images are read."""

    @classmethod
    def trained_on(cls, inputs: Inputs, networks: Sequence[Network]) -> Self:
        if isinstance(inputs, Images):
            return cls(networks, inputs.shape, inputs.statistics, inputs.shading)
        return cls(networks, inputs.shape)

    def predict_proba(self, inputs: Any, progress: Progress = silent) -> np.ndarray:
        """`inputs` are of the kind that the networks were trained on."""
        inputs = as_inputs(inputs)
        check_shape(inputs, self.shape)
        if isinstance(inputs, Images):
            inputs = Images(inputs.values, inputs.shape, self.statistics, self.shading)
        hardware = Hardware(self.networks[0].head.weight.device)
        probs, done = np.empty((len(inputs), self.networks[0].head.out_features)), 0
        with torch.no_grad():
            for batch in in_order(inputs, hardware):
                logits = mean_logits((network.eval() for network in self.networks), batch)
                probs[done : done + len(batch)] = logits.cpu().double().softmax(dim=1).numpy()
                done += len(batch)
                progress("Predicting", done, len(inputs))
        return probs

    def predict(self, inputs: Any) -> np.ndarray:
        """Each row's class number."""
        return self.predict_proba(inputs).argmax(axis=1)

    def __repr__(self) -> str:
        weights = sum(p.numel() for network in self.networks for p in network.parameters())
        return f"<Ensemble of {len(self.networks)}, with {weights:,} weights in all>"

"""The random draws of a run."""

import numpy as np
import torch
from torch import Tensor


class Chance:
    """Apart from PyTorch's global generator, which dropout uses up unevenly across processes."""

    def __init__(self, device: torch.device | str = "cpu", seed: int = 0) -> None:
        self.host, self.device = torch.Generator(), torch.Generator(device)
        self.restart(seed)

    def restart(self, *seed: int) -> None:
        self._numbers = np.random.default_rng(seed)
        self.host.manual_seed(self.integer())
        self.device.manual_seed(self.integer())

    def integer(self) -> int:
        return int(self._numbers.integers(1 << 62))

    def beta(self, alpha: float) -> float:
        return float(self._numbers.beta(alpha, alpha))

    def uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, generator=self.device, device=self.device.device)

    def permutation(self, count: int) -> Tensor:
        return self.uniform(count).argsort()

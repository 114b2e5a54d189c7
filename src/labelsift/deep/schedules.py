"""How the learning rate changes. A schedule maps the share of a stage that is done to a factor."""

import math
from collections.abc import Callable
from dataclasses import dataclass

Schedule = Callable[[float], float]


def haste(published_steps: int, steps: int, most: float) -> float:
    """The factor on a paper's rate for a stage that has fewer steps than the paper's."""
    return min(max(published_steps / steps, 1), most)


@dataclass(frozen=True)
class Cosine:
    """Rises from `floor` until `peak`, falls back along a cosine until `end`, and stays."""

    floor: float = 0.01
    peak: float = 0.0
    end: float = 1.0

    def __call__(self, done: float) -> float:
        if done < self.peak:
            return self.floor + (1 - self.floor) * done / self.peak
        angle = math.pi * min((done - self.peak) / (self.end - self.peak), 1)
        return self.floor + (1 - self.floor) * (1 + math.cos(angle)) / 2


@dataclass(frozen=True)
class Steps:
    """Multiplies the rate by `factor` at each share in `at`. With none it is constant."""

    at: tuple[float, ...] = ()
    factor: float | tuple[float, ...] = 0.1

    def __call__(self, done: float) -> float:
        factors = self.factor if isinstance(self.factor, tuple) else (self.factor,) * len(self.at)
        return math.prod(f for share, f in zip(self.at, factors, strict=True) if done >= share)


@dataclass(frozen=True)
class Linear:
    """Constant until `start`, then falling evenly to zero."""

    start: float = 0.0

    def __call__(self, done: float) -> float:
        return min((1 - done) / (1 - self.start), 1)

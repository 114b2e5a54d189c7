"""What a public set is, whichever files it came from."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

Rows = tuple[int | None, int | None]
"""How many of the first training and test rows to keep; None keeps all."""


@dataclass(frozen=True, eq=False)
class Part:
    images: np.ndarray
    """uint8 (N, H, W, 3); for Clothing1M, an object array of paths."""
    labels: np.ndarray | None
    """The true classes, as int64; None where they are unknown."""

    def __len__(self) -> int:
        return len(self.images)

    def first(self, count: int | None) -> Part:
        return Part(self.images[:count], None if self.labels is None else self.labels[:count])


@dataclass(frozen=True, eq=False)
class PublicSet:
    train: Part
    test: Part
    classes: tuple[str, ...]
    source: Path
    """The archive, folder or Parquet file that was read."""
    noisy: dict[str, np.ndarray] = field(default_factory=dict)
    """Real noisy labels of the training rows, as int64, by name."""
    validation: Part | None = None
    """Clothing1M's cleanly labelled validation rows."""

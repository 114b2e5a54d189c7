"""The rows that a network trains on: numbers, images in memory, or images streamed from files."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from labelsift.common.errors import InputError
from labelsift.common.parallel import thread_map
from labelsift.common.progress import Progress, silent
from labelsift.data.pictures import square_picture, unreadable_pictures
from labelsift.data.shading import Shading
from labelsift.deep.augment import augment, fmix_mask, jitter
from labelsift.deep.augment.geometry import GREY
from labelsift.deep.hardware import Hardware
from labelsift.deep.sending import send

RESIDENT_BYTES = 2 << 30
"""Images that would take more are decoded from their files in every epoch."""
_SAMPLE = 2_000

Statistics = tuple[Sequence[float], Sequence[float]]
"""Each channel's mean and deviation, on a scale of 0 to 1."""


class Inputs(ABC):
    values: Any
    shape: tuple[int, ...]
    """Of one row, as the network gets it."""

    @property
    def statistics(self) -> Statistics | None:
        return None

    def __len__(self) -> int:
        return len(self.values)

    @abstractmethod
    def take(self, rows: np.ndarray) -> Self: ...

    @abstractmethod
    def on(self, hardware: Hardware) -> Self:
        """The same inputs, kept on the device if they are in memory."""

    @abstractmethod
    def fetch(self, rows: Tensor) -> Tensor:
        """Some rows as they are stored. `rows` is on the CPU."""

    @abstractmethod
    def view(self, fetched: Tensor, level: str, generator: torch.Generator) -> Tensor:
        """Fetched rows, augmented and ready for the network."""

    @abstractmethod
    def mask(self, share: float, generator: torch.Generator) -> Tensor:
        """Ones over that share of a row, and zeros elsewhere."""


@dataclass(frozen=True, eq=False)
class Rows(Inputs):
    """A table or embeddings, as float32."""

    values: Tensor

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(self.values.shape[1:])

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[torch.as_tensor(rows)])

    def on(self, hardware: Hardware) -> Self:
        return replace(self, values=self.values.to(hardware.device))

    def fetch(self, rows: Tensor) -> Tensor:
        return self.values[send(rows, self.values.device)]

    def view(self, fetched: Tensor, level: str, generator: torch.Generator) -> Tensor:
        return jitter(fetched, level, generator)

    def mask(self, share: float, generator: torch.Generator) -> Tensor:
        return (torch.rand(self.shape, generator=generator) < share).float()


@dataclass(frozen=True, eq=False)
class Images(Inputs):
    values: Any
    """uint8 of (rows, height, width, 3) or, to stream them, an object array of paths or bytes."""
    shape: tuple[int, ...]
    statistics: Statistics | None = None
    shading: Shading | None = None
    mirror: bool = True
    """Whether views may swap left and right."""

    @classmethod
    def from_files(
        cls,
        cells: np.ndarray,
        side: int,
        shading: Shading | None = None,
        progress: Progress = silent,
    ) -> Self:
        if not 16 <= side <= 1_024:
            raise InputError(f"The side of the images must lie between 16 and 1024, not {side}.")
        streamed = cls(cells, (3, side, side), shading=shading)
        if len(cells) * 3 * side * side > RESIDENT_BYTES:
            return streamed
        pixels = torch.empty((len(cells), side, side, 3), dtype=torch.uint8)
        for rows in torch.arange(len(cells)).split(1_024):
            pixels[rows] = streamed._decoded(rows)
            progress("Reading images", int(rows[-1]) + 1, len(cells))
        return replace(streamed, values=pixels)

    def unreadable(self, cells: np.ndarray) -> np.ndarray:
        """A mask of the images that could not be read from those cells."""
        doubtful = np.ones(len(self), bool)
        if not self.streamed:
            flat = self.values.flatten(1)
            doubtful = ((flat.amin(dim=1) == GREY) & (flat.amax(dim=1) == GREY)).numpy()
        doubtful[doubtful] = unreadable_pictures(cells[doubtful].tolist())[0]
        return doubtful

    @property
    def streamed(self) -> bool:
        return not isinstance(self.values, Tensor)

    def measured(self) -> Self:
        """With the statistics of these images, unless it has some."""
        if self.statistics:
            return self
        sample = self.fetch(spread(len(self), _SAMPLE * 32 // self.shape[1])).float() / 255
        deviation, mean = torch.std_mean(sample, dim=(0, 2, 3))
        return replace(self, statistics=(mean.tolist(), deviation.clamp(min=0.01).tolist()))

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows if self.streamed else torch.as_tensor(rows)])

    def on(self, hardware: Hardware) -> Self:
        return self if self.streamed else replace(self, values=self.values.to(hardware.device))

    def fetch(self, rows: Tensor) -> Tensor:
        if self.streamed:
            pixels = self._decoded(rows)
        else:
            pixels = self.values.index_select(0, send(rows, self.values.device))
        return pixels.permute(0, 3, 1, 2)

    def view(self, fetched: Tensor, level: str, generator: torch.Generator) -> Tensor:
        assert self.statistics
        statistics = 255 * torch.tensor(self.statistics).view(2, 3, 1, 1)
        mean, deviation = send(statistics, fetched.device)
        pixels = augment(fetched, level, generator, self.mirror)
        return (
            pixels.to(torch.float32, memory_format=torch.channels_last).sub_(mean).div_(deviation)
        )

    def mask(self, share: float, generator: torch.Generator) -> Tensor:
        return fmix_mask(self.shape[1], self.shape[2], share, generator)

    def _decoded(self, rows: Tensor) -> Tensor:
        """An image that cannot be read is grey."""
        side = self.shape[1]
        pixels = np.full((len(rows), side, side, 3), GREY, np.uint8)
        cells = self.values[rows.numpy()]

        def decode(start: int) -> None:
            for place in range(start, min(start + 32, len(cells))):
                if picture := square_picture(cells[place], side, self.shading):
                    pixels[place] = np.asarray(picture)

        list(thread_map(decode, range(0, len(cells), 32)))
        return torch.from_numpy(pixels)


def as_inputs(values: Any) -> Inputs:
    """From a matrix of numbers, or uint8 images of (rows, height, width, 3)."""
    if isinstance(values, Inputs):
        return values
    tensor = values.detach() if isinstance(values, Tensor) else _from_array(values)
    if tensor.ndim == 4 and tensor.shape[3] == 3 and tensor.dtype == torch.uint8:
        return Images(tensor.contiguous(), (3, *tensor.shape[1:3]))
    if tensor.ndim != 2:
        raise InputError(
            "Give a matrix of numbers, or uint8 images of shape (rows, height, width, 3), not "
            f"{tensor.dtype} of shape {tuple(tensor.shape)}."
        )
    if not tensor.isfinite().all():
        raise InputError("The inputs have gaps. Fill them, or use `labelsift.train_model`.")
    return Rows(tensor.float())


def check_shape(inputs: Inputs, trained: tuple[int, ...]) -> None:
    if inputs.shape != trained:
        raise InputError(f"The training rows have shape {trained}, others {inputs.shape}.")


def _from_array(values: Any) -> Tensor:
    try:
        return torch.from_numpy(np.require(values, requirements=("C", "W")))
    except (TypeError, ValueError) as error:
        raise InputError(
            "The inputs are not all numbers. `labelsift.train_model` takes any table."
        ) from error


def spread(rows: int, most: int) -> Tensor:
    """Up to `most` row numbers, evenly apart."""
    return torch.arange(0, rows, -(-rows // most))

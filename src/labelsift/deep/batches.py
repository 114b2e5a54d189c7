"""Cut inputs into augmented batches."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from torch import Tensor

from labelsift.deep.chance import Chance
from labelsift.deep.hardware import Hardware
from labelsift.deep.inputs import Images, Inputs
from labelsift.deep.sending import send

# Augmentation is launched once for a chunk. A processor wants chunks that stay in its cache.
_CHUNK_VALUES = {"cpu": 1 << 21, "cuda": 1 << 26}
_SCORING_VALUES = {"cpu": 1 << 17, "cuda": 1 << 22}


@dataclass(frozen=True)
class Batch:
    index: Tensor
    """Each row's position in the training set."""
    labels: Tensor
    views: Sequence[Tensor]
    done: float = 0.0
    """The share of the epoch that came before this batch."""

    def __len__(self) -> int:
        return len(self.index)

    @property
    def inputs(self) -> Tensor:
        return self.views[0]


def training_batches(
    inputs: Inputs,
    labels: Tensor,
    rows: Tensor,
    levels: Sequence[str],
    size: int,
    steps: int,
    chance: Chance,
    hardware: Hardware,
) -> Iterator[Batch]:
    """`steps` batches of one shape, going round `rows` in a new order as often as that takes."""
    size = max(min(size, len(rows)), 2)
    rounds = range(math.ceil(steps * size / len(rows)))
    order = torch.cat([rows[torch.randperm(len(rows), generator=chance.host)] for _ in rounds])
    per_chunk = _rows_within(_CHUNK_VALUES, inputs, hardware) // size or 1
    chunks, step = order[: steps * size].split(per_chunk * size), 0
    for chunk, fetched in zip(chunks, _fetched(inputs, chunks, hardware), strict=True):
        index = send(chunk, hardware.device)
        views = [inputs.view(fetched, level, chance.host) for level in levels]
        for parts in zip(
            *(each.split(size) for each in (index, labels[index], *views)), strict=True
        ):
            yield Batch(parts[0], parts[1], parts[2:], step / steps)
            step += 1


def in_order(
    inputs: Inputs, hardware: Hardware, level: str = "none", chance: Chance | None = None
) -> Iterator[Tensor]:
    """Every row once, in batches as large as suit the device."""
    generator = (chance or Chance()).host
    chunks = torch.arange(len(inputs)).split(_rows_within(_SCORING_VALUES, inputs, hardware))
    for fetched in _fetched(inputs, chunks, hardware):
        yield inputs.view(fetched, level, generator)


def _rows_within(values: dict[str, int], inputs: Inputs, hardware: Hardware) -> int:
    return max(values.get(hardware.device.type, values["cuda"]) // math.prod(inputs.shape), 16)


def _fetched(inputs: Inputs, chunks: Sequence[Tensor], hardware: Hardware) -> Iterator[Tensor]:
    """On the device. Files are decoded one chunk ahead, while the network works."""
    if not (isinstance(inputs, Images) and inputs.streamed):
        yield from (send(inputs.fetch(chunk), hardware.device) for chunk in chunks)
        return
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(inputs.fetch, chunks[0])
        for following in (*chunks[1:], None):
            fetched = coming.result()
            if following is not None:
                coming = pool.submit(inputs.fetch, following)
            yield send(fetched, hardware.device)

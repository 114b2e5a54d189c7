"""Tell whether inputs and layers are those that a checkpoint was trained on."""

import math
from collections.abc import Iterable
from hashlib import sha256
from typing import Any

import torch
from torch import nn

from labelsift.common.parallel import blocks, thread_map
from labelsift.data.pictures import Cell, picture_bytes
from labelsift.deep.inputs import Images, Inputs, spread
from labelsift.deep.networks import build_network

_BLOCK_VALUES = 1 << 22


def sample(inputs: Inputs) -> bytes:
    """A few rows. They go into a checkpoint's name, so their choice is part of the format."""
    if isinstance(inputs, Images) and inputs.streamed:
        return b"".join(picture_bytes(cell) for cell in inputs.values[spread(len(inputs), 100)])
    return inputs.fetch(spread(len(inputs), 2_000)).cpu().numpy().tobytes()


def digest(inputs: Inputs) -> str:
    """Of every row. Files are read but not decoded: their dates would change with a mere copy."""
    size = _BLOCK_VALUES // math.prod(inputs.shape) + 1
    parts = [inputs.values[block] for block in blocks(len(inputs), size)]
    if isinstance(inputs, Images) and inputs.streamed:
        digests = thread_map(_of_files, parts)
    else:
        digests = (sha256(part.cpu().contiguous().numpy().data).digest() for part in parts)
    return sha256(b"".join(digests)).hexdigest()


def layers(recipe: Any, shape: tuple[int, ...], n_classes: int) -> list[bytes]:
    """Of a network that a function makes, since one function can make several."""
    if recipe is None or isinstance(recipe, str | nn.Module):
        return []
    with torch.random.fork_rng([]):
        network = build_network(recipe, shape, n_classes)
    return [
        repr([type(part).__name__, *filter(_is_plain, vars(part).values())]).encode()
        for part in network.modules()
    ]


def _is_plain(value: object) -> bool:
    parts = value if isinstance(value, tuple) else (value,)
    return all(isinstance(part, int | float | str) for part in parts)


def _of_files(cells: Iterable[Cell]) -> bytes:
    return b"".join(sha256(picture_bytes(cell)).digest() for cell in cells)

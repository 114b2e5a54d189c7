"""Tell whether inputs, layers and code are those that a checkpoint was trained on."""

import math
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from typing import Any

import torch
from torch import nn

from labelsift.common.parallel import blocks, thread_map
from labelsift.data.pictures import Cell, picture_bytes
from labelsift.deep.inputs import Images, Inputs, spread
from labelsift.deep.networks import Network, build_network
from labelsift.deep.own_code import code_digest
from labelsift.deep.plan import Plan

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
    network = _made_by(recipe, shape, n_classes)
    return [
        repr([type(part).__name__, *filter(_is_plain, vars(part).values())]).encode()
        for part in (network.modules() if network else ())
    ]


def setup(plan: Plan, inputs: Inputs, n_classes: int) -> str:
    """A digest of what else decides the result, and is not in a checkpoint's name."""
    settings, denoiser = plan.settings, plan.options.get("denoiser")
    parts: list[Any] = [inputs.shape, n_classes]
    if isinstance(inputs, Images) and inputs.streamed:
        parts.append(inputs.shading)
    if isinstance(denoiser, Path | str) and Path(denoiser).is_file():
        parts.append(sha256(Path(denoiser).read_bytes()).hexdigest())
    parts += [plan.method.function, sorted(plan.options.items()), settings.schedule]
    made = _made_by(settings.network, inputs.shape, n_classes)
    parts.append(made.body if made else settings.network)
    return code_digest(parts)


def _made_by(recipe: Any, shape: tuple[int, ...], n_classes: int) -> Network | None:
    if recipe is None or isinstance(recipe, str | nn.Module):
        return None
    with torch.random.fork_rng([]):
        return build_network(recipe, shape, n_classes)


def _is_plain(value: object) -> bool:
    parts = value if isinstance(value, tuple) else (value,)
    return all(isinstance(part, int | float | str) for part in parts)


def _of_files(cells: Iterable[Cell]) -> bytes:
    return b"".join(sha256(picture_bytes(cell)).digest() for cell in cells)

"""Draw on the CPU, and give each image of a batch its own operation."""

from collections.abc import Callable, Sequence

import torch
from torch import Generator, Tensor

from labelsift.deep.sending import send

Operation = Callable[[Tensor, Tensor], Tensor]
"""From uint8 images (B, 3, H, W) and float amounts (B, 1, 1, 1) to new images."""

SKIP = -1


def uniform(low: float, high: float, size: Sequence[int], generator: Generator) -> Tensor:
    return torch.empty(size, device="cpu").uniform_(low, high, generator=generator)


def chance(probability: float | Tensor, size: Sequence[int], generator: Generator) -> Tensor:
    return uniform(0, 1, size, generator) < probability


def pick(count: int, size: Sequence[int], generator: Generator) -> Tensor:
    return torch.randint(count, size, generator=generator, device="cpu")


def apply_each(
    images: Tensor, operations: Sequence[Operation], choices: Tensor, amounts: Tensor
) -> Tensor:
    """Give image i `operations[choices[i]]` at `amounts[i]`, or `SKIP` it.

    `choices` and `amounts` are on the CPU, where the groups are formed.
    """
    order = choices.argsort(stable=True)
    sizes = (choices - SKIP).bincount(minlength=len(operations) + 1).tolist()
    skipped, *groups = images.index_select(0, send(order, images.device)).split(sizes)
    shares = send(amounts[order].view(-1, 1, 1, 1), images.device).split(sizes)[1:]
    done = [
        operation(group, amount)
        for operation, group, amount in zip(operations, groups, shares, strict=True)
        if len(group)
    ]
    return torch.cat([skipped, *done]).index_select(0, send(order.argsort(), images.device))

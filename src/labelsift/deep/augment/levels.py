"""The levels of augmentation, for images and for rows of numbers."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

from labelsift.common.errors import InputError
from labelsift.deep.augment.batches import uniform
from labelsift.deep.augment.geometry import GREY, crop_and_flip, cutout, resized_crop_and_flip
from labelsift.deep.augment.policies import autoaugment, distort_colours, randaugment
from labelsift.deep.sending import send

_NOISE, _MOST_NOISE, _SWAPPED = 0.04, 0.8, 0.1


def _autoaugment(images: Tensor, generator: Generator, mirror: bool) -> Tensor:
    return autoaugment(crop_and_flip(images, generator, mirror), generator)


def _strong(images: Tensor, generator: Generator, mirror: bool) -> Tensor:
    return cutout(_autoaugment(images, generator, mirror), 0.5, 0, generator)


def _randaugment(images: Tensor, generator: Generator, mirror: bool) -> Tensor:
    images = randaugment(images, generator)
    shares = uniform(0, 0.5, (len(images), 1, 1, 1), generator)
    return crop_and_flip(cutout(images, shares, GREY, generator), generator, mirror)


def _simclr(images: Tensor, generator: Generator, mirror: bool) -> Tensor:
    return distort_colours(resized_crop_and_flip(images, generator, mirror), generator)


LEVELS: dict[str, Callable[[Tensor, Generator, bool], Tensor]] = {
    "none": lambda images, *_: images,
    "weak": crop_and_flip,
    "strong": _strong,
    "autoaugment": _autoaugment,
    "randaugment": _randaugment,
    "simclr": _simclr,
}


def augment(images: Tensor, level: str, generator: Generator, mirror: bool = True) -> Tensor:
    """A random view of each uint8 image (B, 3, H, W), in the same type, shape and memory layout.

    `generator` is a CPU generator. The images are never changed; `none` returns them as they are.
    Without `mirror`, left and right stay where they are.
    """
    _check(level)
    if images.dtype != torch.uint8 or images.ndim != 4 or images.shape[1] != 3:
        raise InputError(
            f"Cannot augment {images.dtype} images of shape {tuple(images.shape)}. "
            "Give uint8 images of shape (batch, 3, height, width), and normalise afterwards."
        )
    if level == "none" or not len(images):
        return images
    views = LEVELS[level](images.contiguous(), generator, mirror)
    return views if images.is_contiguous() else torch.empty_like(images).copy_(views)


def jitter(rows: Tensor, level: str, generator: Generator) -> Tensor:
    """A random view of standardised rows (B, d).

    `weak` adds noise, the more the wider the rows are: wide ones are easier to memorise, and say
    most things twice. The strong levels are all alike: they also take a tenth of the cells from
    other rows of the batch, as SCARF does (Bahri et al. 2022).
    """
    _check(level)
    if level == "none" or not len(rows):
        return rows
    noise = send(torch.randn(rows.shape, generator=generator, device="cpu"), rows.device).to(
        rows.dtype
    )
    variances = (rows - rows.mean(dim=0)).square_().mean(dim=0)
    noise *= variances.sqrt() * (_NOISE * variances.sum().sqrt()).clamp(max=_MOST_NOISE)
    if level == "weak":
        return rows + noise
    count = len(rows)
    # One draw settles both whether a cell is swapped and how many rows back its donor is.
    draws = send(uniform(0, 1 / _SWAPPED, rows.shape, generator), rows.device)
    back = (draws * (count - 1)).ceil_().mul_(draws < 1)
    donors = torch.arange(count, device=rows.device)[:, None] - back
    donors = donors.add_(donors < 0, alpha=count).long()
    return rows.gather(0, donors).add_(noise)


def _check(level: str) -> None:
    if level not in LEVELS:
        raise InputError(f"There is no augmentation {level!r}. Choose one of {', '.join(LEVELS)}.")

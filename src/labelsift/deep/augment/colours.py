"""Operations on pixel values, as Pillow defines them. Each is a `batches.Operation`."""

import torch
from torch import Tensor


def invert(images: Tensor, _: Tensor) -> Tensor:
    return ~images


def solarize(images: Tensor, threshold: Tensor) -> Tensor:
    """Invert the values from `threshold` up."""
    inverted = images.short() >= threshold.ceil().short()
    return images ^ (inverted.byte() * 255)


def posterize(images: Tensor, bits: Tensor) -> Tensor:
    return images & (256 - 2 ** (8 - bits.round())).byte()


def autocontrast(images: Tensor, _: Tensor) -> Tensor:
    values = images.float()
    low, high = values.amin((2, 3), keepdim=True), values.amax((2, 3), keepdim=True)
    flat = low == high
    values -= low.masked_fill(flat, 0)
    return _to_bytes(values.mul_(255).div_((high - low).masked_fill(flat, 255)))


def equalize(images: Tensor, _: Tensor) -> Tensor:
    """Like Pillow's, it leaves a channel alone unless 255 pixels lie below its brightest value."""
    planes = images.flatten(2)
    values = planes.long()
    counts = torch.zeros(*planes.shape[:2], 256, device=images.device)
    counts.scatter_add_(2, values, counts.new_ones(()).expand(values.shape))
    darker = counts.cumsum(2).sub_(counts)
    step = (darker.gather(2, planes.amax(2, keepdim=True).long()) / 255).floor_()
    table = _to_bytes(darker.add_((step / 2).floor_()).div_(step.clamp(min=1)))
    active = (step > 0).byte()
    return (table.gather(2, values) * active + planes * (1 - active)).view(images.shape)


def brightness(images: Tensor, factor: Tensor) -> Tensor:
    return _to_bytes(images.float().mul_(factor))


def colour(images: Tensor, factor: Tensor) -> Tensor:
    values = images.float()
    return _blend(_grey(values), values, factor)


def contrast(images: Tensor, factor: Tensor) -> Tensor:
    values = images.float()
    return _blend(_grey(values).mean((2, 3), keepdim=True).round_(), values, factor)


def sharpness(images: Tensor, factor: Tensor) -> Tensor:
    values = images.float()
    rows = values[:, :, :-2] + values[:, :, 1:-1] + values[:, :, 2:]
    box = rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]
    blurred = values.clone()  # the border stays as it is
    blurred[:, :, 1:-1, 1:-1] = box.add_(values[:, :, 1:-1, 1:-1], alpha=4).div_(13).round_()
    return _blend(blurred, values, factor)


def hue(images: Tensor, turn: Tensor) -> Tensor:
    """Move round the colour wheel by a share of a full turn."""
    values = images.float()
    red, green, blue = values.split(1, dim=1)
    top = values.amax(1, keepdim=True)
    chroma = top - values.amin(1, keepdim=True)
    angle = torch.where(top == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = torch.where(top == red, green - blue, angle) / chroma.clamp(min=1) + 6 * turn
    # Each channel is full within a sixth of its own hue, and lowest beyond two sixths.
    away = sixths - torch.arange(0, 6, 2, device=images.device).view(3, 1, 1)
    away = away.sub_((away / 6).round_(), alpha=6).abs_()
    return _to_bytes(away.sub_(1).clamp_(0, 1).mul_(-chroma).add_(top + 0.5))


def _grey(values: Tensor) -> Tensor:
    red, green, blue = values.split(1, dim=1)
    return (0.299 * red).add_(green, alpha=0.587).add_(blue, alpha=0.114).round_()


def _blend(base: Tensor, values: Tensor, factor: Tensor) -> Tensor:
    return _to_bytes(values.sub_(base).mul_(factor).add_(base))


def _to_bytes(values: Tensor) -> Tensor:
    # On a CPU, two casts are several times faster than the direct one.
    return values.clamp_(0, 255).short().byte()

"""Operations that move or hide pixels. The affine ones match Pillow's with nearest sampling."""

import math

import torch
from torch import Generator, Tensor
from torch.nn import functional

from labelsift.deep.augment.batches import chance, pick, uniform
from labelsift.deep.sending import send

GREY = 128


def shear_x(images: Tensor, slope: Tensor) -> Tensor:
    y, x = _centres(images)
    return _sample(images, y, x + slope * y)


def shear_y(images: Tensor, slope: Tensor) -> Tensor:
    y, x = _centres(images)
    return _sample(images, y + slope * x, x)


def translate_x(images: Tensor, share: Tensor) -> Tensor:
    y, x = _centres(images)
    return _sample(images, y, x + share * images.shape[3])


def translate_y(images: Tensor, share: Tensor) -> Tensor:
    y, x = _centres(images)
    return _sample(images, y + share * images.shape[2], x)


def rotate(images: Tensor, degrees: Tensor) -> Tensor:
    """Anticlockwise, about the middle."""
    y, x = _centres(images)
    middle_y, middle_x = images.shape[2] / 2, images.shape[3] / 2
    y, x = y - middle_y, x - middle_x
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    return _sample(images, sin * x + (cos * y + middle_y), cos * x - (sin * y - middle_x))


def crop_and_flip(images: Tensor, generator: Generator, mirror: bool = True) -> Tensor:
    """Shift by up to an eighth of the side, over black, and `mirror` half of the images."""
    count, _, height, width = images.shape
    reach, size = min(height, width) // 8, (count, 1, 1, 1)
    down, right = send(pick(2 * reach + 1, (2, *size), generator) - reach, images.device)
    mirrored = send(chance(0.5 * mirror, size, generator), images.device)
    y, x = _centres(images)
    return _sample(images, y + down, torch.where(mirrored, width - x, x) + right, fill=0)


def cutout(images: Tensor, share: float | Tensor, fill: int, generator: Generator) -> Tensor:
    """Cover a box, `share` of the side wide, whose middle is anywhere in the image."""
    size = (len(images), 1, 1, 1)
    spans = []
    for centres, side in zip(_centres(images), images.shape[2:], strict=True):
        length = (torch.ones(size) * share * side).round()
        start = send(pick(side, size, generator) - length // 2, images.device)
        spans.append(((centres > start) & (centres < start + send(length, images.device))).byte())
    covered = spans[0] * spans[1]
    return images * (1 - covered) + covered * fill


def resized_crop_and_flip(images: Tensor, generator: Generator, mirror: bool = True) -> Tensor:
    """Stretch 8% to 100% of the area, of aspect 3/4 to 4/3, over the image, and `mirror` half."""
    count, tries = len(images), 10
    area = uniform(0.08, 1, (count, tries, 1), generator)
    aspect = uniform(-math.log(4 / 3), math.log(4 / 3), (count, tries, 1), generator).exp()
    sides = torch.cat([area * aspect, area / aspect], dim=2).sqrt()
    first_fit = (sides <= 1).all(2).byte().argmax(1)
    sides = sides[torch.arange(count), first_fit].clamp(max=1)
    middles = uniform(-1, 1, (count, 2), generator) * (1 - sides)
    sides[:, 0] *= 1 - 2 * chance(0.5 * mirror, (count,), generator)
    sides, middles = send(sides, images.device), send(middles, images.device)

    y, x = _centres(images)
    y, x = 2 * y / images.shape[2] - 1, 2 * x / images.shape[3] - 1
    x = x * sides[:, 0, None, None] + middles[:, 0, None, None]
    y = y * sides[:, 1, None, None] + middles[:, 1, None, None]
    grid = torch.stack(torch.broadcast_tensors(x, y), dim=3)
    values = functional.grid_sample(images.float(), grid, "bilinear", "border", align_corners=False)
    return values.round_().short().byte()


def _centres(images: Tensor) -> tuple[Tensor, Tensor]:
    """The pixels' y, as a column, and their x, as a row."""
    y, x = (torch.arange(side, device=images.device) + 0.5 for side in images.shape[2:])
    return y[:, None], x


def _sample(images: Tensor, y: Tensor, x: Tensor, fill: int = GREY) -> Tensor:
    """The pixels at (y, x), which broadcast to (B, 1, H, W); `fill` outside the image."""
    _, channels, height, width = images.shape
    framed = functional.pad(images, (1, 1, 1, 1), value=fill).flatten(2)
    row, column = (y + 1).clamp_(0, height + 1).long(), (x + 1).clamp_(0, width + 1).long()
    places = (row * (width + 2) + column).flatten(2)
    return framed.gather(2, places.expand(-1, channels, -1)).view(images.shape)

"""Which operations an image gets, and how much of each."""

import torch
from torch import Generator, Tensor

from labelsift.deep.augment.batches import SKIP, Operation, apply_each, chance, pick, uniform
from labelsift.deep.augment.colours import (
    autocontrast,
    brightness,
    colour,
    contrast,
    equalize,
    hue,
    invert,
    posterize,
    sharpness,
    solarize,
)
from labelsift.deep.augment.geometry import rotate, shear_x, shear_y, translate_x, translate_y

# The amount at level 0, what level 9 adds, and whether it may be taken away instead.
_SCALES: dict[Operation, tuple[float, float, bool]] = {
    **dict.fromkeys([invert, autocontrast, equalize], (0, 0, False)),
    **dict.fromkeys([brightness, colour, contrast, sharpness], (1, 0.9, True)),
    **dict.fromkeys([shear_x, shear_y], (0, 0.3, True)),
    **dict.fromkeys([translate_x, translate_y], (0, 0.453, True)),
    rotate: (0, 30, True),
    posterize: (8, -4, False),
    solarize: (256, -256, False),
}

# AutoAugment's CIFAR-10 sub-policies: two steps of operation, probability and level.
_SUB_POLICIES: list[list[tuple[Operation, float, int]]] = [
    [(invert, 0.1, 0), (contrast, 0.2, 6)],
    [(rotate, 0.7, 2), (translate_x, 0.3, 9)],
    [(sharpness, 0.8, 1), (sharpness, 0.9, 3)],
    [(shear_y, 0.5, 8), (translate_y, 0.7, 9)],
    [(autocontrast, 0.5, 0), (equalize, 0.9, 0)],
    [(shear_y, 0.2, 7), (posterize, 0.3, 7)],
    [(colour, 0.4, 3), (brightness, 0.6, 7)],
    [(sharpness, 0.3, 9), (brightness, 0.7, 9)],
    [(equalize, 0.6, 0), (equalize, 0.5, 0)],
    [(contrast, 0.6, 7), (sharpness, 0.6, 5)],
    [(colour, 0.7, 7), (translate_x, 0.5, 8)],
    [(equalize, 0.3, 0), (autocontrast, 0.4, 0)],
    [(translate_y, 0.4, 3), (sharpness, 0.2, 6)],
    [(brightness, 0.9, 6), (colour, 0.2, 8)],
    [(solarize, 0.5, 2), (invert, 0.0, 0)],
    [(equalize, 0.2, 0), (autocontrast, 0.6, 0)],
    [(equalize, 0.2, 0), (equalize, 0.6, 0)],
    [(colour, 0.9, 9), (equalize, 0.6, 0)],
    [(autocontrast, 0.8, 0), (solarize, 0.2, 8)],
    [(brightness, 0.1, 3), (colour, 0.7, 0)],
    [(solarize, 0.4, 5), (autocontrast, 0.9, 0)],
    [(translate_y, 0.9, 9), (translate_y, 0.7, 9)],
    [(autocontrast, 0.9, 0), (solarize, 0.8, 3)],
    [(equalize, 0.8, 0), (invert, 0.1, 0)],
    [(translate_y, 0.7, 9), (autocontrast, 0.9, 0)],
]
_STEPS = torch.tensor(
    [
        [(list(_SCALES).index(step[0]), *step[1:], *_SCALES[step[0]]) for step in steps]
        for steps in _SUB_POLICIES
    ],
    device="cpu",
)

# The least and the greatest amount.
_RANDAUGMENT: dict[Operation, tuple[float, float]] = {
    **dict.fromkeys([autocontrast, equalize], (0, 0)),
    **dict.fromkeys([brightness, colour, contrast, sharpness], (0.05, 0.95)),
    **dict.fromkeys([shear_x, shear_y, translate_x, translate_y], (-0.3, 0.3)),
    rotate: (-30, 30),
    posterize: (3.5, 8.5),  # rounds to 4 to 8 bits, each as likely
    solarize: (0, 256),
}
_COLOUR_JITTER: dict[Operation, tuple[float, float]] = {
    **dict.fromkeys([brightness, contrast, colour], (0.6, 1.4)),
    hue: (-0.1, 0.1),
}


def autoaugment(images: Tensor, generator: Generator) -> Tensor:
    """One of the sub-policies that Cubuk et al. 2019 found for CIFAR-10."""
    size = (len(images),)
    for step in _STEPS[pick(len(_STEPS), size, generator)].unbind(1):
        operation, probability, level, start, reach, signed = step.unbind(1)
        choices = operation.long().where(chance(probability, size, generator), SKIP)
        sign = 1 - 2 * signed * chance(0.5, size, generator)
        images = apply_each(images, list(_SCALES), choices, start + sign * reach * level / 9)
    return images


def randaugment(images: Tensor, generator: Generator) -> Tensor:
    """Cubuk et al. 2020, in ProMix's form: three operations, or identities, at random strength."""
    for choices in pick(len(_RANDAUGMENT) + 1, (3, len(images)), generator) + SKIP:
        images = _apply_within(images, _RANDAUGMENT, choices, generator)
    return images


def distort_colours(images: Tensor, generator: Generator) -> Tensor:
    """SimCLR's: four changes in random order for 80% of the images, then greyscale for 20%."""
    size = (len(images),)
    orders = uniform(0, 1, (len(_COLOUR_JITTER), *size), generator).argsort(0)
    for choices in orders.where(chance(0.8, size, generator), SKIP):
        images = _apply_within(images, _COLOUR_JITTER, choices, generator)
    greyed = torch.where(chance(0.2, size, generator), 0, SKIP)
    return apply_each(images, [colour], greyed, torch.zeros(size))


def _apply_within(
    images: Tensor,
    ranges: dict[Operation, tuple[float, float]],
    choices: Tensor,
    generator: Generator,
) -> Tensor:
    low, high = torch.tensor(list(ranges.values()))[choices].unbind(1)
    amounts = low.lerp(high, uniform(0, 1, low.shape, generator))
    return apply_each(images, list(ranges), choices, amounts)

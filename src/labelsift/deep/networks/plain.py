"""Networks without shortcuts."""

from itertools import pairwise
from math import prod

from torch import nn

from labelsift.common.errors import InputError
from labelsift.deep.networks.blocks import activation, conv
from labelsift.deep.networks.network import Network, Shape, pooled


def linear(shape: Shape, n_classes: int) -> Network:
    return Network(nn.Sequential(nn.Flatten()), nn.Linear(prod(shape), n_classes))


def mlp(shape: Shape, n_classes: int) -> Network:
    width = 256
    stages = [
        nn.Sequential(nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(True))
        for inputs in (prod(shape), width)
    ]
    return Network(nn.Sequential(nn.Flatten(), *stages), nn.Linear(width, n_classes))


def small_cnn(shape: Shape, n_classes: int) -> Network:
    """For CPUs. Pooling comes before normalisation, which then has a quarter of the work."""

    def halving(inputs: int, outputs: int) -> nn.Module:
        pool = nn.MaxPool2d(2, ceil_mode=True)
        return nn.Sequential(conv(inputs, outputs, 3), pool, *activation(outputs))

    stages = [
        halving(shape[0], 32),
        halving(32, 32),
        halving(32, 64),
        nn.Sequential(conv(64, 128, 3), *activation(128)),
    ]
    return pooled(stages, 128, n_classes)


def cnn9(shape: Shape, n_classes: int) -> Network:
    """The 9-layer network of Co-teaching (Han et al. 2018)."""
    if min(shape[1:]) < 28:
        raise InputError(
            f"cnn9 needs images of at least 28×28, and these are {shape[1]}×{shape[2]}. "
            "Use larger images, or small-cnn."
        )

    def stage(*widths: int, padding: int) -> nn.Sequential:
        layers = nn.Sequential()
        for inputs, outputs in pairwise(widths):
            layers.append(nn.Conv2d(inputs, outputs, 3, padding=padding))
            layers.extend([nn.BatchNorm2d(outputs), nn.LeakyReLU(0.01, inplace=True)])
        return layers

    stages: list[nn.Module] = [
        stage(shape[0], 128, 128, 128, padding=1).extend([nn.MaxPool2d(2), nn.Dropout2d(0.25)]),
        stage(128, 256, 256, 256, padding=1).extend([nn.MaxPool2d(2), nn.Dropout2d(0.25)]),
        stage(256, 512, 256, 128, padding=0),
    ]
    return pooled(stages, 128, n_classes)

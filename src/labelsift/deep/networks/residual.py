"""Residual networks. All but ResNet-50 are in their CIFAR form, with no early downsampling."""

from collections.abc import Callable, Sequence
from functools import partial

from torch import nn

from labelsift.deep.networks.blocks import (
    Basic,
    BiasedWide,
    Bottleneck,
    PreActivated,
    activation,
    conv,
)
from labelsift.deep.networks.network import Network, Shape, pooled

_WIDTHS = (64, 128, 256, 512)


def resnet(
    shape: Shape, n_classes: int, depths: Sequence[int], widths: Sequence[int] = _WIDTHS
) -> Network:
    stem = nn.Sequential(conv(shape[0], widths[0], 3), *activation(widths[0]))
    return pooled([stem, *_stages(Basic, widths[0], widths, depths)], widths[-1], n_classes)


def resnet50(shape: Shape, n_classes: int) -> Network:
    stem = nn.Sequential(conv(shape[0], 64, 7, 2), *activation(64), nn.MaxPool2d(3, 2, 1))
    stages = _stages(Bottleneck, 64, (256, 512, 1024, 2048), (3, 4, 6, 3))
    return pooled([stem, *stages], 2048, n_classes)


def preact_resnet18(shape: Shape, n_classes: int, textbook: bool = False) -> Network:
    stem = nn.Sequential(conv(shape[0], 64, 3))
    stages = _stages(partial(PreActivated, raw_identity=textbook), 64, _WIDTHS, (2, 2, 2, 2))
    if textbook:
        stages[-1].extend(activation(512))
    else:
        stem.extend(activation(64))
    return pooled([stem, *stages], 512, n_classes)


def wide_resnet28(shape: Shape, n_classes: int, factor: int, biased: bool = False) -> Network:
    widths = [16 * factor, 32 * factor, 64 * factor]
    stem = conv(shape[0], 16, 3, bias=biased)
    stages = _stages(BiasedWide if biased else PreActivated, 16, widths, (4, 4, 4))
    stages[-1].extend(activation(widths[-1]))
    return pooled([stem, *stages], widths[-1], n_classes)


def _stages(
    block: Callable[[int, int, int], nn.Module],
    inputs: int,
    widths: Sequence[int],
    depths: Sequence[int],
) -> list[nn.Sequential]:
    """Each stage after the first halves the side."""
    stages: list[nn.Sequential] = []
    for width, depth in zip(widths, depths, strict=True):
        first = block(inputs, width, 2 if stages else 1)
        stages.append(nn.Sequential(first, *(block(width, width, 1) for _ in range(depth - 1))))
        inputs = width
    return stages

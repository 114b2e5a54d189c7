"""From whatever the user names to a `Network`."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path

from torch import nn

from labelsift.common.errors import InputError
from labelsift.deep.networks.backbones import Statistics, backbone, backbone_statistics
from labelsift.deep.networks.network import Network, Shape
from labelsift.deep.networks.own import adopt
from labelsift.deep.networks.plain import cnn9, linear, mlp, small_cnn
from labelsift.deep.networks.residual import preact_resnet18, resnet, resnet50, wide_resnet28

NETWORKS: dict[str, Callable[[Shape, int], Network]] = {
    "preact-resnet18": preact_resnet18,
    "preact-resnet18-textbook": partial(preact_resnet18, textbook=True),
    "resnet18": partial(resnet, depths=(2, 2, 2, 2)),
    "resnet34": partial(resnet, depths=(3, 4, 6, 3)),
    "resnet32": partial(resnet, depths=(5, 5, 5), widths=(16, 32, 64)),
    "resnet50": resnet50,
    "wrn-28-10": partial(wide_resnet28, factor=10, biased=True),
    "wrn-28-10-plain": partial(wide_resnet28, factor=10),
    "wrn-28-2": partial(wide_resnet28, factor=2),
    "cnn9": cnn9,
    "small-cnn": small_cnn,
    "mlp": mlp,
    "linear": linear,
}
_FOR_TABLES = ("mlp", "linear")


def build_network(
    network: str | nn.Module | Callable[[], nn.Module],
    shape: Shape,
    n_classes: int,
    *,
    pretrained: bool = True,
) -> Network:
    """A network in training mode, with new weights drawn from torch's global generator.

    `network` is a key of `NETWORKS`, a Hugging Face image model or its folder, a module from
    inputs to logits (which is copied, weights and all), or a function that makes such a module.
    Without `pretrained`, a Hugging Face model is built from its configuration alone.
    """
    shape = tuple(shape)
    if not isinstance(network, str):
        module = network() if callable(network) and not isinstance(network, nn.Module) else network
        if not isinstance(module, nn.Module):
            raise InputError(
                f"A {type(module).__name__} is no network. "
                "Give a name, an nn.Module or a function that returns one."
            )
        return adopt(deepcopy(module), shape, n_classes)  # a factory may reuse its layers too
    if network not in NETWORKS and not _is_backbone(network):
        raise InputError(
            f"There is no network {network!r}. Choose one of {', '.join(NETWORKS)}, "
            "or name a Hugging Face model such as facebook/dinov2-small."
        )
    if len(shape) != 3 and network not in _FOR_TABLES:
        raise InputError(
            f"The network {network!r} is for images. For this data, use "
            f"{' or '.join(_FOR_TABLES)}. For an array of pixels there is `labelsift.deep.fit`."
        )
    if network in NETWORKS:
        return NETWORKS[network](shape, n_classes)
    return backbone(network, shape, n_classes, pretrained)


def input_statistics(name: object) -> Statistics | None:
    """The mean, deviation and side that a pretrained backbone expects; None for other networks."""
    return backbone_statistics(name) if isinstance(name, str) and _is_backbone(name) else None


def _is_backbone(name: str) -> bool:
    return name not in NETWORKS and ("/" in name or (name != "" and Path(name).is_dir()))

"""Pretrained image backbones from Hugging Face."""

import inspect
import json
from typing import Any

import torch
from torch import Tensor, nn

from labelsift.common.errors import InputError
from labelsift.deep.networks.network import Network, Shape
from labelsift.features.models import model_file
from labelsift.features.pretrained import load_pretrained

Statistics = tuple[tuple[float, ...], tuple[float, ...], int]
"""Each channel's mean and deviation, for pixels in [0, 1], and the side of the images."""


class Pooled(nn.Module):
    """A transformers model, as a map from images to (batch, width)."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        stretches = "interpolate_pos_encoding" in inspect.signature(model.forward).parameters
        self.options = {"interpolate_pos_encoding": True} if stretches else {}

    def forward(self, images: Tensor) -> Tensor:
        outputs = self.model(pixel_values=images, **self.options)
        if getattr(outputs, "pooler_output", None) is not None:
            return outputs.pooler_output.flatten(1)
        hidden = outputs.last_hidden_state
        return hidden[:, 0] if hidden.ndim == 3 else hidden.mean((2, 3))


class BackboneNetwork(Network):
    def last_stage(self) -> nn.Module:
        """The last of the encoder's stages, or of its transformer layers."""
        lists = (part for part in self.body.modules() if isinstance(part, nn.ModuleList))
        return next(lists, self.body)[-1]


def backbone(name: str, shape: Shape, n_classes: int, pretrained: bool) -> Network:
    model = _load(name, pretrained)
    for key, parameter in model.named_parameters():
        if key.endswith("mask_token"):  # never used here, which distributed training would refuse
            parameter.requires_grad_(False)
    body = nn.Sequential(Pooled(model)).eval()
    try:
        with torch.no_grad():
            width = body(torch.zeros(1, *shape)).shape[1]
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"The model {name!r} cannot take images of shape {shape}. "
            "Use the size that it was trained at."
        ) from error
    return BackboneNetwork(body, nn.Linear(width, n_classes)).train()


def backbone_statistics(name: str) -> Statistics:
    model_file(name, "config.json")  # so that a wrong name or no connection is said to be that
    try:
        path = model_file(name, "preprocessor_config.json")
    except InputError as error:
        raise InputError(
            f"Cannot get preprocessor_config.json for {name!r}. Use an image model made for "
            "transformers, such as microsoft/resnet-50; timm's are not."
        ) from error
    try:
        settings = json.loads(path.read_bytes())
        cropped = settings.get("do_center_crop", True) and settings.get("crop_size")
        size = cropped or settings["size"]
        side = size.get("height") or size["shortest_edge"] if isinstance(size, dict) else size
        if not settings.get("do_normalize", True):
            return (0.0,) * 3, (1.0,) * 3, int(side)
        return tuple(settings["image_mean"]), tuple(settings["image_std"]), int(side)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} does not give image_mean, image_std and size. Add them, or use another model."
        ) from error


def _load(name: str, pretrained: bool) -> Any:
    model = load_pretrained(name, pretrained)
    model = getattr(model, "vision_model", model)  # CLIP and its kin also hold a text model
    if model.main_input_name != "pixel_values":
        raise InputError(f"{name!r} is no image model. Use one such as facebook/dinov2-small.")
    # ViT's checkpoints leave this layer out, and it would scramble the class token.
    if hasattr(getattr(model, "pooler", None), "dense"):
        model.pooler = None
    return model

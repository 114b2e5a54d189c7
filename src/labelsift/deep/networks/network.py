"""The form that every network takes: a body that gives features, and a linear head."""

import torch
from torch import Tensor, nn

Shape = tuple[int, ...]
"""Of one input: (channels, height, width) for images, (columns,) for tables and embeddings."""


class Network(nn.Module):
    layout = torch.channels_last
    """How its kernels are to lie in memory."""

    def __init__(self, body: nn.Sequential, head: nn.Linear) -> None:
        super().__init__()
        self.body = body
        self.head = head
        self.width = head.in_features

    def features(self, inputs: Tensor) -> Tensor:
        """What the head reads: (batch, width)."""
        return self.body(inputs)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head(self.features(inputs))

    def last_stage(self) -> nn.Module:
        """The body's last stage with weights; the body itself, if it has none."""
        stages = weighted_children(self.body)
        return stages[-1] if stages else self.body


def weighted_children(module: nn.Module) -> list[nn.Module]:
    """The children that hold a weight matrix or a kernel, which a lone normalisation does not."""
    return [child for child in module.children() if any(p.ndim > 1 for p in child.parameters())]


def pooled(stages: list[nn.Module], width: int, n_classes: int) -> Network:
    """Convolutional stages, then the mean over positions, so that any image size will do."""
    body = nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return Network(body, nn.Linear(width, n_classes))


def reset(module: nn.Module) -> None:
    """Draw new weights in place, from torch's global generator, and forget running statistics."""
    for part in module.modules():
        for name in ("reset_parameters", "_reset_parameters"):  # the second is attention's
            if hasattr(part, name):
                getattr(part, name)()

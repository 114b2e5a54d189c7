"""The blocks of residual networks."""

from torch import Tensor, nn


def conv(inputs: int, outputs: int, size: int, stride: int = 1, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=bias)


def activation(width: int) -> list[nn.Module]:
    return [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]


class Basic(nn.Module):
    """He et al. 2016, "Deep residual learning": the ReLU follows the sum."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(*self.layers(inputs, outputs, stride), nn.BatchNorm2d(outputs))
        self.shortcut = nn.Sequential()
        if stride > 1 or inputs != outputs:
            self.shortcut.extend([conv(inputs, outputs, 1, stride), nn.BatchNorm2d(outputs)])

    @staticmethod
    def layers(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
        return [conv(inputs, outputs, 3, stride), *activation(outputs), conv(outputs, outputs, 3)]

    def forward(self, inputs: Tensor) -> Tensor:
        return (self.branch(inputs) + self.shortcut(inputs)).relu_()


class Bottleneck(Basic):
    """With the stride in the 3×3 convolution, as in torchvision."""

    @staticmethod
    def layers(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
        narrow = outputs // 4
        return [
            conv(inputs, narrow, 1),
            *activation(narrow),
            conv(narrow, narrow, 3, stride),
            *activation(narrow),
            conv(narrow, outputs, 1),
        ]


class PreActivated(nn.Module):
    """He et al. 2016, "Identity mappings": normalisation and ReLU precede each convolution.

    With `raw_identity`, a shortcut that keeps the shape carries the block's input, as in the
    paper. Without, it carries the activated input, as in the code of DivideMix and its heirs.
    """

    def __init__(self, inputs: int, outputs: int, stride: int, raw_identity: bool = True) -> None:
        super().__init__()
        reshapes = stride > 1 or inputs != outputs
        self.activate = nn.Sequential(*activation(inputs))
        self.branch = nn.Sequential(*Basic.layers(inputs, outputs, stride))
        self.shortcut = conv(inputs, outputs, 1, stride) if reshapes else nn.Identity()
        self.raw = raw_identity and not reshapes

    def forward(self, inputs: Tensor) -> Tensor:
        activated = self.activate(inputs)
        return self.branch(activated) + self.shortcut(inputs if self.raw else activated)


class BiasedWide(nn.Module):
    """The wide block of NTS's code: biases, dropout, and the stride in the second convolution."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            *activation(inputs),
            conv(inputs, outputs, 3, bias=True),
            nn.Dropout(0.2),
            *activation(outputs),
            conv(outputs, outputs, 3, stride, bias=True),
        )
        reshapes = stride > 1 or inputs != outputs
        self.shortcut = conv(inputs, outputs, 1, stride, bias=True) if reshapes else nn.Identity()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.branch(inputs) + self.shortcut(inputs)

"""Turn deep greys and transparency into plain RGB, alike for all images of a set."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from PIL.Image import Image

_LEAST_LIT = 1 / 15  # twelve bits among sixteen lie below
_MOST_WIDER = 20
_LIGHT = 200


class Shading(NamedTuple):
    """The values that are black and white in images of 16 bits or floats."""

    black: float = 0
    white: float = 65_535


def needs_shading(picture: Image) -> bool:
    return _is_deep(picture) or picture.has_transparency_data


def shading_of(pictures: Iterable[Image]) -> Shading:
    """Wide enough for all but the odd one."""
    if not (own := [_own_range(_greys(picture)) for picture in pictures if _is_deep(picture)]):
        return Shading()
    blacks, whites = np.transpose(own)
    # A value such as -9999 may stand for no data.
    usual = whites - blacks <= _MOST_WIDER * np.median(whites - blacks)
    return Shading(float(np.quantile(blacks[usual], 0.01)), float(np.quantile(whites[usual], 0.99)))


def in_rgb(picture: Image, shading: Shading | None) -> Image:
    """Without a `shading` each image is stretched alone, and lies on grey."""
    from PIL import Image

    if _is_deep(picture):  # Pillow would clip the greys, not scale them
        picture = Image.fromarray(_in_eight_bits(_greys(picture), shading))
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
        backdrop = "white" if shading and _is_dark(picture) else "gray"
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, backdrop), picture)
    return picture.convert("RGB")


def _is_dark(drawing: Image) -> bool:
    from PIL import ImageStat

    drawn = ImageStat.Stat(drawing.convert("L"), drawing.getchannel("A"))
    return drawn.sum[0] <= _LIGHT * drawn.count[0]


def _is_deep(picture: Image) -> bool:
    return picture.mode.startswith(("I", "F"))


def _greys(picture: Image) -> np.ndarray:
    return np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)


def _own_range(greys: np.ndarray) -> Shading:
    """From 0 to the brightest, unless an offset or a few hot pixels would flatten the rest."""
    black, white = float(greys.min(initial=0)), float(greys.max())
    low, high = np.quantile(greys, [0.001, 0.999]).tolist()
    if span := high - low:
        black, white = max(black, low - span), min(white, high + span)
    return Shading(black, white)


def _in_eight_bits(greys: np.ndarray, shading: Shading | None) -> np.ndarray:
    """A picture that would come out black or white is on another scale than its set. A dark frame,
    which has no contrast, is not."""
    black, white = shading or _own_range(greys)
    too_dark = 2 * greys.min() < greys.max() < black + _LEAST_LIT * (white - black)
    if too_dark or np.median(greys) > 2 * white - black:
        black, white = _own_range(greys)
    return ((greys - black) * (255 / max(white - black, 1e-9))).clip(0, 255).astype(np.uint8)

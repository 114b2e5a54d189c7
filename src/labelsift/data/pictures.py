"""Decode the cells of an image column."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelsift.common.errors import missing_extra
from labelsift.common.parallel import thread_map
from labelsift.data.limits import MAX_PIXELS
from labelsift.data.names import listing

if TYPE_CHECKING:
    from PIL.Image import Image

Cell = Path | bytes | None

_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff"),
    *(".webp", ".avif", ".ppm", ".pgm", ".heic"),
)


def is_picture_name(name: str) -> bool:
    short = len(name) < 1000 and all(
        len(part.encode(errors="replace")) < 256 for part in name.split("/")
    )
    return short and name.lower().endswith(_SUFFIXES)


def picture_path(text: str, folder: Path) -> Path:
    """A path from a table's cell, which may have been written on Windows."""
    return folder / text.replace("\\", "/").replace("\0", "")


def picture_bytes(cell: Cell) -> bytes:
    """The encoded image; empty where it is missing."""
    try:
        return cell.read_bytes() if isinstance(cell, Path) else cell or b""
    except OSError:
        return b""


def open_picture(cell: Cell, side: int) -> Image | None:
    """The upright RGB image, or None if it cannot be read.

    A JPEG may come back scaled down, though not below `side`.
    """
    try:
        from PIL import Image, ImageOps
    except ImportError as error:
        raise missing_extra("images", "Reading images") from error
    try:
        opened = Image.open(io.BytesIO(picture_bytes(cell)))
        if opened.width * opened.height > MAX_PIXELS:
            return None
        opened.draft("RGB", (side, side))
        picture = ImageOps.exif_transpose(opened)
        if picture.mode.startswith(("I", "F")):  # Pillow would clip deep greys, not scale them
            picture = Image.fromarray(_in_eight_bits(np.asarray(picture, np.float32)))
        if picture.has_transparency_data:
            backdrop = Image.new("RGBA", picture.size, "gray")
            picture = Image.alpha_composite(backdrop, picture.convert("RGBA"))
        return picture.convert("RGB")
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return None


def unreadable_pictures(cells: Sequence[Cell]) -> tuple[np.ndarray, str]:
    """A mask of the cells without an image that can be read, and a sentence on them, if any."""
    unread = np.array(list(thread_map(lambda cell: not open_picture(cell, 16), cells)))
    found = ((row, cells[row]) for row in np.flatnonzero(unread))
    names = [cell.name if isinstance(cell, Path) else f"row {row}" for row, cell in found]
    note = f"Images that are missing or cannot be read: {len(names):,}, as {listing(names, 3)}."
    return unread, note if names else ""


def square_picture(cell: Cell, side: int, sharp: bool = False) -> Image | None:
    """`open_picture`, scaled to that side each way."""
    if not (picture := open_picture(cell, side)):
        return None
    from PIL.Image import Resampling

    method = Resampling.LANCZOS if sharp else Resampling.BICUBIC
    return picture.resize((side, side), method, reducing_gap=3)


def _in_eight_bits(grey: np.ndarray) -> np.ndarray:
    """From 0 to the brightest, unless an offset or a few hot pixels would flatten the rest."""
    grey = np.nan_to_num(grey, posinf=0, neginf=0)
    black, white = float(grey.min(initial=0)), float(grey.max())
    low, high = np.quantile(grey, [0.001, 0.999]).tolist()
    if span := high - low:
        black, white = max(black, low - span), min(white, high + span)
    return ((grey - black) * (255 / max(white - black, 1e-9))).clip(0, 255).astype(np.uint8)

"""Decode the cells of an image column."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from labelsift.common.errors import missing_extra
from labelsift.common.parallel import thread_map
from labelsift.data.limits import MAX_PIXELS
from labelsift.data.names import listing
from labelsift.data.shading import Shading, in_rgb, needs_shading, shading_of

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


def open_picture(cell: Cell, side: int, shading: Shading | None = None) -> Image | None:
    """The upright RGB image, or None if it cannot be read.

    A JPEG may come back scaled down, though not below `side`.
    """
    with suppress(ValueError):  # a mode that has no conversion
        if picture := _decoded(cell, side):
            return in_rgb(picture, shading)
    return None


def square_picture(
    cell: Cell, side: int, shading: Shading | None = None, sharp: bool = False
) -> Image | None:
    """`open_picture`, scaled to that side each way."""
    if not (picture := open_picture(cell, side, shading)):
        return None
    from PIL.Image import Resampling

    method = Resampling.LANCZOS if sharp else Resampling.BICUBIC
    return picture.resize((side, side), method, reducing_gap=3)


def usual_side(cells: Sequence[Cell]) -> int:
    """The shorter one, from a sample. It is exact up to 224 pixels, and 0 if none can be read."""
    return _first_look(cells)[0]


def survey_pictures(cells: Sequence[Cell]) -> tuple[int, Shading | None]:
    """The `usual_side`, and any shading needed, which takes a larger sample."""
    side, needed = _first_look(cells)
    return side, shading_of(_sample(cells, 200)) if needed else None


def unreadable_pictures(cells: Sequence[Cell]) -> tuple[np.ndarray, str]:
    """A mask of the cells without an image that can be read, and a sentence on them, if any."""
    unread = np.array(list(thread_map(lambda cell: not open_picture(cell, 16), cells)), bool)
    found = ((row, cells[row]) for row in np.flatnonzero(unread))
    names = [cell.name if isinstance(cell, Path) else f"row {row}" for row, cell in found]
    note = f"Images that are missing or cannot be read: {len(names):,}, as {listing(names, 3)}."
    return unread, note if names else ""


def _first_look(cells: Sequence[Cell]) -> tuple[int, bool]:
    found = [(min(picture.size), needs_shading(picture)) for picture in _sample(cells, 32)]
    sides, needs = np.transpose(found or [(0, False)])
    return int(np.median(sides)), bool(needs.any())


def _sample(cells: Sequence[Cell], count: int) -> Iterator[Image]:
    rows = np.random.default_rng(0).permutation(len(cells))[:count]
    return filter(None, (_decoded(cells[row], 224) for row in rows))


def _decoded(cell: Cell, side: int) -> Image | None:
    try:
        from PIL import Image, ImageOps
    except ImportError as error:
        raise missing_extra("images", "Reading images") from error
    try:
        opened = Image.open(io.BytesIO(picture_bytes(cell)))
        if opened.width * opened.height > MAX_PIXELS:
            return None
        opened.draft("RGB", (side, side))
        return ImageOps.exif_transpose(opened)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return None

"""Embed images with DINOv2."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.common.errors import InputError, missing_extra
from labelsift.common.parallel import blocks, cores, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.data.pictures import Cell, picture_bytes, square_picture, survey_pictures, usual_side
from labelsift.data.shading import Shading
from labelsift.features.cache import Batches, cached_embeddings, content_key
from labelsift.features.gpu import IMAGES_A_BATCH, Encoder, image_encoder
from labelsift.features.models import (
    PATCH,
    WEIGHTS,
    has_registers,
    identity,
    model_file,
    open_session,
)

PHOTO_MODEL, THUMBNAIL_MODEL = "facebook/dinov2-small", "facebook/dinov2-with-registers-base"
_SIDE, _SIDE_WITH_REGISTERS, _THUMBNAIL_SIDE, _THUMBNAIL_MARGIN = 224, 196, 84, 28
_MIDDLE = 4  # of the ten patches along a thumbnail
_GRAPH_VERSION = 4  # part of the cache's key: raise it when the vectors change
_WORTH_A_GPU = 300  # images that a core embeds while torch and transformers would load
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Frame(NamedTuple):
    """The square that the encoder sees, and the margin within it, in pixels.

    The margin is grey. For a model with registers it only sets the positions, and costs nothing.
    """

    side: int
    margin: int = 0
    shading: Shading | None = None
    middle: int = 0
    """The side, in patches, of the square that is read beside the class token. A thumbnail's
    subject lies there."""


def choose_image_model(*columns: Sequence[Cell]) -> str:
    """Thumbnails need few patches, which leaves time for a larger model."""
    if all(0 < usual_side(cells) <= _THUMBNAIL_SIDE for cells in columns):
        with suppress(InputError):  # offline, the other may be on the disk
            model_file(THUMBNAIL_MODEL, WEIGHTS)
            return THUMBNAIL_MODEL
    return PHOTO_MODEL


def choose_frame(cells: Sequence[Cell], model: str) -> Frame:
    """The encoder tells thumbnails apart far better within a margin than blown up to fill it."""
    side, shading = survey_pictures(cells)
    if not 0 < side <= _THUMBNAIL_SIDE:
        return Frame(_SIDE, 0, shading)
    if has_registers(model_file(model, WEIGHTS)):
        return Frame(_SIDE_WITH_REGISTERS, _THUMBNAIL_MARGIN, shading, _MIDDLE)
    return Frame(_SIDE, _THUMBNAIL_MARGIN, shading)


def embed_images(
    cells: Sequence[Cell], frame: Frame, model: str = PHOTO_MODEL, progress: Progress = silent
) -> np.ndarray:
    """A unit vector for each image, and zeros for one that cannot be read."""
    checkpoint = model_file(model, WEIGHTS)
    registers = has_registers(checkpoint)
    unseen = frame.margin if registers else 0
    seen = slice(unseen, frame.side - unseen)
    layout = frame.side, unseen, _tokens((frame.side - 2 * unseen) // PATCH, frame.middle)

    def embed(rows: list[int]) -> Batches:
        worth_it = len(rows) >= _WORTH_A_GPU * cores()
        on_gpu = image_encoder(model, *layout) if worth_it else None
        encode = on_gpu or _cpu_encoder(checkpoint, model, *layout)

        def run(block: slice) -> tuple[list[int], np.ndarray]:
            pixels = np.stack([_pixels(cells[row], frame)[seen, seen] for row in rows[block]])
            readable = np.reshape(pixels.any(axis=(1, 2, 3)), (-1, 1))
            return rows[block], _pooled(encode(pixels)) * readable

        return thread_map(run, blocks(len(rows), IMAGES_A_BATCH if on_gpu else 8))

    keys: list[bytes] = []
    for block in blocks(len(cells), 256):
        keys += [content_key(picture_bytes(cell)) for cell in cells[block]]
        progress("Reading images", len(keys), len(cells))
    settings = f"{identity(checkpoint)}:{frame.side}:{frame.margin}:{_GRAPH_VERSION}"
    settings += ":registers" * registers + f":{frame.shading}" * bool(frame.shading)
    settings += f":middle {frame.middle}" * bool(frame.middle)
    return cached_embeddings(settings, keys, embed, "Embedding images", progress)


def _tokens(grid: int, middle: int) -> np.ndarray:
    """The class token's place, and those of the middle patches, which count from the end."""
    within = slice((grid - middle) // 2, (grid + middle) // 2)
    return np.append(0, np.arange(-grid * grid, 0).reshape(grid, grid)[within, within])


def _pooled(tokens: np.ndarray) -> np.ndarray:
    """The class token counts as much as all the patches."""
    return unit_rows(unit_rows(tokens[:, 0]) + unit_rows(tokens[:, 1:].sum(axis=1)))


def _cpu_encoder(
    checkpoint: Path, model: str, side: int, unseen: int, tokens: np.ndarray
) -> Encoder:
    from safetensors import SafetensorError

    try:
        from labelsift.features import dinov2
    except ImportError as error:
        raise missing_extra("images", "Embedding images") from error
    try:
        session = open_session(dinov2.build(checkpoint, side, unseen, tokens), model)
    except (KeyError, SafetensorError) as error:
        raise InputError(f"{model!r} is not a small, base or large DINOv2 model.") from error
    # In 8 bits a vector depends on its batch, so each image goes alone.
    return lambda images: np.vstack(
        [session.run(None, {"patches": dinov2.patches(image)})[0] for image in images]
    )


def _pixels(cell: Cell, frame: Frame) -> np.ndarray:
    """Normalised, and all zero if the image cannot be read."""
    pixels, inner = np.zeros((frame.side, frame.side, 3), np.float32), frame.side - 2 * frame.margin
    if picture := square_picture(cell, inner, frame.shading, sharp=frame.margin > 0):
        within = slice(frame.margin, frame.margin + inner)
        pixels[within, within] = (np.asarray(picture, np.float32) - _MEAN) / _DEVIATION
    return pixels

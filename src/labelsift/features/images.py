"""Embed images with DINOv2."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.common.errors import InputError, missing_extra
from labelsift.common.parallel import blocks, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.data.pictures import Cell, open_picture, picture_bytes, square_picture
from labelsift.features.cache import Batches, cached_embeddings, content_key
from labelsift.features.models import WEIGHTS, has_gpu, identity, model_file, open_session

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
_SIDE, _THUMBNAIL_SIDE, _THUMBNAIL_MARGIN = 224, 84, 28
_GRAPH_VERSION = 2  # part of the cache's key: raise it when the vectors change
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


class Frame(NamedTuple):
    """The square that the encoder sees, and the grey margin within it, in pixels."""

    side: int
    margin: int = 0


def choose_frame(cells: Sequence[Cell]) -> Frame:
    """The encoder tells thumbnails apart far better on a background than blown up to fill it."""
    sample = (open_picture(cell, _SIDE) for cell in cells[:: max(1, len(cells) // 25)])
    sides = [min(picture.size) for picture in sample if picture]
    return Frame(_SIDE, _THUMBNAIL_MARGIN if sides and np.median(sides) <= _THUMBNAIL_SIDE else 0)


def embed_images(
    cells: Sequence[Cell],
    frame: Frame,
    model: str = DEFAULT_IMAGE_MODEL,
    progress: Progress = silent,
) -> np.ndarray:
    """A unit vector for each image, and zeros for one that cannot be read."""
    checkpoint = model_file(model, WEIGHTS)

    def embed(rows: list[int]) -> Batches:
        from safetensors import SafetensorError

        try:
            from labelsift.features import dinov2
        except ImportError as error:
            raise missing_extra("images", "Embedding images") from error
        try:
            session = open_session(dinov2.build(checkpoint, frame.side, int8=not has_gpu()), model)
        except (KeyError, SafetensorError) as error:
            raise InputError(f"{model!r} is not a small, base or large DINOv2 model.") from error

        def run(block: slice) -> tuple[list[int], np.ndarray]:
            patches = np.stack([_patches(cells[row], frame, dinov2.PATCH) for row in rows[block]])
            # In 8 bits a vector depends on its batch, so the processor takes one image at a time.
            batches = [patches] if has_gpu() else np.split(patches, len(patches))
            tokens = np.vstack([session.run(None, {"patches": b})[0][:, 0] for b in batches])
            return rows[block], unit_rows(tokens) * np.reshape(patches.any(axis=(1, 2)), (-1, 1))

        return thread_map(run, blocks(len(rows), 64 if has_gpu() else 8))

    keys: list[bytes] = []
    for block in blocks(len(cells), 256):
        keys += [content_key(picture_bytes(cell)) for cell in cells[block]]
        progress("Reading images", len(keys), len(cells))
    settings = f"{identity(checkpoint)}:{frame.side}:{frame.margin}:{_GRAPH_VERSION}"
    return cached_embeddings(settings, keys, embed, "Embedding images", progress)


def _patches(cell: Cell, frame: Frame, patch: int) -> np.ndarray:
    grid, margin = frame.side // patch, frame.margin
    tokens = np.zeros((1 + grid * grid, 3 * patch * patch), np.float32)
    if picture := square_picture(cell, frame.side - 2 * margin, sharp=margin > 0):
        pixels = (np.asarray(picture, np.float32) - _MEAN) / _DEVIATION
        pixels = np.pad(pixels, [(margin, margin), (margin, margin), (0, 0)])
        cut = pixels.reshape(grid, patch, grid, patch, 3).transpose(0, 2, 4, 1, 3)
        tokens[1:] = cut.reshape(grid * grid, -1)
    return tokens

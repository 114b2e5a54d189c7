"""Embed images with DINOv2."""

from collections.abc import Sequence

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.common.errors import InputError, missing_extra
from labelsift.common.parallel import blocks, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.data.pictures import Cell, open_picture, picture_bytes, square_picture
from labelsift.features.cache import Batches, cached_embeddings, content_key
from labelsift.features.models import has_gpu, identity, model_file, open_session

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
_SMALL_SIDE, _LARGE_SIDE, _FULL_SIDE = 140, 196, 224
_WEIGHTS, _SMALL_BYTES = "model.safetensors", 120e6
_GRAPH_VERSION = 2  # part of the cache's key: raise it when the vectors change
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255


def choose_side(cells: Sequence[Cell], model: str = DEFAULT_IMAGE_MODEL) -> int:
    """The side in pixels to embed at. Thumbnails gain little from a larger one, but below its
    full side a larger model is no better than the small one."""
    if model != DEFAULT_IMAGE_MODEL and model_file(model, _WEIGHTS).stat().st_size > _SMALL_BYTES:
        return _FULL_SIDE
    sample = (open_picture(cell, _LARGE_SIDE) for cell in cells[:: max(1, len(cells) // 25)])
    sides = [min(picture.size) for picture in sample if picture]
    return _LARGE_SIDE if sides and np.median(sides) > _SMALL_SIDE else _SMALL_SIDE


def embed_images(
    cells: Sequence[Cell], side: int, model: str = DEFAULT_IMAGE_MODEL, progress: Progress = silent
) -> np.ndarray:
    """A unit vector for each image, and zeros for one that cannot be read."""
    checkpoint = model_file(model, _WEIGHTS)

    def embed(rows: list[int]) -> Batches:
        from safetensors import SafetensorError

        try:
            from labelsift.features import dinov2
        except ImportError as error:
            raise missing_extra("images", "Embedding images") from error
        try:
            session = open_session(dinov2.build(checkpoint, side, int8=not has_gpu()), model)
        except (KeyError, SafetensorError) as error:
            raise InputError(f"{model!r} is not a small, base or large DINOv2 model.") from error

        def run(block: slice) -> tuple[list[int], np.ndarray]:
            patches = np.stack([_patches(cells[row], side, dinov2.PATCH) for row in rows[block]])
            # In 8 bits a vector depends on its batch, so the processor takes one image at a time.
            batches = [patches] if has_gpu() else np.split(patches, len(patches))
            tokens = np.vstack([session.run(None, {"patches": b})[0][:, 0] for b in batches])
            return rows[block], unit_rows(tokens) * np.reshape(patches.any(axis=(1, 2)), (-1, 1))

        return thread_map(run, blocks(len(rows), 64 if has_gpu() else 8))

    keys: list[bytes] = []
    for block in blocks(len(cells), 256):
        keys += [content_key(picture_bytes(cell)) for cell in cells[block]]
        progress("Reading images", len(keys), len(cells))
    settings = f"{identity(checkpoint)}:{side}:{_GRAPH_VERSION}"
    return cached_embeddings(settings, keys, embed, "Embedding images", progress)


def _patches(cell: Cell, side: int, patch: int) -> np.ndarray:
    grid = side // patch
    tokens = np.zeros((1 + grid * grid, 3 * patch * patch), np.float32)
    if picture := square_picture(cell, side):
        pixels = (np.asarray(picture, np.float32) - _MEAN) / _DEVIATION
        cut = pixels.reshape(grid, patch, grid, patch, 3).transpose(0, 2, 4, 1, 3)
        tokens[1:] = cut.reshape(grid * grid, -1)
    return tokens

"""DINOv2 as an ONNX graph, with its position table fixed for one image size."""

from pathlib import Path

import numpy as np
from onnx import TensorProto
from PIL import Image
from safetensors.numpy import load_file

from labelsift.features.graphs import Graph

PATCH = 14
_HEAD_WIDTH, _SMALL_WIDTH = 64, 384


def build(checkpoint: Path, side: int) -> bytes:
    """The graph from `patches` (images, 1 + patches, 588) to class tokens (images, 1, width).

    Each image's first patch is zero and stands for the class token.
    """
    graph = Graph(load_file(checkpoint), epsilon=1e-6)
    weights = graph.weights
    projection = weights["embeddings.patch_embeddings.projection.weight"]
    projection = projection.reshape(len(projection), -1).T
    x = graph.op("Add", graph.op("MatMul", "patches", projection), _offsets(weights, side))
    depth = sum(name.endswith("norm1.weight") for name in weights)
    for layer in range(depth):
        # In 8 bits, the small model's first MLP loses the faint shades of flat pictures.
        exact = layer == 0 and projection.shape[1] <= _SMALL_WIDTH
        x = _block(graph, x, f"encoder.layer.{layer}", exact, last=layer == depth - 1)
    return graph.serialised({"patches": (TensorProto.FLOAT, 3)}, graph.norm(x, "layernorm"))


def patches(pixels: np.ndarray) -> np.ndarray:
    """The graph's input for one normalised image of (side, side, 3)."""
    grid = len(pixels) // PATCH
    cut = pixels.reshape(grid, PATCH, grid, PATCH, 3).transpose(0, 2, 4, 1, 3)
    return np.pad(cut.reshape(1, grid * grid, -1), [(0, 0), (1, 0), (0, 0)])


def _block(graph: Graph, x: str, name: str, exact: bool, last: bool) -> str:
    normed = graph.norm(x, f"{name}.norm1")
    key = graph.linear(normed, f"{name}.attention.attention.key")
    value = graph.linear(normed, f"{name}.attention.attention.value")
    if last:  # only the class token is read afterwards
        x, normed = _class_token(graph, x), _class_token(graph, normed)
    query = graph.linear(normed, f"{name}.attention.attention.query")
    gains = [graph.weights[f"{name}.layer_scale{i}.lambda1"] for i in (1, 2)]
    mixed = graph.attention(query, key, value, len(gains[0]) // _HEAD_WIDTH)
    x = graph.op("Add", x, graph.linear(mixed, f"{name}.attention.output.dense", gains[0]))
    hidden = graph.gelu(
        graph.linear(graph.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1", exact=exact)
    )
    return graph.op("Add", x, graph.linear(hidden, f"{name}.mlp.fc2", gains[1], exact))


def _class_token(graph: Graph, x: str) -> str:
    start, stop = np.array([0], np.int64), np.array([1], np.int64)
    return graph.op("Slice", x, start, stop, stop)  # along axis 1


def _offsets(weights: dict[str, np.ndarray], side: int) -> np.ndarray:
    """What is added to each token: its position and its bias."""
    offsets = resampled(weights["embeddings.position_embeddings"][0], side)
    offsets[:1] += weights["embeddings.cls_token"][0]
    offsets[1:] += weights["embeddings.patch_embeddings.projection.bias"]
    return offsets


def resampled(positions: np.ndarray, side: int) -> np.ndarray:
    """The position table for images of that side."""
    trained, grid = round((len(positions) - 1) ** 0.5), side // PATCH
    planes = [Image.fromarray(plane.reshape(trained, trained)) for plane in positions[1:].T]
    resized = [np.asarray(p.resize((grid, grid), Image.Resampling.BICUBIC)).ravel() for p in planes]
    return np.vstack([positions[:1], np.stack(resized, axis=1)])

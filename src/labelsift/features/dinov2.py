"""DINOv2 as an ONNX graph, with its position table fixed for one image size."""

from pathlib import Path

import numpy as np
from onnx import TensorProto
from PIL import Image
from safetensors.numpy import load_file

from labelsift.features.graphs import Graph

PATCH = 14
_HEAD_WIDTH = 64


def build(checkpoint: Path, side: int, int8: bool) -> bytes:
    """The graph from `patches` (images, 1 + patches, 588) to class tokens (images, 1, width).

    Each image's first patch is zero and stands for the class token.
    """
    graph = Graph(load_file(checkpoint), int8, epsilon=1e-6)
    weights = graph.weights
    projection = weights["embeddings.patch_embeddings.projection.weight"]
    projection = projection.reshape(len(projection), -1).T
    x = graph.op("Add", graph.op("MatMul", "patches", projection), _offsets(weights, side // PATCH))
    depth = sum(name.endswith("norm1.weight") for name in weights)
    for layer in range(depth):
        x = _block(graph, x, f"encoder.layer.{layer}", last=layer == depth - 1)
    return graph.serialised({"patches": (TensorProto.FLOAT, 3)}, graph.norm(x, "layernorm"))


def _block(graph: Graph, x: str, name: str, last: bool) -> str:
    normed = graph.norm(x, f"{name}.norm1")
    key = graph.linear(normed, f"{name}.attention.attention.key")
    value = graph.linear(normed, f"{name}.attention.attention.value")
    if last:  # only the class token is read afterwards
        x, normed = _class_token(graph, x), _class_token(graph, normed)
    query = graph.linear(normed, f"{name}.attention.attention.query")
    gains = [graph.weights[f"{name}.layer_scale{i}.lambda1"] for i in (1, 2)]
    mixed = graph.attention(query, key, value, len(gains[0]) // _HEAD_WIDTH)
    x = graph.op("Add", x, graph.linear(mixed, f"{name}.attention.output.dense", gains[0]))
    hidden = graph.gelu(graph.linear(graph.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
    return graph.op("Add", x, graph.linear(hidden, f"{name}.mlp.fc2", gains[1]))


def _class_token(graph: Graph, x: str) -> str:
    start, stop = np.array([0], np.int64), np.array([1], np.int64)
    return graph.op("Slice", x, start, stop, stop)  # along axis 1


def _offsets(weights: dict[str, np.ndarray], grid: int) -> np.ndarray:
    """What is added to each token: its position, resampled to the grid, and its bias."""
    positions = weights["embeddings.position_embeddings"][0]
    trained = round((len(positions) - 1) ** 0.5)
    planes = [Image.fromarray(plane.reshape(trained, trained)) for plane in positions[1:].T]
    resized = [np.asarray(p.resize((grid, grid), Image.Resampling.BICUBIC)).ravel() for p in planes]
    patches = np.stack(resized, axis=1) + weights["embeddings.patch_embeddings.projection.bias"]
    return np.vstack([weights["embeddings.cls_token"][0] + positions[:1], patches])

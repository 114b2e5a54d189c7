"""DINOv2 as an ONNX graph, with its position table fixed for one image size."""

from pathlib import Path

import numpy as np
from onnx import TensorProto
from PIL import Image
from safetensors.numpy import load_file

from labelsift.features.graphs import Graph
from labelsift.features.models import PATCH, REGISTERS

_HEAD_WIDTH, _SMALL_WIDTH = 64, 384
_READERS = {
    "norm1": [f"attention.attention.{part}" for part in ("query", "key", "value")],
    "norm2": ["mlp.fc1"],
}


def build(checkpoint: Path, side: int, unseen: int, tokens: np.ndarray) -> bytes:
    """The graph from `patches` (images, patches, 588) to those `tokens` (images, tokens, width).

    The images are the middle of a square of that side, without a margin of `unseen` pixels.
    """
    graph = Graph(load_file(checkpoint), epsilon=1e-6)
    weights = graph.weights
    depth = sum(name.endswith("norm1.weight") for name in weights)
    projection = weights["embeddings.patch_embeddings.projection.weight"]
    projection = projection.reshape(len(projection), -1).T
    positions = resampled(weights["embeddings.position_embeddings"][0], side, unseen)
    leading = weights["embeddings.cls_token"][0] + positions[:1]
    if REGISTERS in weights:
        leading = np.vstack([leading, weights[REGISTERS][0]])
        _even_out_norms(weights, depth)
    bias = weights["embeddings.patch_embeddings.projection.bias"]
    room = np.array([0, len(leading), 0, 0, 0, 0], np.int64)
    x = graph.op("Pad", graph.op("MatMul", "patches", projection), room)
    x = graph.op("Add", x, np.vstack([leading, positions[1:] + bias]))
    for layer in range(depth):
        # In 8 bits, the small model's first MLP loses the faint shades of flat pictures.
        exact = layer == 0 and projection.shape[1] <= _SMALL_WIDTH
        x = _block(
            graph, x, f"encoder.layer.{layer}", exact, tokens if layer == depth - 1 else None
        )
    return graph.serialised({"patches": (TensorProto.FLOAT, 3)}, graph.norm(x, "layernorm"))


def patches(pixels: np.ndarray) -> np.ndarray:
    """The graph's input for one normalised image of (side, side, 3)."""
    grid = len(pixels) // PATCH
    cut = pixels.reshape(grid, PATCH, grid, PATCH, 3).transpose(0, 2, 4, 1, 3)
    return cut.reshape(1, grid * grid, -1)


def _even_out_norms(weights: dict[str, np.ndarray], depth: int) -> None:
    """Move half of each norm's gain, on a log scale, into the matrices that read it.

    In the models with registers a few gains are so large that 8 bits would lose the other
    channels. The function stays the same (SmoothQuant: Xiao et al., ICML 2023).
    """
    for layer in range(depth):
        for norm, readers in _READERS.items():
            gain, bias = (weights[f"encoder.layer.{layer}.{norm}.{p}"] for p in ("weight", "bias"))
            scale = np.sqrt(np.abs(gain) + np.abs(bias) / 3 + 1e-4)
            gain /= scale
            bias /= scale
            for reader in readers:
                weights[f"encoder.layer.{layer}.{reader}.weight"] *= scale


def _block(graph: Graph, x: str, name: str, exact: bool, only: np.ndarray | None) -> str:
    normed = graph.norm(x, f"{name}.norm1")
    key = graph.linear(normed, f"{name}.attention.attention.key")
    value = graph.linear(normed, f"{name}.attention.attention.value")
    if only is not None:  # no other tokens are read afterwards
        x, normed = (graph.op("Gather", each, only, axis=1) for each in (x, normed))
    query = graph.linear(normed, f"{name}.attention.attention.query")
    gains = [graph.weights[f"{name}.layer_scale{i}.lambda1"] for i in (1, 2)]
    mixed = graph.attention(query, key, value, len(gains[0]) // _HEAD_WIDTH)
    x = graph.op("Add", x, graph.linear(mixed, f"{name}.attention.output.dense", gains[0]))
    hidden = graph.gelu(
        graph.linear(graph.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1", exact=exact)
    )
    return graph.op("Add", x, graph.linear(hidden, f"{name}.mlp.fc2", gains[1], exact))


def resampled(positions: np.ndarray, side: int, unseen: int = 0) -> np.ndarray:
    """The position table for images of that side, less a margin of `unseen` pixels."""
    trained, grid = round((len(positions) - 1) ** 0.5), side // PATCH
    planes = [Image.fromarray(plane.reshape(trained, trained)) for plane in positions[1:].T]
    table = np.stack([p.resize((grid, grid), Image.Resampling.BICUBIC) for p in planes], axis=2)
    seen = slice(unseen // PATCH, grid - unseen // PATCH)
    return np.vstack([positions[:1], table[seen, seen].reshape(-1, len(planes))])

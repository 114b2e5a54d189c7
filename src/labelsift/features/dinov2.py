"""DINOv2 as an ONNX graph, built from the published weights.

Building it here needs no torch, fixes the position table for one image size, and lets the large
products run in 8 bits.
"""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from safetensors.numpy import load_file

PATCH = 14
_HEAD_WIDTH = 64
_EPSILON = 1e-6
_RUNTIME = "com.microsoft"
_SPIKY_WIDTH = 3_072
"""In the hidden layers of base and large, a few tokens are hundreds of times the size of the rest.
One 8-bit scale for all would round the rest to nothing, so there each token gets its own."""


class _Graph:
    def __init__(self, weights: dict[str, np.ndarray], int8: bool) -> None:
        self.weights, self.int8 = weights, int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=_EPSILON)

    def linear(self, x: str, name: str, gain: np.ndarray | float = 1.0) -> str:
        matrix, bias = self.weights[f"{name}.weight"].T * gain, self.weights[f"{name}.bias"] * gain
        if not self.int8:
            return self.op("Add", self.op("MatMul", x, matrix), bias)
        # Seven bits, because processors without VNNI overflow on sums of full 8-bit products.
        step = np.abs(matrix).max(axis=0) / 63 + 1e-12
        quantised = np.round(matrix / step).astype(np.int8), step, np.zeros(len(step), np.int8)
        if matrix.shape[0] < _SPIKY_WIDTH:
            return self.op("DynamicQuantizeMatMul", x, *quantised, bias, domain=_RUNTIME)
        peak = self.op("Max", self.op("ReduceMax", x, axes=[2]), np.ones(1, np.float32))
        levelled = self.op("Div", x, peak)
        product = self.op("DynamicQuantizeMatMul", levelled, *quantised, domain=_RUNTIME)
        return self.op("Add", self.op("Mul", product, peak), bias)

    def class_token(self, x: str) -> str:
        start, stop = np.array([0], np.int64), np.array([1], np.int64)
        return self.op("Slice", x, start, stop, stop)  # along axis 1

    def block(self, x: str, name: str, last: bool) -> str:
        normed = self.norm(x, f"{name}.norm1")
        key = self.linear(normed, f"{name}.attention.attention.key")
        value = self.linear(normed, f"{name}.attention.attention.value")
        if last:  # only the class token is read afterwards
            x, normed = self.class_token(x), self.class_token(normed)
        query = self.linear(normed, f"{name}.attention.attention.query")
        gains = [self.weights[f"{name}.layer_scale{i}.lambda1"] for i in (1, 2)]
        heads = len(gains[0]) // _HEAD_WIDTH
        mixed = self.op("MultiHeadAttention", query, key, value, num_heads=heads, domain=_RUNTIME)
        x = self.op("Add", x, self.linear(mixed, f"{name}.attention.output.dense", gains[0]))
        hidden = self.linear(self.norm(x, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = self.op("Gelu", hidden, domain=_RUNTIME)
        return self.op("Add", x, self.linear(hidden, f"{name}.mlp.fc2", gains[1]))

    def serialised(self, output: str) -> bytes:
        inputs = [helper.make_tensor_value_info("patches", TensorProto.FLOAT, [None] * 3)]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self.nodes, "dinov2", inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=9,
        ).SerializeToString()


def build(checkpoint: Path, side: int, int8: bool) -> bytes:
    """The graph from `patches` (images, 1 + patches, 588) to class tokens (images, 1, width).

    Each image's first patch is zero and stands for the class token.
    """
    weights = {name: w.astype(np.float32) for name, w in load_file(checkpoint).items()}
    graph = _Graph(weights, int8)
    projection = weights["embeddings.patch_embeddings.projection.weight"]
    projection = projection.reshape(len(projection), -1).T
    x = graph.op("Add", graph.op("MatMul", "patches", projection), _offsets(weights, side // PATCH))
    depth = sum(name.endswith("norm1.weight") for name in weights)
    for layer in range(depth):
        x = graph.block(x, f"encoder.layer.{layer}", last=layer == depth - 1)
    return graph.serialised(graph.norm(x, "layernorm"))


def _offsets(weights: dict[str, np.ndarray], grid: int) -> np.ndarray:
    """What is added to each token: its position, resampled to the grid, and its bias."""
    positions = weights["embeddings.position_embeddings"][0]
    trained = round((len(positions) - 1) ** 0.5)
    planes = [Image.fromarray(plane.reshape(trained, trained)) for plane in positions[1:].T]
    resized = [np.asarray(p.resize((grid, grid), Image.Resampling.BICUBIC)).ravel() for p in planes]
    patches = np.stack(resized, axis=1) + weights["embeddings.patch_embeddings.projection.bias"]
    return np.vstack([weights["embeddings.cls_token"][0] + positions[:1], patches])

"""Build an encoder's ONNX graph from its published weights.

That needs no torch, and lets the large products run in 8 bits.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

_RUNTIME = "com.microsoft"
_SPIKY_WIDTH = 3_072
"""In the hidden layers of larger models, a few tokens are hundreds of times the size of the rest.
One 8-bit scale for all would round the rest to nothing, so there each token gets its own."""


class Graph:
    """Each method adds nodes, and gives the name of their output."""

    def __init__(self, weights: dict[str, np.ndarray], epsilon: float) -> None:
        self.weights = {name: w.astype(np.float32, copy=False) for name, w in weights.items()}
        self._epsilon = epsilon
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def op(self, kind: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = [name if isinstance(name, str) else self._constant(name) for name in inputs]
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, array: np.ndarray) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=self._epsilon)

    def linear(self, x: str, name: str, gain: np.ndarray | float = 1.0, exact: bool = False) -> str:
        matrix, bias = self.weights[f"{name}.weight"].T * gain, self.weights[f"{name}.bias"] * gain
        if exact:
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

    def attention(self, query: str, key: str, value: str, heads: int) -> str:
        return self.op("MultiHeadAttention", query, key, value, num_heads=heads, domain=_RUNTIME)

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=_RUNTIME)

    def serialised(self, inputs: dict[str, tuple[int, int]], output: str) -> bytes:
        """`inputs` gives the type and the number of axes of each."""
        given = [helper.make_tensor_value_info(n, t, [None] * a) for n, (t, a) in inputs.items()]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        return helper.make_model(
            helper.make_graph(self._nodes, "encoder", given, outputs, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=9,
        ).SerializeToString()

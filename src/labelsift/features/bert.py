"""A BERT encoder as an ONNX graph."""

from pathlib import Path
from typing import Any

from onnx import TensorProto
from safetensors.numpy import load_file

from labelsift.features.graphs import Graph


def is_bert(config: dict[str, Any]) -> bool:
    """Whether `build` makes the model that this configuration describes."""
    positions = config.get("position_embedding_type", "absolute")
    return (config["model_type"], config["hidden_act"], positions) == ("bert", "gelu", "absolute")


def build(checkpoint: Path, config: dict[str, Any]) -> bytes:
    """The graph from `input_ids` and `position_ids` (texts, tokens) to the tokens' last states."""
    graph = Graph(load_file(checkpoint), config["layer_norm_eps"])
    words, places, kinds = (
        graph.weights[f"embeddings.{kind}_embeddings.weight"]
        for kind in ("word", "position", "token_type")
    )
    offsets = graph.op("Gather", places + kinds[0], "position_ids")
    x = graph.op("Add", graph.op("Gather", words, "input_ids"), offsets)
    x = graph.norm(x, "embeddings.LayerNorm")
    for layer in range(config["num_hidden_layers"]):
        x = _block(graph, x, f"encoder.layer.{layer}", config["num_attention_heads"])
    return graph.serialised(dict.fromkeys(("input_ids", "position_ids"), (TensorProto.INT64, 2)), x)


def _block(graph: Graph, x: str, name: str, heads: int) -> str:
    def added(x: str, branch: str, part: str) -> str:
        total = graph.op("Add", x, graph.linear(branch, f"{name}.{part}.dense"))
        return graph.norm(total, f"{name}.{part}.LayerNorm")

    query, key, value = (
        graph.linear(x, f"{name}.attention.self.{part}") for part in ("query", "key", "value")
    )
    x = added(x, graph.attention(query, key, value, heads), "attention.output")
    return added(x, graph.gelu(graph.linear(x, f"{name}.intermediate.dense")), "output")

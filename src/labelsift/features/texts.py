"""Embed texts with a sentence encoder."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.common.errors import InputError
from labelsift.common.parallel import blocks, cores, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.features.cache import Batches, cached_embeddings, content_key
from labelsift.features.gpu import TOKENS_A_BATCH, Encoder, text_encoder
from labelsift.features.models import WEIGHTS, identity, model_file, open_session

THOROUGH_MODEL, QUICK_MODEL = "intfloat/e5-small-v2", "Xenova/all-MiniLM-L6-v2"
_THOROUGH_BYTES = 1_000_000
_IN_TORCH = {QUICK_MODEL: "sentence-transformers/all-MiniLM-L6-v2"}
_WORTH_A_GPU = 700_000  # bytes that a core embeds while torch and transformers would load
_GRAPHS = (  # those in 8 bits first
    *("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "model_quantized.onnx"),
    *("onnx/model.onnx", "model.onnx"),
)
_MAX_TOKENS = 128  # the n-grams read on from where the encoder stops
_MAX_CHARACTERS = 10 * _MAX_TOKENS


def choose_text_model(texts: Sequence[str]) -> str:
    """The better encoder takes twice as long, so it is for sets that it embeds in seconds."""
    size = 0
    for text in texts:  # at about four bytes a token, of which two mark the ends
        size += 8 + len(text[: 4 * _MAX_TOKENS].encode(errors="replace"))
        if size > _THOROUGH_BYTES:
            return QUICK_MODEL
    return THOROUGH_MODEL


def embed_texts(texts: Sequence[str], model: str, progress: Progress = silent) -> np.ndarray:
    """A unit vector for each text."""
    weights = _weights(model)

    def opening(row: int) -> bytes:
        return texts[row][:_MAX_CHARACTERS].encode(errors="replace")

    def embed(rows: list[int]) -> Batches:
        tokenizer = _tokenizer(model)
        twin = model if weights.name == WEIGHTS else _IN_TORCH.get(model)
        worth_it = sum(len(opening(row)) for row in rows) >= _WORTH_A_GPU * cores()
        on_gpu = text_encoder(twin) if twin and worth_it else None
        encode = on_gpu or _cpu_encoder(weights, model)

        def run(batch: list[tuple[int, list[int]]]) -> tuple[list[int], np.ndarray]:
            ids = np.array([tokens for _, tokens in batch], np.int64)
            return [row for row, _ in batch], unit_rows(encode(ids))

        for block in blocks(len(rows), 20_000):
            encoded = tokenizer.encode_batch_fast([opening(row).decode() for row in rows[block]])
            tokenised = [(row, e.ids or [0]) for row, e in zip(rows[block], encoded, strict=True)]
            yield from thread_map(run, _batches(tokenised, TOKENS_A_BATCH if on_gpu else 384))

    keys = [content_key(opening(row)) for row in range(len(texts))]
    settings = f"{identity(weights)}:{_MAX_TOKENS}"
    return cached_embeddings(settings, keys, embed, "Embedding texts", progress)


def _tokenizer(model: str) -> Any:
    from tokenizers import Tokenizer

    path = model_file(model, "tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # it raises nothing more exact
        raise InputError(f"Cannot load the model {model!r}: {path} looks damaged.") from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)
    return tokenizer


def _cpu_encoder(weights: Path, model: str) -> Encoder:
    session = open_session(_built(weights, model) if weights.name == WEIGHTS else weights, model)
    wanted = [entry.name for entry in session.get_inputs()]

    def encode(ids: np.ndarray) -> np.ndarray:
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        feed["position_ids"] = ids * 0 + np.arange(ids.shape[1])
        states = session.run(None, {name: feed[name] for name in wanted})[0]
        return states.mean(axis=1) if states.ndim == 3 else states

    return encode


def _weights(model: str) -> Path:
    """A published graph, or else the weights to build one from."""
    if model == THOROUGH_MODEL:  # built here, so as to be in 8 bits on any processor
        return model_file(model, WEIGHTS)
    try:
        return model_file(model, *_GRAPHS)
    except InputError:
        with suppress(InputError):
            return model_file(model, WEIGHTS)
        raise


def _built(weights: Path, model: str) -> bytes:
    from safetensors import SafetensorError

    from labelsift.features import bert

    described = model_file(model, "config.json")
    with suppress(KeyError, SafetensorError, json.JSONDecodeError):
        if bert.is_bert(config := json.loads(described.read_bytes())):
            return bert.build(weights, config)
    raise InputError(f"{model!r} has no model.onnx, and is not a plain BERT encoder.")


def _batches(
    tokenised: list[tuple[int, list[int]]], tokens_a_batch: int
) -> Iterator[list[tuple[int, list[int]]]]:
    """Texts of equal length go together, so no work is spent on padding."""
    by_length: dict[int, list[tuple[int, list[int]]]] = {}
    for entry in tokenised:
        by_length.setdefault(len(entry[1]), []).append(entry)
    for length, entries in by_length.items():
        yield from (entries[block] for block in blocks(len(entries), tokens_a_batch // length))

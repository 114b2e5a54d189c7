"""Embed texts with a sentence encoder in ONNX form."""

from collections.abc import Iterator, Sequence

import numpy as np

from labelsift.common.arrays import unit_rows
from labelsift.common.parallel import blocks, thread_map
from labelsift.common.progress import Progress, silent
from labelsift.features.cache import Batches, cached_embeddings, content_key
from labelsift.features.models import has_gpu, identity, model_file, open_session

DEFAULT_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
_INT8_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "model_quantized.onnx")
_FLOAT_GRAPHS = ("onnx/model.onnx", "model.onnx")
_MAX_TOKENS = 128  # the n-grams read on from where the encoder stops
_MAX_CHARACTERS = 10 * _MAX_TOKENS


def embed_texts(
    texts: Sequence[str], model: str = DEFAULT_TEXT_MODEL, progress: Progress = silent
) -> np.ndarray:
    """A unit vector for each text."""
    names = _FLOAT_GRAPHS + _INT8_GRAPHS if has_gpu() else _INT8_GRAPHS + _FLOAT_GRAPHS
    graph = model_file(model, *names)

    def opening(row: int) -> bytes:
        return texts[row][:_MAX_CHARACTERS].encode(errors="replace")

    def embed(rows: list[int]) -> Batches:
        from tokenizers import Tokenizer

        tokenizer = Tokenizer.from_file(str(model_file(model, "tokenizer.json")))
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_TOKENS)
        session = open_session(graph, model)
        wanted = [entry.name for entry in session.get_inputs()]

        def run(batch: list[tuple[int, list[int]]]) -> tuple[list[int], np.ndarray]:
            ids = np.array([tokens for _, tokens in batch], np.int64)
            feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            states = session.run(None, {name: feed[name] for name in wanted})[0]
            pooled = states.mean(axis=1) if states.ndim == 3 else states
            return [row for row, _ in batch], unit_rows(pooled)

        for block in blocks(len(rows), 20_000):
            encoded = tokenizer.encode_batch_fast([opening(row).decode() for row in rows[block]])
            tokenised = [(row, e.ids or [0]) for row, e in zip(rows[block], encoded, strict=True)]
            yield from thread_map(run, _batches(tokenised, 16_384 if has_gpu() else 384))

    keys = [content_key(opening(row)) for row in range(len(texts))]
    settings = f"{identity(graph)}:{_MAX_TOKENS}"
    return cached_embeddings(settings, keys, embed, "Embedding texts", progress)


def _batches(
    tokenised: list[tuple[int, list[int]]], tokens_a_batch: int
) -> Iterator[list[tuple[int, list[int]]]]:
    """Texts of equal length go together, so no work is spent on padding."""
    by_length: dict[int, list[tuple[int, list[int]]]] = {}
    for entry in tokenised:
        by_length.setdefault(len(entry[1]), []).append(entry)
    for length, entries in by_length.items():
        yield from (entries[block] for block in blocks(len(entries), tokens_a_batch // length))

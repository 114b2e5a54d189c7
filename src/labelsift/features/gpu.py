"""Run an encoder on a GPU, through torch and transformers."""

import shutil
from collections.abc import Callable
from importlib.util import find_spec
from threading import Lock
from typing import Any

import numpy as np

from labelsift.common.errors import InputError
from labelsift.features.pretrained import load_pretrained

IMAGES_A_BATCH, TOKENS_A_BATCH = 64, 16_384

Encoder = Callable[[np.ndarray], np.ndarray]
"""From a batch of token ids to a vector each, or from one of normalised images (rows, height,
width, 3) to a few tokens each."""


def gpu_device() -> str | None:
    """Looking for the driver first spares other machines the import of torch."""
    if not (shutil.which("nvidia-smi") and find_spec("torch") and find_spec("transformers")):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else None


def text_encoder(name: str) -> Encoder | None:
    from labelsift.features.bert import is_bert

    # What the processor cannot run would give models that open only where there is a GPU.
    if (model := _loaded(name, "bert")) is None or not is_bert(model.config.to_dict()):
        return None
    trial = np.zeros((TOKENS_A_BATCH // 32, 32), np.int64)
    return _encoder(model, lambda ids: model(ids).last_hidden_state.float().mean(dim=1), trial)


def image_encoder(name: str, side: int, unseen: int, tokens: np.ndarray) -> Encoder | None:
    if (model := _loaded(name, "dinov2", "dinov2_with_registers")) is None:
        return None
    from labelsift.features.dinov2 import resampled

    # Transformers resamples in another way, and a model must get alike vectors on any machine.
    table = model.embeddings.position_embeddings
    table.data = table.new_tensor(resampled(table[0].numpy(force=True), side, unseen)[None])
    trial = np.zeros((IMAGES_A_BATCH, *[side - 2 * unseen] * 2, 3), np.float32)
    read = tokens.tolist()
    return _encoder(model, lambda x: model(x.permute(0, 3, 1, 2)).last_hidden_state[:, read], trial)


def _loaded(name: str, *kinds: str) -> Any:
    """None without a GPU, or unless transformers reads the model as one of those kinds."""
    if not (device := gpu_device()):
        return None
    try:
        model = load_pretrained(name)
        return model.to(device).eval() if model.config.model_type in kinds else None
    except InputError, RuntimeError:  # the second is a GPU that other programs have filled
        return None


def _encoder(model: Any, vectors_of: Callable[[Any], Any], trial: np.ndarray) -> Encoder | None:
    """None if the GPU is too small or too old for the `trial` batch."""
    import torch

    turn, half = Lock(), model.device.type == "cuda"

    def encode(batch: np.ndarray) -> np.ndarray:
        inputs = torch.from_numpy(batch)
        with turn, torch.inference_mode(), torch.autocast(model.device.type, enabled=half):
            return vectors_of(inputs.to(model.device)).float().cpu().numpy()

    try:
        return encode if np.isfinite(encode(trial)).all() else None
    except RuntimeError:
        return None

"""Load a Hugging Face model into torch: safetensors only, and no remote code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from safetensors import SafetensorError

from labelsift.common.errors import InputError, missing_extra
from labelsift.features.models import WEIGHTS, model_file


def load_pretrained(name: str, with_weights: bool = True) -> Any:
    """In float32. Without weights, it is built from its configuration alone."""
    try:
        from transformers import AutoConfig, AutoModel
    except ImportError as error:
        raise missing_extra("torch", "A pretrained network") from error

    settings = model_file(name, "config.json").parent
    weights = model_file(name, WEIGHTS).parent if with_weights else None
    options = {"trust_remote_code": False, "dtype": "float32"}
    try:
        with _quiet():
            config = AutoConfig.from_pretrained(settings, trust_remote_code=False)
            if weights is None:
                return AutoModel.from_config(config, **options)
            model, report = AutoModel.from_pretrained(
                weights, config=config, use_safetensors=True, output_loading_info=True, **options
            )
    except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
        raise InputError(
            f"Cannot load the model {name!r}: its files are damaged, or it needs code that "
            "transformers lacks. Use another, such as facebook/dinov2-small."
        ) from error
    if missing := [key for key in report["missing_keys"] if not key.startswith("pooler.")]:
        raise InputError(f"The model {name!r} has no weights for {min(missing)}. Use another.")
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    """Transformers would print a progress bar, and a table about the classifier that we drop."""
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()

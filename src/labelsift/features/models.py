"""Find a pretrained model's files, and run its graph."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from labelsift.common.atomic import NO_ROOM
from labelsift.common.errors import InputError
from labelsift.data.source import fingerprint

WEIGHTS = "model.safetensors"
REGISTERS = "embeddings.register_tokens"
PATCH = 14  # the pixels along the side of a DINOv2 token


def model_file(model: str, *names: str) -> Path:
    """The first of `names` that a local folder or a Hugging Face repository has."""
    if Path(model).is_dir():
        for name in names:
            if (Path(model) / name).is_file():
                return Path(model) / name
        raise InputError(f"The model folder {model} has no {' or '.join(names)}.")

    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    failure: Exception | None = None
    # Asking the disk first keeps later runs quick, and working offline.
    for offline in (True, False):
        for name in names:
            try:
                if not offline:  # fails at once with no network, where a download keeps retrying
                    get_hf_file_metadata(hf_hub_url(model, name))
                return Path(hf_hub_download(model, name, local_files_only=offline))
            except Exception as error:  # the hub's errors share no base class
                if getattr(failure := error, "errno", None) in NO_ROOM:
                    raise
    raise InputError(
        f"Cannot download {names[0]} of the model {model!r} from huggingface.co. "
        "Check the name, the connection and HF_HUB_OFFLINE, or name a folder that holds the model."
    ) from failure


def identity(weights: Path) -> str:
    """The hash of their content, which in the hub's cache is the file's name."""
    real = weights.resolve()
    return real.name if real.parent.name == "blobs" else _digest(real, real.stat().st_mtime_ns)


@cache
def _digest(path: Path, changed: int) -> str:
    return fingerprint(path)


def has_registers(weights: Path) -> bool:
    """Whether a vision transformer has spare tokens of its own (Darcet et al., ICLR 2024)."""
    from safetensors import SafetensorError, safe_open

    with suppress(SafetensorError), safe_open(weights, "numpy") as file:
        return REGISTERS in file.keys()  # noqa: SIM118
    return False  # the damage is reported when the graph is built


def open_session(graph: Path | bytes, model: str) -> Any:
    """A session that uses one core a call: a batch for each core beats all cores on one batch."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise InputError(f"Cannot load the model {model!r}: its files look damaged.") from error

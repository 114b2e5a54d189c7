"""Find, review and fix wrong labels, and train on what is left."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelsift import deep, noise
    from labelsift.api import Audit, audit, load
    from labelsift.api.comparing import compare
    from labelsift.api.crowd import consensus
    from labelsift.api.exporting import from_label_studio, to_label_studio
    from labelsift.api.models import load_model
    from labelsift.api.recorder import Recorder
    from labelsift.api.training import train_model
    from labelsift.common.errors import InputError
    from labelsift.review.fix import fix, fix_table
    from labelsift.train.classifier import RobustClassifier
    from labelsift.train.model import Model

__all__ = [
    "Audit",
    "InputError",
    "Model",
    "Recorder",
    "RobustClassifier",
    "audit",
    "compare",
    "consensus",
    "deep",
    "fix",
    "fix_table",
    "from_label_studio",
    "load",
    "load_model",
    "noise",
    "to_label_studio",
    "train_model",
]

# Names are imported on first use, so that the command starts at once.
_HOMES = {
    "Audit": "api",
    "audit": "api",
    "load": "api",
    "InputError": "common.errors",
    "fix": "review.fix",
    "fix_table": "review.fix",
    "RobustClassifier": "train.classifier",
    "Model": "train.model",
    "load_model": "api.models",
    "train_model": "api.training",
    "compare": "api.comparing",
    "consensus": "api.crowd",
    "Recorder": "api.recorder",
    "to_label_studio": "api.exporting",
    "from_label_studio": "api.exporting",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'labelsift' has no attribute {name!r}")
    if name in _HOMES:
        return getattr(import_module(f"labelsift.{_HOMES[name]}"), name)
    return import_module(f"labelsift.{name}")


def __dir__() -> list[str]:
    return __all__

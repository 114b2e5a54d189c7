"""Find, review and fix wrong labels, and train on what is left."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from labelsift import noise
    from labelsift.api import Audit, audit, load
    from labelsift.common.errors import InputError
    from labelsift.review.fix import fix, fix_table

__all__ = ["Audit", "InputError", "audit", "fix", "fix_table", "load", "noise"]

# Names are imported on first use, so that the command starts at once.
_HOMES = {
    "Audit": "api",
    "audit": "api",
    "load": "api",
    "InputError": "common.errors",
    "fix": "review.fix",
    "fix_table": "review.fix",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'labelsift' has no attribute {name!r}")
    if name in _HOMES:
        return getattr(import_module(f"labelsift.{_HOMES[name]}"), name)
    return import_module(f"labelsift.{name}")


def __dir__() -> list[str]:
    return __all__

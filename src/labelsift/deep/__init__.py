"""PyTorch: networks, losses, selectors, loops and the methods that are built from them."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from labelsift.common.errors import missing_extra

if TYPE_CHECKING:
    from labelsift.deep.methods import METHODS, Method
    from labelsift.deep.run import Run
    from labelsift.deep.settings import Settings
    from labelsift.deep.training import fit

__all__ = ["METHODS", "Method", "Run", "Settings", "fit"]

# Names are imported on first use, so that listing the methods does not load torch.
_HOMES = {"METHODS": "methods", "Method": "methods", "Settings": "settings"}
_NEED_TORCH = {"Run": "run", "fit": "training"}


def require_torch(purpose: str) -> None:
    if find_spec("torch") is None:
        raise missing_extra("torch", purpose)


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'labelsift.deep' has no attribute {name!r}")
    if name in _NEED_TORCH:
        require_torch("Training a network")
    return getattr(import_module(f"labelsift.deep.{(_HOMES | _NEED_TORCH)[name]}"), name)

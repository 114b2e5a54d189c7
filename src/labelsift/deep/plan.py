"""A method with its settings and options, checked before anything runs."""

import hashlib
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from labelsift.common.errors import InputError
from labelsift.deep.methods import METHODS, Method, find_method
from labelsift.deep.settings import Settings

_WITHOUT_EFFECT_ON_RESULTS = ("device", "compile", "precision")


@dataclass(frozen=True)
class Plan:
    method: Method
    settings: Settings
    options: Mapping[str, Any]
    """The keywords of the method's function."""

    @classmethod
    def of(cls, method: str | Method | Callable[..., None], choices: Mapping[str, Any]) -> Self:
        """`choices` may mix settings and options. One that would have no effect is refused."""
        plan = cls(find_method(method), Settings(), {}).changed(choices)
        asked = {"selector": plan.settings.selector != "own"}
        asked["noise_rate"] = plan.settings.noise_rate is not None
        for name in (name for name in asked if asked[name] and name not in plan.method.reads):
            others = ", ".join(key for key, each in METHODS.items() if name in each.reads)
            raise InputError(f"{plan.name} has no use for a {name}. These have: {others}.")
        known = dict([*inspect.signature(plan.method.function).parameters.items()][1:])
        for name, value in plan.options.items():
            if name not in known:
                raise InputError(
                    f"{plan.name} has no option {name!r}. Its own: {', '.join(known) or 'none'}. "
                    f"The settings: {', '.join(Settings.names())}."
                )
            if isinstance(value, str) and "str" not in str(known[name].annotation):
                raise InputError(f"{plan.name}'s option {name} cannot be the text {value!r}.")
        return plan

    @property
    def name(self) -> str:
        names = (name for name, method in METHODS.items() if method is self.method)
        function = self.method.function
        function = function.func if isinstance(function, partial) else function
        return next(names, None) or getattr(function, "__name__", type(function).__name__)

    def changed(self, choices: Mapping[str, Any]) -> Self:
        settings = {name: value for name, value in choices.items() if name in Settings.names()}
        options = {name: value for name, value in choices.items() if name not in settings}
        return replace(
            self, settings=replace(self.settings, **settings), options={**self.options, **options}
        )

    def fingerprint(self, *data: bytes) -> str:
        """Equal for two runs of which one can take up the other's checkpoint."""
        settings = {
            name: getattr(self.settings, name)
            for name in Settings.names()
            if name not in _WITHOUT_EFFECT_ON_RESULTS
        }
        digest = hashlib.sha256(_described([self.name, settings, self.options]).encode())
        digest.update(_source(self.method.function).encode())
        for part in data:
            digest.update(part)
        return f"{self.name}-{digest.hexdigest()[:16]}"


def _described(value: Any) -> str:
    """Text that is the same in another process, which a default `repr` is not."""
    if hasattr(value, "state_dict") and not isinstance(value, type):
        return repr(value) + _described(value.state_dict())
    if hasattr(value, "shape"):
        array = value.detach().cpu().double() if hasattr(value, "detach") else value
        return hashlib.sha256(np.asarray(array).tobytes()).hexdigest()
    if isinstance(value, Mapping):
        return _described(sorted(value.items()))
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_described, value))}]"
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__) + _source(value)
    if hasattr(value, "__dict__"):
        return type(value).__name__ + _described(vars(value))
    return repr(value)


def _source(code: Any) -> str:
    """Of a user's function or class, so that an edited one starts afresh."""
    if (getattr(code, "__module__", None) or "").partition(".")[0] in ("labelsift", "torch"):
        return ""
    try:
        return inspect.getsource(code)
    except OSError, TypeError:
        return ""

"""Describe what a user's functions and modules compute, so that an edit to them shows.

It reads bytecode: a notebook's classes have no source, and a file can change after its import.
"""

import dis
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from hashlib import sha256
from types import CodeType, FunctionType, MethodType
from typing import Any

import numpy as np
from torch import nn

_OF_EVERY_MODULE = vars(nn.Module()).keys() - {"_modules"}


def code_digest(value: Any) -> str:
    """The same in another process. What a library supplies counts by its name."""
    seen: dict[int, tuple[Any, str]] = {}  # holds each object, or another could get its id

    def digest(value: Any) -> str:
        if value is None or isinstance(value, int | float | str | np.number | np.bool_):
            return repr(value)
        if id(value) not in seen:
            seen[id(value)] = value, "itself"
            parts = [digest(part) for part in _parts(value)]
            seen[id(value)] = value, sha256(repr(parts).encode()).hexdigest()
        return seen[id(value)][1]

    return digest(value)


def _parts(value: Any) -> list[Any]:
    match value:
        case list() | tuple():
            return [*value]
        case dict():
            return [*value.items()]
        case set() | frozenset():
            return sorted(repr(each) for each in value if isinstance(each, int | float | str))
        case np.ndarray() if not value.dtype.hasobject:
            return [sha256(value.tobytes()).hexdigest()]
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case property():
            return [value.fget]
        case staticmethod() | classmethod():
            return [value.__func__]
        case CodeType():
            return [value.co_code.hex(), value.co_names, value.co_consts]
        case FunctionType() if not _is_library(value):
            return [value.__code__, value.__defaults__, value.__kwdefaults__, *_read_by(value)]
        case FunctionType():
            return [value.__qualname__, getattr(value, "__wrapped__", None)]
        case type():
            own = [vars(kind) for kind in value.__mro__ if not _is_library(kind)]
            return [value.__qualname__, *(_members(each) for each in own)]
        case nn.Module():
            return [
                type(value),
                {k: v for k, v in vars(value).items() if k not in _OF_EVERY_MODULE},
            ]
        case _ if inspect.isbuiltin(value):
            return [value.__name__]
        case _ if callable(value) and not _is_library(type(value)):
            return [type(value), getattr(value, "__dict__", None)]
    return []


def _members(of_class: Mapping[str, Any]) -> dict[str, Any]:
    """Without Python's bookkeeping, such as the class's line number and what copying caches."""
    return {k: v for k, v in of_class.items() if not k.startswith("__") or inspect.isfunction(v)}


def _read_by(function: FunctionType) -> list[Any]:
    """Its free and global variables, and those of their attributes that it names."""
    steps = list(_instructions(function.__code__))
    values = [function.__globals__.get(s.argval) for s in steps if s.opname == "LOAD_GLOBAL"]
    names = [step.argval for step in steps if step.opname == "LOAD_ATTR"]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    # A library's module gains attributes as it is used.
    holders = [each for each in values if not (inspect.ismodule(each) and _is_library(each))]
    attributes = [getattr(each, "__dict__", {}) for each in holders]
    return values + [each[name] for each in attributes for name in names if name in each]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _is_library(value: Any) -> bool:
    """Whether a function, a class or a Python module comes from an installed package."""
    name = (value.__name__ if inspect.ismodule(value) else value.__module__) or ""
    if name in sys.builtin_module_names or name.partition(".")[0] in ("labelsift", "torch"):
        return True
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    installed = "site-packages" in path or "dist-packages" in path
    return installed or path.startswith(sysconfig.get_path("stdlib"))

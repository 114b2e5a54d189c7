"""LightGBM through its C API.

Its Python package imports scikit-learn, SciPy and pandas, which takes longer than a whole small
audit. The C API is public and stable, and releases the GIL.
"""

import runpy
import weakref
from ctypes import byref, c_char_p, c_int, c_int64, c_void_p
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from labelsift.common.errors import InputError

_FLOAT32, _ROW_MAJOR, _RAW_SCORE, _BY_GAIN = 0, 1, 1, 1


@cache
def _library() -> Any:
    spec = find_spec("lightgbm")
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'lightgbm'")
    # This file of the package finds and loads the library, however it was installed.
    try:
        library = runpy.run_path(str(Path(spec.origin).with_name("libpath.py")))["_LIB"]
    except OSError as error:
        raise InputError(
            "LightGBM cannot load. It needs OpenMP: `brew install libomp` on macOS, or "
            "`apt install libgomp1` in a slim Linux image."
        ) from error
    library.LGBM_GetLastError.restype = c_char_p
    return library


def _call(name: str, *arguments: Any) -> None:
    passed = [a.ctypes.data_as(c_void_p) if isinstance(a, np.ndarray) else a for a in arguments]
    if getattr(_library(), f"LGBM_{name}")(*passed):
        raise RuntimeError(f"LightGBM: {_library().LGBM_GetLastError().decode()}")


def _matrix(table: np.ndarray) -> tuple[Any, ...]:
    return np.ascontiguousarray(table, np.float32), _FLOAT32, *table.shape, _ROW_MAJOR


def _raw_scores(handle: c_void_p, table: np.ndarray, start: int, settings: bytes) -> np.ndarray:
    """The sum of the rounds from `start` on."""
    outputs = c_int()
    _call("BoosterGetNumClasses", handle, byref(outputs))
    scores, span = np.zeros((len(table), outputs.value)), (_RAW_SCORE, start, -1, settings)
    _call("BoosterPredictForMat", handle, *_matrix(table), *span, byref(c_int64()), scores)
    return scores


def stored_scores(trees: str, table: np.ndarray) -> np.ndarray:
    """The raw scores of a model in LightGBM's text format."""
    handle = c_void_p()
    _call("BoosterLoadModelFromString", trees.encode(), byref(c_int()), byref(handle))
    try:
        return _raw_scores(handle, table, 0, b"verbosity=-1")
    finally:
        _call("BoosterFree", handle)


class Booster:
    def __init__(self, table: np.ndarray, labels: np.ndarray, settings: dict[str, Any]) -> None:
        self._settings = " ".join(f"{name}={value}" for name, value in settings.items()).encode()
        self._outputs, self._columns = settings.get("num_class", 1), table.shape[1]
        data, self._handle = c_void_p(), c_void_p()
        _call("DatasetCreateFromMat", *_matrix(table), self._settings, None, byref(data))
        weakref.finalize(self, _call, "DatasetFree", data)
        _call("DatasetSetField", data, b"label", labels.astype(np.float32), len(labels), _FLOAT32)
        _call("BoosterCreate", data, self._settings, byref(self._handle))
        weakref.finalize(self, _call, "BoosterFree", self._handle)

    def grow(self, rounds: int, table: np.ndarray) -> np.ndarray:
        """Boost further, and return what the new rounds add to the raw scores of `table`."""
        # The log level is kept for each thread, and is set by any call that reads the settings.
        _call("GetSampleCount", 1, self._settings, byref(c_int()))
        before = self._rounds()
        for _ in range(rounds):
            _call("BoosterUpdateOneIter", self._handle, byref(c_int()))
        if self._rounds() == before:  # no split was worth making
            return np.zeros((len(table), self._outputs))
        return _raw_scores(self._handle, table, before, self._settings)

    def gains(self) -> np.ndarray:
        """How much the splits on each column lowered the loss."""
        gains = np.zeros(self._columns)
        _call("BoosterFeatureImportance", self._handle, 0, _BY_GAIN, gains)
        return gains

    def _rounds(self) -> int:
        rounds = c_int()
        _call("BoosterGetCurrentIteration", self._handle, byref(rounds))
        return rounds.value

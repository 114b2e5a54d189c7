"""Keep a long run's memory near what it uses."""

import ctypes
import sys


def return_freed_memory() -> None:
    """glibc keeps what threads have freed, and large arrays then come on top of that."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)

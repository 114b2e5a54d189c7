"""How long steps report to whoever shows them. The library itself never prints."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the step's name, the work done and the work in all."""


def silent(step: str, done: int, total: int) -> None:
    """Report to nobody."""

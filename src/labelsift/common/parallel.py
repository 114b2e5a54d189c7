"""Spread independent jobs over the cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")


def cores() -> int:
    """The cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Like `map`, with a thread a core. Jobs not yet begun are dropped on an error or Ctrl-C."""
    pool = ThreadPoolExecutor(cores())
    try:
        yield from pool.map(work, jobs)
    finally:
        pool.shutdown(cancel_futures=True)


def own_threads() -> AbstractContextManager:
    """Hold BLAS to one thread while `thread_map` spreads the work, so that the two do not compete
    and results are the same on any number of cores."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]

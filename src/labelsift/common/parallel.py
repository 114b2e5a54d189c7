"""Spread independent jobs over the cores."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import lru_cache
from threading import Lock
from typing import Any

_JOBS_AHEAD = 64  # for each core
_alone = ContextVar("alone", default=False)
_lock, _limits, _holders = Lock(), ExitStack(), 0


def cores() -> int:
    """The cores that this process may use."""
    return 1 if _alone.get() else os.process_cpu_count() or 1


def thread_map[Job, Result](work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """Like `map`, with a thread a core. It takes jobs only a little ahead of the results,
    and those not yet begun are dropped on an error or Ctrl-C."""
    if _alone.get() or (isinstance(jobs, list) and len(jobs) == 1):
        yield from map(work, jobs)
        return
    pool, most = ThreadPoolExecutor(cores()), _JOBS_AHEAD * cores()
    waiting: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) > most:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def one_core() -> Iterator[None]:
    """Start no threads within the block: for a process that is one of many on its machine."""
    token = _alone.set(True)
    try:
        with own_threads():
            yield
    finally:
        _alone.reset(token)


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread while `thread_map` spreads the work, so that the two do not compete
    and results are the same on any number of cores."""
    global _holders
    with _lock:
        _limits.enter_context(_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:  # the limit is the whole process's, so only the last thread may lift it
            _holders -= 1
            if not _holders:
                _limits.close()


@lru_cache(1)
def _thread_pools(modules: int) -> Any:
    """Finding them takes a while, and only an import can bring a new one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def blocks(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]

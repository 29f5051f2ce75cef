"""Spread work over the cores, report its progress and stop it on request."""

import functools
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from itertools import islice
from typing import ParamSpec, TypeVar

import numpy as np

Arguments = ParamSpec("Arguments")
Item = TypeVar("Item")
Done = TypeVar("Done")
MOST_STREAMS = 8  # Each holds a block of rasters, and memory must stay bounded on any machine.


class Cancelled(Exception):
    """The user stopped the run."""


@dataclass
class Monitor:
    """A front end's handle on one run."""

    progress: Callable[[str, int, int], None] = lambda label, done, total: None
    notice: Callable[[str], None] = lambda text: None
    # An array, so that compiled kernels see it change while they run.
    halt: np.ndarray = field(default_factory=lambda: np.zeros(1, np.int64))

    def cancel(self) -> None:
        self.halt[0] = 1

    def check(self) -> None:
        if self.halt[0]:
            raise Cancelled


_monitor: ContextVar[Monitor | None] = ContextVar("monitor", default=None)
_nested: ContextVar[bool] = ContextVar("nested", default=False)


def monitor() -> Monitor:
    return _monitor.get() or Monitor()


@contextmanager
def watched(by: Monitor) -> Iterator[None]:
    token = _monitor.set(by)
    try:
        yield
    finally:
        _monitor.reset(token)


@contextmanager
def warning_unwatched() -> Iterator[None]:
    """Where no front end shows notices, as in a script, give them as Python's warnings."""
    with watched(_monitor.get() or Monitor(notice=lambda text: warnings.warn(str(text), stacklevel=2))):
        yield


def single_threaded(job: Callable[Arguments, Done]) -> Callable[Arguments, Done]:
    """Keep BLAS to one thread: the job spreads its own work, and its sums then never change order."""

    @functools.wraps(job)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Done:
        import scipy.linalg  # noqa: F401  (brings a BLAS of its own, which must be loaded to be limited)
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, user_api="blas"):
            return job(*args, **kwargs)

    return run


def thread_count() -> int:
    """The cores this process may use, or the number in SYLVAMETRY_THREADS."""
    asked = os.environ.get("SYLVAMETRY_THREADS", "")
    if asked.isdigit() and int(asked) > 0:
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep `parallel_map` and `stream` in the caller's thread, where something else already uses the cores."""
    token = _nested.set(True)
    try:
        yield
    finally:
        _nested.reset(token)


def parallel_map(function: Callable[[Item], Done], items: Iterable[Item], label: str = "") -> list[Done]:
    """Apply `function` to each item on all cores, and return the results in order.

    Each item is computed by one thread alone, so results do not depend on the number of threads.
    A call from inside another runs in its caller's thread.
    """
    tasks = list(items)
    return list(stream(function, tasks, label, ahead=len(tasks)))


def stream(function: Callable[[Item], Done], tasks: list[Item], label: str = "", ahead: int = 0) -> Iterator[Done]:
    """The same, one result at a time. Only a few more than there are threads are held at once."""
    watcher = monitor()

    def run(item: Item) -> Done:
        watcher.check()
        result = function(item)
        watcher.check()
        return result

    def run_nested(item: Item) -> Done:
        _monitor.set(watcher)
        _nested.set(len(tasks) > 1)
        return run(item)

    if _nested.get() or (len(tasks) == 1 and not label):
        yield from map(run, tasks)
        return
    threads = thread_count() if ahead else min(thread_count(), MOST_STREAMS)
    pool = ThreadPoolExecutor(threads)
    interrupted = False
    waiting = (pool.submit(copy_context().run, run_nested, item) for item in tasks)
    try:
        running = deque(islice(waiting, ahead or threads + 2))
        for done in range(len(tasks)):
            if label:
                watcher.progress(label, done, len(tasks))
            yield running.popleft().result()
            running.extend(islice(waiting, 1))
    except KeyboardInterrupt:
        interrupted = True
        watcher.cancel()
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)
    if label:
        watcher.progress(label, len(tasks), len(tasks))

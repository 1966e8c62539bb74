"""One thread pool for all GIL-free work."""

import functools
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")


def thread_count() -> int:
    """The cores this process may use, which a batch job's allocation may restrict."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool without its threads.
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="asset")


def thread_map(
    function: Callable[[Item], Value], items: Iterable[Item], workers: int | None = None
) -> list[Value]:
    """``[function(item) for item in items]`` on up to ``workers`` threads, the caller among them.

    Calls may nest. An error or Ctrl-C ends the work once the items in hand are done.
    """
    todo = list(items)
    workers = min(workers or thread_count(), len(todo))
    if workers <= 1:
        return [function(item) for item in todo]
    values: dict[int, Value] = {}
    numbered = iter(list(enumerate(todo)))
    failed = threading.Event()

    def work() -> None:
        try:
            for index, item in numbered:
                if failed.is_set():
                    return
                values[index] = function(item)
        except BaseException:
            failed.set()
            raise

    helpers = [_pool(os.getpid()).submit(work) for _ in range(workers - 1)]
    try:
        work()
    finally:
        # A helper that has not started is not waited for, so nested calls cannot deadlock.
        errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return [values[index] for index in range(len(todo))]


def spans(length: int, step: int, start: int = 0) -> list[tuple[int, int]]:
    """``range(start, length)`` as consecutive ``(start, stop)`` pairs of at most ``step``."""
    step = max(1, step)
    return [(first, min(first + step, length)) for first in range(start, length, step)]

"""One thread pool for all GIL-free work."""

import functools
import math
import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import TypeVar

from asset.core.limits import core_limit

Item = TypeVar("Item")
Value = TypeVar("Value")

_maps = threading.local()


def _enclosing_stops() -> tuple[threading.Event, ...]:
    return getattr(_maps, "stops", ())


def work_until(stop: threading.Event) -> None:
    """From now on, :func:`check_stopped` raises in this thread's work once ``stop`` is set."""
    _maps.stops = (stop,)


def check_stopped() -> None:
    """Raise ``CancelledError`` if a :func:`thread_map` that this thread works for has failed."""
    if any(stop.is_set() for stop in _enclosing_stops()):
        raise CancelledError


_core_limit = functools.cache(core_limit)


def thread_count() -> int:
    """The cores this process may use, which a batch job or a container may restrict."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _core_limit()))


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool without its threads.
    # The spare threads serve nested calls and those that only wait for a device.
    return ThreadPoolExecutor(thread_count() + 16, thread_name_prefix="asset")


def thread_map(
    function: Callable[[Item], Value], items: Iterable[Item], workers: int | None = None
) -> list[Value]:
    """``[function(item) for item in items]`` on up to ``workers`` threads, the caller among them.

    Calls may nest. An error or Ctrl-C ends the work once the items in hand are done or call
    :func:`check_stopped`.
    """
    if len(todo := list(items)) == 1:
        check_stopped()
        return [function(todo[0])]
    workers = min(workers or thread_count(), len(todo))
    values: dict[int, Value] = {}
    errors: list[BaseException] = []
    numbered = iter(list(enumerate(todo)))
    stop = threading.Event()
    stops = (*_enclosing_stops(), stop)

    def work() -> None:
        outer, _maps.stops = _enclosing_stops(), stops
        try:
            for index, item in numbered:
                check_stopped()
                values[index] = function(item)
        except BaseException as error:
            errors.append(error)
            stop.set()
        finally:
            _maps.stops = outer

    try:
        helpers = [_pool(os.getpid()).submit(work) for _ in range(workers - 1)]
        work()
        # A helper that has not started is not waited for, so nested calls cannot deadlock.
        for helper in [helper for helper in helpers if not helper.cancel()]:
            helper.result()
    except BaseException:
        stop.set()
        raise
    if errors:
        # The cause, rather than the cancellations that followed from it.
        raise min(errors, key=lambda error: isinstance(error, CancelledError))
    return [values[index] for index in range(len(todo))]


def spans(length: int, step: int, start: int = 0) -> list[tuple[int, int]]:
    """``range(start, length)`` as consecutive ``(start, stop)`` pairs of at most ``step``."""
    step = max(1, step)
    return [(first, min(first + step, length)) for first in range(start, length, step)]

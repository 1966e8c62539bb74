"""The one way this package compiles a function with Numba."""

import contextlib
import functools
import gc
import inspect
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

import numba
import numpy as np
from numba.extending import overload, register_jitable

from asset.core import kernel_cache
from asset.core.interrupts import HeldInterrupts
from asset.core.threads import check_stopped

_njit: Any = functools.partial(numba.njit, error_model="numpy")


@contextlib.contextmanager
def _compiler_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for the user's own functions: our vector code has no Python form."""
    config: Any = numba.config
    config.reload_config()
    disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
    try:
        yield
    finally:
        config.DISABLE_JIT = disabled


@contextlib.contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Sweeping the compiler's many objects would take a seventh of its time."""
    youngest, *older = gc.get_threshold()
    gc.set_threshold(youngest and max(youngest, 200_000), *older)
    try:
        yield
    finally:
        gc.set_threshold(youngest, *older)


def _kinds(values: tuple) -> tuple:
    """Tells apart the arguments that ``numba.typeof`` does, in a small part of its time."""
    return tuple(
        [
            (value.dtype, value.ndim, value.flags.num)
            if isinstance(value, np.ndarray)
            else (type(value), _kinds(value))
            if isinstance(value, tuple)
            else type(value)
            for value in values
        ]
    )


class _Kernel:
    """A function that is compiled for each kind of arguments that it meets."""

    def __init__(self, function: Callable[..., Any], nogil: bool) -> None:
        functools.update_wrapper(self, function)
        self._function, self._njit = function, functools.partial(_njit, nogil=nogil)
        # Read now: by the first call an upgrade may have replaced the files.
        self._source = kernel_cache.source_digest(function.__module__)
        returned = function.__annotations__.get("return", Any)
        self._returns_number = returned in (None, bool, int, float)
        self._by_kinds: dict[tuple, Any] = {}
        self._by_signature: dict[tuple, Any] = {}
        # For other kernels, as a part of whose code it is cached. Unlike a dispatcher, an overload
        # is compiled without a wrapper for Python.
        overload(self, {"error_model": "numpy"}, strict=False)(lambda *args, **named: function)

    def __call__(self, *args: Any, **named: Any) -> Any:
        if named or self._function.__defaults__:
            bound = inspect.signature(self._function).bind(*args, **named)
            bound.apply_defaults()
            args = bound.args
        kinds = _kinds(args)
        if (dispatcher := self._by_kinds.get(kinds)) is None:
            dispatcher = self._by_kinds[kinds] = self._wait_for(tuple(map(numba.typeof, args)))
        if self._returns_number:
            return dispatcher(*args)
        # Numba runs Python code to hand back an array, and an exception raised in that code can
        # end in a segmentation fault.
        with HeldInterrupts():
            return dispatcher(*args)

    def _wait_for(self, signature: tuple) -> Any:
        # LLVM cannot be interrupted, but waiting for another thread can.
        compiling = _compiler(os.getpid()).submit(self._compile, signature)
        try:
            while not wait([compiling], 0.05).done:
                check_stopped()
        finally:
            compiling.cancel()
        return compiling.result()

    def _compile(self, signature: tuple) -> Any:
        if signature not in self._by_signature:
            with _compiler_enabled(), _seldom_collecting():
                dispatcher = kernel_cache.compiled(
                    self._function, self._source, signature, self._njit
                )
            self._by_signature[signature] = dispatcher
        return self._by_signature[signature]


@functools.cache
def _compiler(process_id: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool without its thread.
    return ThreadPoolExecutor(1, "asset-compiler")


def jit(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first call: serial, free of the GIL, cached where possible.

    Numba's ``parallel=True`` survives neither a fork nor two calling threads, so kernels are
    serial and :mod:`asset.core.threads` runs them side by side.
    """
    return _Kernel(function, nogil=True)


def brief(function: Callable[..., Any]) -> Any:
    """Likewise for a kernel of microseconds, which keeps the GIL.

    Beside other threads, getting that back takes longer. NumPy lets go of it even to index, sort or
    make zeros of a few values, which is why the innermost loops of learning do without these.
    """
    return _Kernel(function, nogil=False)


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each kernel that calls it."""
    # The option that register_jitable documents for code that allocates nothing. Counting
    # references to the arrays would make the joint test 2.5 times as slow.
    return register_jitable(_nrt=False, error_model="numpy", forceinline=True)(function)

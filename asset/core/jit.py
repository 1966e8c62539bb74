"""The one way this package compiles a function with Numba."""

import contextlib
import functools
import hashlib
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

from asset.core.threads import check_stopped

# Numba's annotations omit options and methods that these have.
_njit: Any = numba.njit
_Dispatcher: Any = CPUDispatcher


class _OptionalCache(FunctionCache):
    """Loads quickly, and a full disk costs a later compilation, never the result."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would first import all that it can compile, SciPy's LAPACK included, which doubles
        # the time of a first call. Compiled code needs only its runtime.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            self.disable()


_main = threading.local()


class _Kernel(_Dispatcher):
    """A kernel that Ctrl-C does not have to wait for while it compiles."""

    def _compile_for_args(self, *args: Any, **options: Any) -> Any:
        # LLVM cannot be interrupted, but waiting for another thread can.
        compiler = ThreadPoolExecutor(1, "asset-compiler")
        compiled = compiler.submit(super()._compile_for_args, *args, **options)
        compiler.shutdown(wait=False)
        while not wait([compiled], 0.05).done:
            _deliver_held_interrupt()
            check_stopped()
        return compiled.result()


class _ArrayKernel(_Kernel):
    """A kernel that returns arrays, during which Ctrl-C is held back.

    Numba runs Python code to hand back an array, and a ``KeyboardInterrupt`` raised in that code
    can end in a segmentation fault.
    """

    def __call__(self, *args: Any, **options: Any) -> Any:
        on_main = threading.current_thread() is threading.main_thread()
        handler = signal.getsignal(signal.SIGINT) if on_main else None
        if not callable(handler):
            return super().__call__(*args, **options)

        def hold(number: int, frame: Any) -> None:
            _main.interrupt = functools.partial(handler, number, frame)

        try:
            signal.signal(signal.SIGINT, hold)
            return super().__call__(*args, **options)
        finally:
            signal.signal(signal.SIGINT, handler)
            _deliver_held_interrupt()


def _deliver_held_interrupt() -> None:
    if interrupt := vars(_main).pop("interrupt", None):
        interrupt()


@functools.cache
def _source_digest(module_name: str) -> str:
    """Digest of a module and of the modules of this package whose functions it imported."""
    module = sys.modules[module_name]
    homes = {
        value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None)
        for value in vars(module).values()
    }
    digest = hashlib.sha256(Path(str(module.__file__)).read_bytes())
    for home in sorted(str(home) for home in homes - {module_name}):
        if home.startswith("asset."):
            digest.update(_source_digest(home).encode())
    return digest.hexdigest()[:12]


def jit(function: Callable[..., Any]) -> Any:
    """Compile ``function`` on first call: serial, free of the GIL, cached where possible.

    Numba's ``parallel=True`` survives neither a fork nor two calling threads, so kernels are
    serial and :mod:`asset.core.threads` runs them side by side.
    """
    # Numba's cache misses edits to callees in other files; its file name follows this name.
    function.__qualname__ += "_" + _source_digest(function.__module__)
    dispatcher = _njit(nogil=True, error_model="numpy")(function)
    returns_number = function.__annotations__.get("return", Any) in (None, bool, int, float)
    dispatcher.__class__ = _Kernel if returns_number else _ArrayKernel
    with contextlib.suppress(RuntimeError):  # no writable cache folder
        dispatcher._cache = _OptionalCache(function)
    return dispatcher


def inline(function: Callable[..., Any]) -> Any:
    """Compile a small helper into each kernel that calls it. Not callable from Python."""
    return _njit(
        error_model="numpy",
        forceinline=True,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )(function)

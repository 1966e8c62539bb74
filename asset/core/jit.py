"""The one way this package compiles a function with Numba."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache

_njit: Any = numba.njit  # its annotations omit options that it takes


class _OptionalCache(FunctionCache):
    """A full disk costs a later compilation, never the result."""

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            self.disable()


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

"""How a result came about: the recording's name, the call and its warnings."""

import functools
import platform
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, Self, TypeVar

import numpy as np
import quantities as pq

from asset.core.wording import collected_warnings
from asset.version import __version__

_P = ParamSpec("_P")
_R = TypeVar("_R")
#: The data, and what cannot change a result.
_NO_SETTINGS = {
    *("spikes", "template"),
    *("backend", "max_memory", "executor", "checkpoint", "progress"),
}
#: Intervals can be too many to write out.
_BY_NAME = "trials", "events"


@dataclass(frozen=True)
class History:
    """How a result came about. It is saved with the result, and has no part in ``==``.

    Attributes
    ----------
    recording : str or None
        The recording's name. The commands take that of its file.
    command : str or None
        The command line, if there was one.
    warnings : tuple of str
        What was warned of on the way.
    given : dict or None
        The settings that the caller gave, each as Python text. None where a file does not say.
    """

    recording: str | None = None
    command: str | None = None
    warnings: tuple[str, ...] = ()
    given: dict[str, str] | None = None

    @classmethod
    def from_header(cls, saved: dict[str, Any]) -> Self:
        """:meta private:"""
        names = saved.get("recording"), saved.get("command")
        given, warnings = saved.get("given"), tuple(saved.get("warnings", ()))
        texts = *(name for name in names if name is not None), *warnings, *(given or {}).values()
        if not all(isinstance(text, str) for text in texts):
            raise TypeError("its history is not text")
        return cls(*names, warnings, given)

    def updated(self, recording: str | None, command: str | None, warnings: Iterable[str]) -> Self:
        """:meta private:"""
        more = [warnings] if isinstance(warnings, str) else map(str, warnings)
        return replace(
            self,
            recording=str(recording) if recording else self.recording,
            command=str(command) if command else self.command,
            warnings=tuple(dict.fromkeys([*self.warnings, *more])),
        )


def library_versions() -> dict[str, str]:
    """Of what a search runs on."""
    import numba

    return {
        "asset": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "numba": numba.__version__,
        "quantities": pq.__version__,
    }


def _source(value: Any) -> str:
    """Python that gives this value."""
    if isinstance(value, pq.Quantity) and value.ndim == 0:
        return f"{_source(value.item())} * pq.{value.dimensionality.string}"
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        return _source(value.item())
    if isinstance(value, tuple | list | np.ndarray):
        return f"({', '.join(map(_source, value))})"
    return repr(value).removesuffix(".0")


def with_history(search: Callable[_P, _R]) -> Callable[_P, _R]:
    """Let the result of ``search`` know which settings were given, and what was warned of."""

    @functools.wraps(search)
    def run(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with collected_warnings() as warnings:
            result: Any = search(*args, **kwargs)
        kwargs["rng"] = None if kwargs.get("rng") is None else result.seed
        given = {
            name: name if name in _BY_NAME else _source(value)
            for name, value in kwargs.items()
            if name not in _NO_SETTINGS and (value is not None or name == "alpha")
        }
        history = History(warnings=tuple(dict.fromkeys(warnings)), given=given)
        return replace(result, history=history)

    return run

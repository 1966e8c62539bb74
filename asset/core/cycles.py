"""Positions in a cycle."""

from typing import Any

from asset.core.jit import inline


@inline
def wrapped(lags: Any, period: float) -> Any:
    """The shorter way round. A period of 0 is no cycle, and leaves them as they are."""
    return (lags + period / 2) % period - period / 2 if period else lags

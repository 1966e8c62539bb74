"""Positions in a cycle."""

import numpy as np


def wrapped(lags: np.ndarray, period: float) -> np.ndarray:
    """The shorter way round. A period of 0 is no cycle, and leaves them as they are."""
    return (lags + period / 2) % period - period / 2 if period else lags

"""The Poisson distribution, rounded exactly as in ``kernels/poisson.h``."""

from typing import Any

import numpy as np

from asset.backends.cpu.simd import (
    LANES,
    floor,
    fma,
    if_greater,
    largest,
    load,
    splat,
    store,
    two_to,
)
from asset.core.jit import inline

_LOG2_E = 1.4426950408889634
_LN2_HIGH, _LN2_LOW = 0.6931471805599453, 2.3190468138462996e-17
_RESCALE_BITS = 500
_RESCALE = 2.0**_RESCALE_BITS
# With a mean below 2**16, so few terms cannot add up to _RESCALE.
_SAFE_TERMS = 30


@inline
def _halved(value: Any, halvings: Any) -> Any:
    """``ldexp(value, -halvings)`` of a value from 0.5 up: only the second step can round."""
    first = if_greater(halvings, 1000.0, 1000.0, halvings)
    rest = halvings - first
    return value * two_to(0.0 - first) * two_to(if_greater(rest, 1000.0, -1000.0, 0.0 - rest))


@inline
def poisson_below(counts: np.ndarray, means: np.ndarray, size: int) -> None:
    """Replace the first ``size`` means by ``P(K < count)``, and some more up to a whole vector.

    The exponential is spelled out because every maths library rounds its own differently.
    """
    zero, one = splat(0.0, means, LANES), splat(1.0, means, LANES)
    for at in range(0, size, LANES):
        count, mean = load(counts, at, LANES), load(means, at, LANES)
        halvings = floor(fma(mean, _LOG2_E, 0.5))
        rest = fma(halvings, _LN2_LOW, fma(halvings, _LN2_HIGH, zero - mean))
        exponential = one
        for m in range(13, 0, -1):
            exponential = fma(exponential, rest * (1.0 / m), 1.0)
        total = term = one
        for m in range(1, int(largest(count))):
            term = if_greater(count, m, term * (mean * (1.0 / m)), zero)
            total = total + term
            if m > _SAFE_TERMS:
                halvings = if_greater(total, _RESCALE, halvings - _RESCALE_BITS, halvings)
                scale = if_greater(total, _RESCALE, 1.0 / _RESCALE, one)
                total, term = total * scale, term * scale
        below = _halved(total * exponential, halvings)
        store(means, at, if_greater(count, zero, if_greater(below, one, one, below), zero))

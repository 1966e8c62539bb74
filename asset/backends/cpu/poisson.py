"""The Poisson distribution, rounded exactly as in ``kernels/poisson.h``."""

import math

from asset.backends.cpu.simd import fma
from asset.core.jit import inline

_LOG2_E = 1.4426950408889634
_LN2_HIGH, _LN2_LOW = 0.6931471805599453, 2.3190468138462996e-17
_RESCALE_BITS = 500
_RESCALE = 2.0**_RESCALE_BITS


@inline
def poisson_below(count: int, mean: float) -> float:
    """``P(K < count)`` for a positive ``count``.

    The exponential is spelled out because every maths library rounds its own differently.
    """
    halvings = math.floor(fma(mean, _LOG2_E, 0.5))
    rest = fma(float(halvings), _LN2_LOW, fma(float(halvings), _LN2_HIGH, -mean))
    exponential = 1.0
    for m in range(13, 0, -1):
        exponential = fma(exponential, rest * (1.0 / m), 1.0)
    total = term = 1.0
    for m in range(1, count):
        term = term * mean / m
        total += term
        if total > _RESCALE:
            total, term, halvings = total / _RESCALE, term / _RESCALE, halvings - _RESCALE_BITS
    below = total * exponential
    return min(math.ldexp(below, -halvings) if halvings else below, 1.0)

"""The chance that each neuron fires in each bin, from its spikes or from a supplied rate."""

import functools
import operator
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np

from asset.core.memory import zeros
from asset.core.raster import Raster
from asset.spikes.units import hertz, rounding, seconds
from asset.spikes.windows import DEFAULT_TOLERANCE, MAX_BINS


def half_width(kernel_width: float, bin_size: float) -> int:
    """How many bins on each side of a bin have their centres inside its rate kernel.

    Both arguments are in seconds.
    """
    reach = min(kernel_width / bin_size / 2 + DEFAULT_TOLERANCE, MAX_BINS)
    if not reach >= 1:
        raise ValueError(
            f"kernel_width ({kernel_width:g} s) must be at least twice bin_size ({bin_size:g} s): "
            "a rate estimated from one bin explains every spike in it"
        )
    return int(reach)


def estimated_chances(raster: Raster, reach: int) -> np.ndarray:
    """The share of the bins within ``reach`` in which each neuron fired, as (bins, neurons)."""
    totals = zeros((raster.n_bins + 1, raster.n_neurons), np.float64, "the rate estimate")
    totals[raster.bins() + 1, raster.neurons] = 1
    np.cumsum(totals, axis=0, out=totals)
    first, stop = raster.windows(reach)
    return (totals[stop] - totals[first]) / (stop - first)[:, None]


def _samples(times: np.ndarray, name: str, start: float, rate: float, length: int) -> np.ndarray:
    """The sample of a signal that holds at each of ``times``."""
    nudge = DEFAULT_TOLERANCE + rounding(start, times[0], times[-1]) * rate
    samples = np.floor((times - start) * rate + nudge)
    if not 0 <= samples[0] <= samples[-1] < length:
        raise ValueError(
            f"{name} covers {start:g} s to {start + length / rate:g} s, which is too short "
            f"for bins that start from {times[0]:g} s to {times[-1]:g} s"
        )
    return samples.astype(np.intp)


def _at_bins(
    rates: Any, times: np.ndarray, samples: Callable[..., np.ndarray], name: str
) -> np.ndarray:
    """One signal or array in Hz at ``times``, as (bins, channels)."""
    values = hertz(rates, name)
    if not hasattr(rates, "sampling_rate"):
        if hasattr(rates, "times"):
            raise ValueError(f"{name} must be sampled regularly: resample it first")
        if values.shape not in ((), (len(times),)):
            raise ValueError(
                f"each neuron's rate in {name} must be a signal, one value, or one for each of "
                f"the {len(times)} bins, not of shape {values.shape}"
            )
        return np.broadcast_to(values, len(times))[:, None]
    start, rate = seconds(rates.t_start, name), hertz(rates.sampling_rate, name).item()
    return values.take(samples(start, rate, len(values)), axis=0)


def supplied_chances(
    rates: Any, ids: list[Hashable], times: np.ndarray, bin_size: float, name: str
) -> np.ndarray:
    """The firing chances, as (bins, neurons), that ``rates`` give bins starting at ``times``."""
    if isinstance(rates, Mapping):
        if missing := [key for key in ids if key not in rates]:
            raise ValueError(f"{name} has no rate for neuron {missing[0]!r}")
        rates = [rates[key] for key in ids]
    elif hasattr(rates, "times"):
        rates = [rates]
    elif isinstance(rates, str) or not np.iterable(rates):
        raise ValueError(f"{name} must be 'estimate' or one rate for each neuron, not {rates!r}")
    samples = functools.lru_cache(1)(functools.partial(_samples, times, name))
    channels = [_at_bins(signal, times, samples, name).T for signal in rates]
    if (count := sum(map(len, channels))) != len(ids):
        raise ValueError(f"{name} holds {count} rates, but there are {len(ids)} neurons")
    values = np.concatenate(channels)
    if not (values.min() >= 0 and values.max() < np.inf):
        first = (np.isfinite(values) & (values >= 0)).all(axis=1).argmin()
        raise ValueError(f"{name} is negative, NaN or infinite for neuron {ids[first]!r}")
    values *= -bin_size
    return np.negative(np.expm1(values, out=values), out=values).T


def same_rates(first: Any, second: Any) -> bool:
    """Whether two arguments hold the very same objects, which then need converting only once."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(operator.is_, first, second))
    return first is second

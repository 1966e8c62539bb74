"""What tells a sequence from an assembly, a lag between two groups, or a swing of the rates."""

from dataclasses import dataclass, replace

import numpy as np

from asset.templates.grid import Grid
from asset.templates.template import Fit, spikes_near

#: A sequence has a beginning, a middle and an end: more steps than two groups can make.
LEAST_STEPS = 2.3
#: Members that reach less than this multiple of their mean rate only follow a broad swing of their
#: rates, unless they make more than three steps.
LEAST_CONTRAST, LEAST_FAINT_STEPS = 3.5, 3.3
_PARTS_OF_BIN = 4
#: A rhythm swings the rates by this share of their mean, and by this many standard errors.
_LEAST_DEPTH, _LEAST_DEVIATIONS = 0.4, 5
#: The share of a Gaussian peak that lies within its spread.
_WITHIN_SPREAD = 0.68
_GOLDEN = (5**0.5 - 1) / 2
#: More matches than this tell nothing new about the shape.
_MOST_MATCHES = 300


@dataclass(frozen=True)
class Shape:
    """Read off the members' spikes, aligned to their delays. Times are in bins."""

    #: The standard deviation of a member's spikes about its delay.
    spread: float
    #: One over the mean share of its peak rate that a member has at the others' delays.
    steps: float
    #: The rate of the median member at its delay, over its mean rate.
    contrast: float
    #: After this time the members all fire again; 0 if they do not.
    period: float

    @property
    def is_sequence(self) -> bool:
        return self.steps >= (LEAST_STEPS if self.contrast >= LEAST_CONTRAST else LEAST_FAINT_STEPS)


def _relative(profile: np.ndarray, width: float) -> np.ndarray:
    """The smoothed profile, from 0 at its floor to 1 at the delay."""
    kernel = np.exp(-2 * (np.pi * max(width, 2) * np.fft.rfftfreq(2 * len(profile))) ** 2)
    smooth = np.fft.irfft(np.fft.rfft(np.append(profile, profile[::-1])) * kernel)[: len(profile)]
    floor = np.sort(smooth)[len(smooth) // 7]
    return ((smooth - floor) / max(smooth[0] - floor, 1e-9)).clip(0, 1)


def _spread(profile: np.ndarray) -> float:
    """The width of the Gaussian that, on a constant floor, makes the profile likeliest."""
    widths = (len(profile) / 2) ** np.linspace(0, 1, 32)
    bells = np.exp(-0.5 * ((np.arange(len(profile)) + 0.5) / widths[:, None]).clip(0, 8) ** 2)
    bells /= bells.mean(axis=1, keepdims=True)
    shares, weights = np.full((len(widths), 1), 0.3), profile / max(profile.sum(), 1e-300)
    for _ in range(6):  # expectation-maximisation of the Gaussian's share
        shares = (shares * bells / (shares * bells + 1 - shares) @ weights)[:, None].clip(0, 0.999)
    return float(widths[np.argmax(np.log(shares * bells + 1 - shares) @ weights)])


def _period(relative: np.ndarray) -> float:
    trough = int(np.argmax(relative < 0.3))
    high = trough + np.flatnonzero(relative[trough:] > 0.6)
    if not trough or not len(high):
        return 0.0
    return float(high[0] + relative[high[0] : high[0] + trough].argmax() + 0.5)


def _rhythm(profile: np.ndarray, spread: float) -> float:
    """The period of a clear swing of the profile beside its peak, or 0."""
    first = int(3 * spread)
    sides, size = profile[first:], 8 * len(profile)
    if len(sides) < 16 or not sides.any():
        return 0.0
    waves = np.fft.rfft(np.append(np.zeros(first), sides - sides.mean()), size).real
    # The profile holds at least one whole cycle, and a cycle is much wider than the peak.
    waves[: size // len(profile) + 1] = waves[int(size / max(3 * spread, 12)) :] = 0
    noise = np.sqrt(np.sum(np.diff(sides) ** 2) / 4)
    is_clear = waves.max() > max(_LEAST_DEPTH * sides.sum() / 2, _LEAST_DEVIATIONS * noise)
    return size / waves.argmax() if is_clear else 0.0


def shape_of(grid: Grid, fit: Fit) -> Shape:
    template, stride = fit.template, -(-len(fit.bins) // _MOST_MATCHES)
    fit = replace(fit, bins=fit.bins[::stride], paces=fit.paces[::stride])
    reach = 1.2 * max(template.extent, 12)
    near, size = spikes_near(grid, fit, reach), int(reach * _PARTS_OF_BIN)
    rates = grid.spikes.counts[template.neurons] / grid.n_recorded
    # A spike of a frame may have been anywhere in it.
    within = (near.indices * _GOLDEN % 1 - 0.5) * grid.spikes.frame / grid.precision
    parts = (np.abs(near.errors + within) * _PARTS_OF_BIN).astype(np.int64)
    profile = np.bincount(parts, rates[near.members] ** -0.5, size + 1)[:size]
    spread = _spread(profile)
    shares = fit.deviances / fit.deviances.sum()
    lags = np.abs(template.delays[:, None] - template.delays) * _PARTS_OF_BIN
    pairs = np.bincount(lags.ravel(), np.outer(shares, shares).ravel(), size)
    # The fit flatters the very peak, so the profile is also read at a fraction of the length.
    fine = _relative(profile, spread / 2)
    coarse = _relative(profile, np.sqrt(6 * pairs @ np.arange(size) ** 2) / 14)
    inner = max(round(spread), 1)
    on_time = np.bincount(near.members[parts < inner], minlength=len(rates))
    expected = 2 * inner / _PARTS_OF_BIN * len(fit.bins) * rates
    contrast, period = float(np.median(on_time / expected)), _period(fine)
    if rhythm := _rhythm(profile, spread):
        # Choosing members and matches raises the peak alone. If it is faint, or that choice is all
        # that it has over its echoes in the cycles around it, they show its true height.
        echo = max(fine[np.arange(rhythm, size - 0.5, rhythm).astype(np.int64)].mean(), 1e-3)
        level = max(contrast * echo, 1)
        explained = (on_time.sum() * np.log(level) - expected.sum() * (level - 1)) / _WITHIN_SPREAD
        if fit.gain < explained or contrast < LEAST_CONTRAST:
            fine, contrast, period = np.minimum(fine / echo, 1), level, rhythm
    steps = 1 / max(pairs @ fine, pairs @ coarse, 1e-9)
    return Shape(spread / _PARTS_OF_BIN, steps, contrast, period / _PARTS_OF_BIN)

"""One template, where it matches, and the spikes that lie near their delays there."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asset.backends.templates import MAX_PACES, MIN_SPAN, PACE_SHIFT, Scoring, Templates
from asset.core.jit import brief, jit
from asset.templates.grid import Grid

#: A backend's ``score_templates``.
Scorer = Callable[[Scoring], np.ndarray]
UNIT_PACE = 1 << PACE_SHIFT
#: The ranges of speed that are tried. The widest leaves room around a factor of two.
WARPS = (1.0, 1.3, 2.2)


@functools.cache
def _paces(warp: float, count: int) -> np.ndarray:
    steps = np.array(sorted(range(-count, count + 1), key=abs)[::-1]) / max(count, 1)
    return np.rint(UNIT_PACE * warp**steps).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Template:
    """Neurons with their delays, in the bins of one grid."""

    neurons: np.ndarray
    #: From the middle, ascending.
    delays: np.ndarray
    #: Its speeds lie within this factor of 1.
    warp: float
    #: No delay may lie farther from the middle.
    max_delay: int

    @property
    def extent(self) -> int:
        return int(self.delays[-1] - self.delays[0])

    def take(self, members: np.ndarray | slice) -> "Template":
        return replace(self, neurons=self.neurons[members], delays=self.delays[members])

    def same_as(self, other: "Template") -> bool:
        pairs = (self.neurons, other.neurons), (self.delays, other.delays)
        return all(np.array_equal(*pair) for pair in pairs)

    def centred(self) -> "Template":
        return replace(self, delays=self.delays - (self.delays[0] + self.delays[-1]) // 2)

    def paces(self) -> np.ndarray:
        """Forward paces, 1 last, so close that the ends move by under two bins between two."""
        count = min(math.ceil(math.log(self.warp) * max(self.extent, 8) / 3.5), MAX_PACES // 4 - 1)
        return _paces(self.warp, count)

    def scoring(self, grid: Grid, paces: np.ndarray) -> Scoring:
        """With spans so short that no occurrence hides another."""
        span = max(1 << max(self.extent // 3, 1).bit_length() - 1, MIN_SPAN)
        return Scoring(grid.evidence, Templates.one(self.neurons, self.delays), paces, span)


def both_ways(paces: np.ndarray) -> np.ndarray:
    both = paces.repeat(2)
    both[::2] *= -1
    return both


@dataclass(frozen=True, eq=False)
class Fit:
    """A template with the matches that it was fitted to."""

    template: Template
    #: How far each member's evidence exceeds chance, in nats.
    deviances: np.ndarray
    #: The bin of each match's middle, its pace, and its score before this fit.
    bins: np.ndarray
    paces: np.ndarray
    scores: np.ndarray
    #: The deviance of the members, less the cost of choosing them and the matches.
    gain: float

    def is_synchronous(self, spread: float) -> bool:
        """Whether the delays differ by less than the spikes do about them."""
        delays, weights = self.template.delays, self.deviances / self.deviances.sum()
        return bool(((delays - (delays * weights).sum()) ** 2 * weights).sum() < (spread / 2) ** 2)


class Aligned(NamedTuple):
    """For each spike near its delay: the match, the spike's index, the member and the error."""

    matches: np.ndarray
    indices: np.ndarray
    members: np.ndarray
    #: In bins at the pace 1.
    errors: np.ndarray


@jit
def _align(
    entries: tuple[np.ndarray, np.ndarray],
    ranges: np.ndarray,
    matches: tuple[np.ndarray, np.ndarray],
    member_of: np.ndarray,
    delays: np.ndarray,
    reach: float,
    out: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> int:
    (positions, neurons), (middles, speeds), count = entries, matches, 0
    for match in range(len(middles)):
        for index in range(np.uint64(ranges[0, match]), np.uint64(ranges[1, match])):
            member = member_of[np.uint32(neurons[index])]
            error = (positions[index] - middles[match]) * speeds[match] - delays[member]
            # Always written and seldom kept, which spares a branch that cannot be foreseen.
            place = np.uint64(count)
            out[0][place], out[1][place], out[2][place], out[3][place] = match, index, member, error
            count += abs(error) < reach
    return count


@brief
def _number(neurons: np.ndarray, member_of: np.ndarray) -> None:
    for neuron in range(len(member_of)):
        member_of[neuron] = len(neurons)
    for member in range(len(neurons)):
        member_of[neurons[member]] = member


def member_numbers(neurons: np.ndarray, n_neurons: int) -> np.ndarray:
    """Each neuron's place among these. The others share the place after the last."""
    _number(neurons.astype(np.int64, "C"), member_of := np.empty(n_neurons, np.uint32))
    return member_of


def _members(grid: Grid, template: Template) -> tuple[np.ndarray, np.ndarray]:
    """Each neuron's place in the template, and the delays. The others share an endless one."""
    member_of = member_numbers(template.neurons, grid.spikes.n_neurons)
    return member_of, np.concatenate([template.delays, [np.inf]])


def spikes_near(grid: Grid, fit: Fit, reach: float) -> Aligned:
    """The members' spikes within ``reach`` bins of their delays."""
    half = (np.abs(fit.template.delays).max() + reach) * np.abs(fit.paces) / UNIT_PACE
    ranges = grid.positions.searchsorted([fit.bins - half, fit.bins + half])
    most = int((ranges[1] - ranges[0]).sum()) + 1
    out = *np.empty((3, most), np.int64), np.empty(most)
    matches = fit.bins.astype(float), UNIT_PACE / fit.paces
    members = _members(grid, fit.template)
    count = _align(
        (grid.positions, grid.spikes.neurons), ranges, matches, *members, float(reach), out
    )
    return Aligned(*(column[:count] for column in out))


@jit
def _visit(
    evidence: tuple[np.ndarray, np.ndarray, np.ndarray],
    matches: tuple[np.ndarray, np.ndarray],
    member_of: np.ndarray,
    delays: np.ndarray,
    reach: float,
    hits: np.ndarray,
    left: np.ndarray,
) -> None:
    """Note the members' evidence near their delays in ``hits``, or erase it from ``left``."""
    (indptr, neurons, values), (middles, paces) = evidence, matches
    for match in range(len(middles)):
        middle, pace = middles[match], paces[match]
        for member in range(hits.shape[1]):
            hits[match, member] = 0
        half = (max(-delays[0], delays[-2]) + reach) * abs(pace)
        for t in range(max(int(middle - half), 0), min(int(middle + half) + 1, len(indptr) - 1)):
            delay = (t - middle) / pace
            for entry in range(np.uint64(indptr[t]), np.uint64(indptr[t + 1])):
                member = member_of[neurons[entry]]
                if abs(delay - delays[member]) < reach:
                    if len(left):
                        left[entry] = 0
                    else:
                        hits[match, member] = max(hits[match, member], values[entry])


def _visit_evidence(grid: Grid, fit: Fit, reach: float, hits: np.ndarray, left: np.ndarray) -> None:
    matches = fit.bins.astype(float), fit.paces / UNIT_PACE
    _visit(grid.evidence[:3], matches, *_members(grid, fit.template), float(reach), hits, left)


def evidence_of_members(grid: Grid, fit: Fit) -> np.ndarray:
    """In each match (rows), each member's evidence at its delay."""
    hits = np.empty((len(fit.bins), len(fit.template.neurons)))
    _visit_evidence(grid, fit, 0.75, hits, np.empty(0, np.uint8))
    return hits


def without_evidence(grid: Grid, fit: Fit, reach: float) -> Grid:
    """The grid without the members' evidence within ``reach`` bins of their delays."""
    left = grid.evidence.values.copy()
    _visit_evidence(grid, fit, reach, np.empty((0, 0)), left)
    return replace(grid, evidence=grid.evidence._replace(values=left))

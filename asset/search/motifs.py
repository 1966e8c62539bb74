"""From significant templates and SSEs to motifs, each of which comes out once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asset.core.ranges import owners
from asset.learning import scales, selection
from asset.learning.occurrences import Occurrences
from asset.learning.pairs import SSEs, template_of
from asset.learning.versions import Describer, Version
from asset.templates.grid import Grid

#: The SSEs are given up after so many in a row have shown nothing new.
_MOST_FRUITLESS = 10
#: An SSE needs no template of its own if a known motif's members are this share of its links,
#: and it belongs to no motif whose members are less than the second share.
_ACCOUNTED_FOR, _LEAST_HELD = 2 / 3, 1 / 3
#: Assemblies seldom follow each other so many times in a row, both ways, by chance.
_MANY_STEPS, _FULL_SHARE = 3.7, 0.65


@dataclass(frozen=True, eq=False)
class Assembler:
    describer: Describer
    bin_size: float
    #: Order that is looser than this does not count.
    time_scale: float

    def within_limits(self, version: Version | None) -> Version | None:
        if version is None:
            return None
        length, (low, high) = version.occurrences.length, self.describer.durations
        fits = low / scales.TOLERANCE - self.bin_size <= length <= high * scales.TOLERANCE
        return version if fits and version.occurrences.spread <= self.time_scale else None

    def accounted_for(self, sses: SSEs, versions: list[Version]) -> np.ndarray:
        """Whether each SSE is a pair of occurrences of one of the versions."""
        shares = [self._held(sses, version.occurrences) for version in versions]
        return np.max([np.zeros(len(sses.scores)), *shares], axis=0) >= _ACCOUNTED_FOR

    def from_sses(self, sses: SSEs, known: list[Version]) -> list[Version]:
        """Versions for the SSEs, strongest first, that none so far accounts for."""
        is_open, found, n_fruitless = ~self.accounted_for(sses, known), list[Version](), 0
        while is_open.any() and n_fruitless < _MOST_FRUITLESS:
            first = int(is_open.argmax())
            is_open[first], n_fruitless = False, n_fruitless + 1
            for version in self._versions_of(sses, first):
                is_open &= ~self.accounted_for(sses, [version])
                n_fruitless *= selection.is_copy(version, [*known, *found])
                found.append(version)
        return found

    def backward_spikes(self, sses: SSEs, number: int) -> list[np.ndarray]:
        """The spikes of each full backward occurrence of this SSE, if it has many steps."""
        for version in self._versions_of(sses, number):
            if version.steps >= _MANY_STEPS:
                found = version.occurrences
                own = np.abs(found.middles - sses.runs.starts[number] * self.bin_size).argmin()
                is_copy = found.scores >= _FULL_SHARE * found.scores[own]
                return found.take(
                    np.flatnonzero(is_copy & (found.paces * found.paces[own] < 0))
                ).spikes
        return []

    @cached_property
    def _grids(self) -> list[Grid]:
        # A crisp sequence tells its members from coincidences better on a finer grid.
        parts = (2,) if self.describer.spikes.frame else (2, 4)
        return [self.describer.grid(self.bin_size / part) for part in parts]

    def _versions_of(self, sses: SSEs, number: int) -> Iterator[Version]:
        describer, run = self.describer, sses.runs.take(number)
        for grid in self._grids:
            longest = scales.max_delay(grid.precision, describer.durations)
            template = template_of(describer.spikes, self.bin_size, run, grid.precision, longest)
            if version := template and self.within_limits(describer.from_sse(grid, template)):
                yield version

    def motifs(
        self, versions: list[Version]
    ) -> tuple[list[Occurrences], dict[Version | None, int]]:
        """The motifs, strongest first, and the number of the one that each version became."""
        stand_ins = selection.select(versions)
        chosen, n_spikes = np.unique(stand_ins), len(self.describer.spikes.times)
        motifs = selection.share_spikes([versions[k].occurrences for k in chosen], n_spikes)
        order = np.argsort([-motif.scores.sum() for motif in motifs], kind="stable")
        order = order[[len(motifs[k].middles) >= 2 for k in order]]
        numbers = np.full(len(versions), -1)
        numbers[chosen[order]] = np.arange(len(order))
        return [motifs[k] for k in order], dict(zip(versions, numbers[stand_ins], strict=True))

    def motif_of(self, sses: SSEs, motifs: list[Occurrences]) -> np.ndarray:
        """For each SSE the motif that holds most of it, or -1."""
        shares = [np.full(len(sses.scores), _LEAST_HELD), *(self._held(sses, m) for m in motifs)]
        return np.argmax(shares, axis=0) - 1

    def _held(self, sses: SSEs, found: Occurrences) -> np.ndarray:
        """The share of members in the links of each SSE that joins two of these occurrences."""
        (indptr, neurons), runs = sses.links, sses.runs
        is_member = np.isin(neurons, found.neurons)
        shares = np.bincount(owners(indptr), is_member, len(indptr) - 1) / np.diff(indptr).clip(1)
        lengths = (runs.stops - runs.starts) * self.bin_size
        spread = selection.SCALE_FACTOR * self.bin_size
        shares *= (found.spread <= spread) | (found.length <= selection.SCALE_FACTOR * lengths)
        halves = found.length * np.abs(found.paces) / 2 + 2 * self.bin_size
        middles = found.middles + (found.delays.min() + found.delays.max()) / 2 * found.paces
        starts, stops = np.sort(middles - halves), np.sort(middles + halves)
        for lags in (0, runs.lags):
            first = (runs.starts + lags) * self.bin_size
            shares *= starts.searchsorted(first + lengths) > stops.searchsorted(first)
        return shares

"""What a result's spikes and paths show of every neuron, measured when it is first asked for."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from asset.core.blas import one_blas_thread
from asset.core.floats import default_float_errors
from asset.core.ranges import expand
from asset.inference.alignment import Alignment, Outline
from asset.inference.members import Members
from asset.model.activity import Activity
from asset.model.paths import Paths
from asset.model.table import MotifTable
from asset.results.knots import Knots
from asset.spikes.binning import BinnedSpikes
from asset.spikes.frames import without_scan_order


def _laid_end_to_end(
    spikes: BinnedSpikes, table: MotifTable, motif: int
) -> tuple[Paths, np.ndarray]:
    """The paths that move, as the model has them, and the motif's occurrence that each is."""
    own = Knots.of(table, motif)
    legs = Knots(own.indptr, own.times, own.positions).legs()
    starts = spikes.trial_starts
    stops = starts + np.diff(spikes.trial_edges)
    which, trials = np.arange(len(legs.starts)), table.trials[table.onset_indptr[motif] :]
    trials = trials[legs.occurrences]
    if spikes.shared_clock:
        by_time = np.argsort(starts, kind="stable")
        firsts = (starts[by_time].searchsorted(legs.starts, "right") - 1).clip(0)
        which, places = expand(firsts, starts[by_time].searchsorted(legs.stops).clip(firsts))
        trials = by_time[places]
    times = np.clip([legs.starts[which], legs.stops[which]], starts[trials], stops[trials])
    is_seen = times[1] - times[0] > 1e-9
    legs, trials = legs.during(which[is_seen], *times[:, is_seen]), trials[is_seen]
    times = (
        np.column_stack([legs.starts, legs.stops])
        + (spikes.trial_edges[:-1] - starts)[trials, None]
    )
    onsets, moving = np.full(len(own.indptr) - 1, np.inf), legs.firsts != legs.lasts
    np.minimum.at(onsets, legs.occurrences[moving], times[moving, 0])
    numbers = np.argsort(onsets, kind="stable")
    ranks, count = np.argsort(numbers)[legs.occurrences], np.isfinite(onsets).sum()
    order = np.argsort(ranks, kind="stable")[: np.count_nonzero(ranks < count)]
    positions = np.column_stack([legs.firsts, legs.lasts])
    return Paths(ranks[order], times[order], positions[order]), numbers[:count]


@dataclass(frozen=True, eq=False)
class MemberStatistics:
    spikes: BinnedSpikes
    table: MotifTable
    _alignments: dict[int, Alignment | None] = field(default_factory=dict)
    _members: dict[int, Members] = field(default_factory=dict)
    _listed: dict[int, Members] = field(default_factory=dict)

    def __reduce__(self) -> tuple[type, tuple[BinnedSpikes, MotifTable]]:
        """A copy measures anew."""
        return MemberStatistics, (self.spikes, self.table)

    @cached_property
    def activity(self) -> Activity:
        return Activity.of(without_scan_order(self.spikes, False)[1], self.spikes.gaps)

    def listed(self, motif: int) -> slice:
        """Its members among those of the table."""
        return slice(*self.table.member_indptr[motif : motif + 2])

    def outline(self, motif: int) -> tuple[Outline, np.ndarray]:
        """With the motif's occurrence that each path is."""
        paths, numbers = _laid_end_to_end(self.spikes, self.table, motif)
        delays, jitter = self.table.delays[self.listed(motif)], self.table.jitters[motif]
        # The oldest results kept only bins, and have no jitter.
        width = float(jitter) if jitter > 0 else self.spikes.bin_size / 2
        return Outline(paths, delays, width, float(self.table.periods[motif])), numbers

    @default_float_errors
    @one_blas_thread()
    def alignment(self, motif: int) -> Alignment | None:
        """Only the latest is kept, as they are large."""
        if motif not in self._alignments:
            self._alignments.clear()
            self._alignments[motif] = Alignment.of(self.activity, self.outline(motif)[0])
        return self._alignments[motif]

    @default_float_errors
    @one_blas_thread()
    def members(self, motif: int) -> Members:
        if motif not in self._members:
            everyone = np.arange(len(self.spikes.ids))
            self._members[motif] = Members.of(self.alignment(motif), everyone)
        return self._members[motif]

    @default_float_errors
    @one_blas_thread()
    def listed_members(self, motif: int) -> Members:
        """Quicker than to measure all neurons, without which there are no q-values."""
        if motif not in self._listed:
            neurons = self.table.neurons[self.listed(motif)]
            if motif in self._members:
                listed = self._members[motif].take(neurons)
            else:
                listed = Members.of(self.alignment(motif), neurons)
            self._listed[motif] = listed._replace(qvalues=np.full(len(neurons), np.nan))
        return self._listed[motif]

    def participation(self, motif: int) -> np.ndarray:
        return self.listed_members(motif).participation.copy()

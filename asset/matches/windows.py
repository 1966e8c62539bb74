"""The best score of many orders of a template in each of some events."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from asset.backends.templates import SCORE_SHIFT, Evidence, Scoring, unpacked
from asset.core.ranges import expand, offsets, owners
from asset.matches.bands import Band
from asset.matches.sweep import TILE, WINDOW, GpuChoice, Paces, sweep
from asset.templates.grid import Grid

#: A call of a GPU for each window pays only from so many bins and additions in the mean window.
_GPU_BINS, _GPU_ADDITIONS = 1000, 2e8


class Located(NamedTuple):
    """The peak of one order in each window."""

    scores: np.ndarray
    #: In seconds from the start of the event.
    times: np.ndarray
    speeds: np.ndarray
    precisions: np.ndarray


@dataclass(frozen=True, eq=False)
class Windows:
    """The bins that are scored: one window for each event and each band that is tried in it."""

    bands: Sequence[Band]
    paces: Paces
    #: The evidence of all grids, end to end.
    evidence: Evidence
    #: Event ``k`` has the windows ``table[indptr[k]:indptr[k + 1]]``.
    table: np.ndarray
    indptr: np.ndarray
    #: For each band, the bins by which a window reaches beyond its event on either side.
    margins: np.ndarray
    gpu_for: GpuChoice

    @classmethod
    def of(
        cls,
        bands: Sequence[Band],
        is_tried: np.ndarray,
        grids: Sequence[tuple[Grid, np.ndarray]],
        gpu_for: GpuChoice,
    ) -> Self:
        """``is_tried`` is by event and band. A grid comes with the events that it holds."""
        table, paces, n_bins = np.zeros(is_tried.shape, WINDOW), Paces.of(bands), 0
        table["band"], margins = range(len(bands)), (paces.extents / 2).astype(np.int64) + 3
        for grid, events in grids:
            is_own = np.array([band.precision == grid.precision for band in bands])
            own, starts = np.ix_(events, is_own), n_bins + grid.starts[:, None]
            lengths = (np.diff(grid.spikes.trial_edges) / grid.precision).astype(np.int64)
            table["start"][own] = starts - margins[is_own]
            table["stop"][own] = starts + lengths[:, None] + margins[is_own] + 1
            n_bins += grid.evidence.n_bins
        table["low"], table["high"] = table["start"], table["stop"]
        parts = [grid.evidence for grid, _ in grids]
        evidence = Evidence(
            offsets(np.concatenate([np.diff(part.indptr) for part in parts])),
            np.concatenate([part.neurons for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].n_neurons,
        )
        indptr = offsets(is_tried.sum(axis=1))
        return cls(bands, paces, evidence, table[is_tried], indptr, margins, gpu_for)

    def cells(self) -> np.ndarray:
        """For each event, the bins times the paces that an order is scored at."""
        each = (self.table["stop"] - self.table["start"]) * self.paces.counts[self.table["band"]]
        return np.add.reduceat(each, self.indptr[:-1])

    def of_events(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each window of these events: which of them it belongs to, and its index."""
        return expand(self.indptr[events], self.indptr[events + 1])

    def _peaks(self, events: np.ndarray, orders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The peaks by order and span, and where each window's spans start and the last end."""
        groups, indices = self.of_events(events)
        windows = self.table[indices]
        lengths = windows["stop"] - windows["start"]
        columns = offsets(-(-lengths // TILE))
        windows["group"] = groups
        additions = lengths.mean() * self.paces.counts.mean() * orders[0].size
        is_long = lengths.mean() >= _GPU_BINS and additions >= _GPU_ADDITIONS
        if is_long and (scorer := self.gpu_for(additions, 0)):
            parts = [scorer(self._scoring(each, orders[each["group"]])) for each in windows]
            return np.hstack(parts), columns
        return sweep(self.evidence, self.paces, windows, orders, TILE), columns

    def scores(self, events: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """By order and window. ``orders`` are places by event, order and member."""
        peaks, columns = self._peaks(events, orders)
        if columns[-1] >= len(columns):
            peaks = np.maximum.reduceat(peaks, columns[:-1], axis=1)
        return peaks >> SCORE_SHIFT

    def _scoring(self, window: np.void, orders: np.ndarray) -> Scoring:
        indptr, members, values, n_members = self.evidence
        indptr, band = indptr[window["start"] : window["stop"] + 1], self.bands[window["band"]]
        own = slice(indptr[0], indptr[-1])
        evidence = Evidence(indptr - indptr[0], members[own], values[own], n_members)
        return Scoring(evidence, band.templates(orders), band.paces, TILE)

    def located(self, events: np.ndarray, places: np.ndarray) -> Located:
        """For the template with these places."""
        (peaks,), columns = self._peaks(events, np.tile(places, (len(events), 1, 1)))
        best = np.lexsort((peaks, owners(columns)))[columns[1:] - 1]
        bins, paces, scores = unpacked(peaks[best], best - columns[:-1], TILE)
        own = self.table["band"][self.of_events(events)[1]]
        precisions = np.array([band.precision for band in self.bands])[own]
        speeds = np.concatenate([band.speeds for band in self.bands])
        speeds = speeds[offsets(self.paces.counts)[own] + paces]
        return Located(scores, (bins - self.margins[own]) * precisions, speeds, precisions)

"""A motif or a single SSE, as the figures need it."""

import numbers
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from asset.core.wording import counted, pvalue_statement
from asset.plot.pieces import Pieces
from asset.plot.style import color_of
from asset.results import SSE, Matches, Motif, Result
from asset.results.knots import Knots, Legs
from asset.results.result import check_result
from asset.spikes.binning import BinnedSpikes

LEARNT = "learnt from, so not tested"
#: An occurrence that comes within this share of the duration of an outer member plays that end.
_NEAR_END = 0.1


class AlignedSpikes(NamedTuple):
    """The members' spikes in and around the occurrences."""

    #: Into ``Result.spikes.listed``.
    indices: np.ndarray
    occurrences: np.ndarray
    members: np.ndarray
    positions: np.ndarray

    def histogram(self, n_members: int, edges: np.ndarray, kept: Any = slice(None)) -> np.ndarray:
        """The spikes of each member between each two edges."""
        width = len(edges) - 1
        cells = self.members[kept] * width + edges[1:-1].searchsorted(self.positions[kept], "right")
        return np.bincount(cells, minlength=n_members * width).reshape(n_members, width)


@dataclass(frozen=True, eq=False)
class Pattern:
    """Times are in seconds, each on its trial's clock."""

    name: str
    number: int | None
    title: str
    color: str
    bin_size: float
    #: In firing order, each with its delay at the speed 1 and its share of the occurrences.
    neurons: np.ndarray
    delays: np.ndarray
    #: Of the occurrences, those in which each neuron has a spike, by chance or not.
    firing_shares: np.ndarray
    duration: float
    #: 0 where it is not known.
    jitter: float
    #: For each occurrence.
    trials: np.ndarray
    onsets: np.ndarray
    stops: np.ndarray
    speeds: np.ndarray
    paths: Knots
    #: Whether a template that was matched had been learnt from it.
    learnt: np.ndarray
    #: The occurrences' own spikes, as indices into ``Result.spikes.listed``, and whose each is.
    spikes: np.ndarray
    spike_occurrences: np.ndarray
    #: How many occurrences ``neurons`` were sorted on again. They then do not pair with ``delays``.
    n_sorted_on: int | None = None

    @property
    def usual_length(self) -> float:
        """Of an occurrence, which for a replay is far shorter than ``duration``."""
        return float(np.median(self.stops - self.onsets)) if len(self.onsets) else self.duration

    @property
    def _ends(self) -> tuple[float, float]:
        slack = _NEAR_END * self.duration
        return self.delays[0] + slack, self.delays[-1] - slack

    @property
    def is_whole(self) -> np.ndarray:
        """Whether each occurrence runs from one end to the other. A cycle has no ends."""
        knots = self.paths.indptr[:-1], self.paths.indptr[1:] - 1
        lows, highs = np.sort(self.paths.positions[np.array(knots)], axis=0)
        return (lows <= self._ends[0]) & (highs >= self._ends[1]) & (not self.paths.period)

    @property
    def extent(self) -> tuple[float, float]:
        """One duration, or one turn, from half a bin before the first delay."""
        start = self.delays[0] - self.bin_size / 2
        return start, start + (self.paths.period or self.duration)

    @property
    def order_label(self) -> str:
        if self.n_sorted_on is None:
            return "Neuron, in firing order"
        return f"Neuron, sorted on {counted(self.n_sorted_on, 'other occurrence')}"

    @property
    def spike_label(self) -> str:
        return "its own spike" if self.n_sorted_on is None else "any member's spike in it"

    def select(self, occurrences: Any, holds_out: bool = False) -> np.ndarray:
        """The numbers that the user's argument names. By default all, or every second one."""
        numbers = np.arange(len(self.onsets))
        if occurrences is None:
            return numbers[:: 2 if holds_out else 1]
        given = numbers[occurrences] if isinstance(occurrences, slice) else np.ravel(occurrences)
        if given.dtype.kind == "b":
            if len(given) != len(numbers):
                raise ValueError(f"there are {len(given)} flags for {len(numbers)} occurrences")
            given = numbers[given]
        if not len(given):
            raise ValueError(f"occurrences chooses none of the {len(numbers):,} of {self.name}")
        if given.dtype.kind not in "iu":
            raise TypeError(f"occurrences must be indices, flags or a slice, not {occurrences!r}")
        if len(wrong := given[(given < -len(numbers)) | (given >= len(numbers))]):
            raise IndexError(f"there is no occurrence {wrong[0]}: {self.name} has {len(numbers):,}")
        return numbers[given]

    def selection_text(self, chosen: np.ndarray) -> str:
        count, total = len(np.unique(chosen)), len(self.onsets)
        return "each occurrence" if count == total else f"{count:,} of the {total:,} occurrences"

    def take(self, chosen: np.ndarray) -> "Pattern":
        """With only these occurrences, and without their own spikes."""
        columns = "trials", "onsets", "stops", "speeds", "learnt"
        parts = {name: getattr(self, name)[chosen] for name in columns}
        parts["paths"] = self.paths.take(chosen)
        return replace(self, spikes=chosen[:0], spike_occurrences=chosen[:0], **parts)

    def within(self, spikes: BinnedSpikes, pieces: Pieces) -> tuple[np.ndarray, np.ndarray]:
        """The occurrences that reach into the pieces, and the shift of each to the x axis."""
        whose, parts = Pieces.across(spikes, self.trials, self.onsets, self.stops)
        part, piece = pieces.holding(*parts[:3])
        chosen, firsts = np.unique(whose[part], return_index=True)
        return chosen, pieces.shifts[piece[firsts]]

    def around(self, spikes: BinnedSpikes, first: float, last: float) -> tuple[Legs, Pieces]:
        """The searched time in and around the occurrences that lies between two positions."""
        legs = self.paths.with_margins(self.speeds, self._ends, (first, last))
        which, pieces = Pieces.across(
            spikes, self.trials[legs.occurrences], legs.starts, legs.stops
        )
        kept = np.flatnonzero(pieces.stops > pieces.starts)
        pieces = Pieces(*(column[kept] for column in pieces))
        return legs.during(which[kept], pieces.starts, pieces.stops), pieces

    def aligned(self, spikes: BinnedSpikes, first: float, last: float) -> AlignedSpikes:
        """The members' spikes between two positions, each where the path was at its time."""
        member_of = np.full(len(spikes.ids), -1)
        member_of[self.neurons] = np.arange(len(self.neurons))
        legs, pieces = self.around(spikes, first, last)
        which, indices = pieces.spikes(spikes)
        members = member_of[spikes.listed.neurons[indices]]
        which, indices, members = (each[members >= 0] for each in (which, indices, members))
        positions = legs.positions_at(which, spikes.listed.times[indices])
        return AlignedSpikes(indices, legs.occurrences[which], members, positions)

    def time_spent(self, spikes: BinnedSpikes, edges: np.ndarray) -> np.ndarray:
        """The searched seconds between each two of these positions."""
        return self.around(spikes, edges[0], edges[-1])[0].time_spent(edges)


def keeps_only_bins(result: Result) -> bool:
    """Whether it was first saved in format version 1, which had a flag for each bin, no spikes."""
    return result.versions.get("asset", "").startswith("0.1.")


def learnt_from(result: Result, number: int) -> np.ndarray:
    """Which of a motif's occurrences ``match`` did not test."""
    if isinstance(result, Matches):
        return result.learnt[result.found & (result.templates == number)]
    return np.zeros(len(result.motifs[number].onsets), bool)


def _of_motif(result: Result, number: int) -> dict[str, Any]:
    motif, table = result.motifs[number], result.motif_table
    occurrences = table.onset_indptr[number : number + 2]
    return {
        "neurons": motif.neuron_indices,
        "delays": motif.delays.magnitude,
        "firing_shares": table.participation[slice(*table.member_indptr[number : number + 2])],
        "duration": motif.duration.item(),
        "jitter": np.nan_to_num(motif.jitter.item()),
        "trials": table.trials[slice(*occurrences)],
        "onsets": motif.onsets.magnitude,
        "stops": motif.stops.magnitude,
        "speeds": motif.speeds,
        "paths": Knots.of(table, number),
        "learnt": learnt_from(result, number),
        "spikes": table.spikes[slice(*table.spike_indptr[occurrences])],
        "spike_occurrences": motif.spike_occurrences,
    }


def _spike_in(spikes: BinnedSpikes, place: int, neuron: int) -> int:
    """The neuron's spike nearest to a bin, since a microscope's scan may put it just outside."""
    trials, (start,) = spikes.locate(np.array([place]))
    step, listed = spikes.bin_size, spikes.listed
    _, near = Pieces.searched(spikes, trials, start - 100 * step, start + 100 * step).spikes(spikes)
    near = near[listed.neurons[near] == neuron]
    # Short of the middle, or a spike that starts the next bin would tie with one that starts this.
    return int(near[np.abs(listed.times[near] - start - 0.499 * step).argmin()])


def _of_sse(spikes: BinnedSpikes, sse: SSE) -> dict[str, Any]:
    index, step = {unit: place for place, unit in enumerate(spikes.ids)}, spikes.bin_size
    pixels = np.array(list(sse.links))[:, ::-1]
    firsts, lengths = pixels.min(axis=0), (np.ptp(pixels, axis=0) + 1) * step
    first_row = {unit: row for (row, _), units in sorted(sse.links.items())[::-1] for unit in units}
    trials, onsets = spikes.locate(firsts)
    own = [
        (_spike_in(spikes, place, index[unit]), occurrence)
        for pixel, units in sse.links.items()
        for occurrence, place in enumerate(pixel[::-1])
        for unit in units
    ]
    return {
        "neurons": np.array([index[unit] for unit in sse.neurons]),
        "delays": (np.array([first_row[unit] for unit in sse.neurons]) - firsts[1] + 0.5) * step,
        "firing_shares": np.ones(len(sse.neurons)),
        "duration": lengths.max(),
        "jitter": 0.0,
        "trials": trials,
        "onsets": onsets,
        "stops": onsets + lengths,
        "speeds": np.ones(2),
        "paths": Knots.straight(onsets, lengths.max()),
        "learnt": np.zeros(2, bool),
        "spikes": np.array(own)[:, 0],
        "spike_occurrences": np.array(own)[:, 1],
    }


def look_up(result: Result, motif: int | Motif | SSE) -> tuple[Motif | SSE | None, int | None]:
    """What the argument names, and its number. None for the first where nothing was found."""
    check_result(result)
    kind, found = ("Motif", result.motifs) if result.tested else ("SSE", result.sses)
    if isinstance(motif, SSE):
        return motif, None
    if isinstance(motif, Motif):
        if motif not in result.motifs:
            raise ValueError("this motif is not one of the result's")
        return motif, result.motifs.index(motif)
    if not isinstance(motif, numbers.Integral):
        raise TypeError(f"motif must be an index, a Motif or an SSE, not {motif!r}")
    if motif == 0 and not found:
        return None, None
    if not -len(found) <= int(motif) < len(found):
        raise IndexError(f"there is no {kind} {motif}: the result has {len(found)}")
    return found[int(motif)], int(motif) % len(found)


def choose(result: Result, motif: int | Motif | SSE) -> Pattern | None:
    """None where the first is asked for and nothing was found."""
    chosen, number = look_up(result, motif)
    if chosen is None:
        return None
    name = type(chosen).__name__ + ("" if number is None else f" {number}")
    if isinstance(chosen, SSE):
        parts = _of_sse(result.spikes, chosen)
    else:
        parts = _of_motif(result, number or 0)
    members, count = f"{len(chosen.neurons)} neurons", counted(len(chosen.onsets), "occurrence")
    verdict = "not tested"
    if chosen.pvalue is not None:
        # The floor of a match is that of each event.
        floor = 0 if isinstance(result, Matches) else result.smallest_pvalue
        verdict = pvalue_statement(chosen.pvalue, floor or 0)
    if isinstance(result, Matches) and number is not None:
        if n_missing := len(result.missing[number]):
            members = f"{len(chosen.neurons)} of {len(chosen.neurons) + n_missing} neurons"
        if n_learnt := parts["learnt"].sum():
            verdict = f"{n_learnt:,} of them learnt from; elsewhere {verdict}"
    title = f"{name}: {members}, {count}, {verdict}"
    return Pattern(name, number, title, color_of(number or 0), result.spikes.bin_size, **parts)


def choose_motif(result: Result, motif: int | Motif, what: str) -> Pattern | None:
    """For a figure of ``what`` only a fitted motif has."""
    pattern = choose(result, motif)
    if not result.tested:
        raise ValueError(f"this result has no {what}, because the search ran with alpha=None")
    if pattern is not None and pattern.number is None:
        raise TypeError(f"an SSE has no {what}: give its motif")
    return pattern


def nothing_found(result: Result, untested: str = "No candidate SSE") -> str:
    """The title or message where there is no pattern."""
    return "No significant sequence" if result.tested else untested

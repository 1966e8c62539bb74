"""All that differs between two groups of one motif's occurrences."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from asset.inference import ratios
from asset.inference.alignment import Alignment
from asset.inference.changes import changes
from asset.inference.members import Members, member_qvalues
from asset.inference.membership import strongest_peaks
from asset.inference.orders import LEAST_SHARED, fit_warp
from asset.inference.ratios import Estimate
from asset.inference.trains import Coverage, Trains, offsets_from
from asset.significance.shuffles import qvalues

#: A group needs so many occurrences to be compared.
LEAST_OCCURRENCES = 3


class HeldOutFields(NamedTuple):
    """Rates in Hz, by neuron and position."""

    positions: np.ndarray
    #: In every other occurrence of the first group, and in the second group.
    first: np.ndarray
    second: np.ndarray
    #: Where each neuron peaks in the remaining occurrences of the first group.
    places: np.ndarray


def _rates(coverage: Coverage, trains: Trains) -> np.ndarray:
    line, passes = coverage.line, coverage.passes()
    rows = np.vstack([trains.counts(trains.cells, line.size), coverage.seconds.sum(axis=0)])
    rows = line.smoothed(rows, max(0.7 * coverage.width, line.step))
    return rows[:-1] / np.where(passes > passes.max() / 4, rows[-1], np.nan)


def _held_out_fields(first: Alignment, second: Alignment, neurons: np.ndarray) -> HeldOutFields:
    is_shown, positions = np.arange(len(first.speeds)) % 2 == 0, first.line.positions
    cells = first.take(~is_shown).by_neuron(lambda *fold: strongest_peaks(*fold).cells, neurons)
    early, late = (
        np.reshape(each.by_neuron(_rates, neurons), (-1, len(positions)))
        for each in (first.take(is_shown), second)
    )
    return HeldOutFields(positions, early, late, positions[cells])


def _in_step(
    alignment: Alignment, is_second: np.ndarray, neurons: np.ndarray, may_bend: bool
) -> Alignment:
    """With the second group on the clock of the neurons that stayed.

    Those that moved pull its paths along, so that all others would seem to have moved back.
    """
    first, second = (Members.of(alignment.take(each), neurons) for each in (~is_second, is_second))
    line, width = alignment.line, alignment.coverages[0].width
    is_known = np.isfinite(first.margins + second.margins)
    early, late = first.delays[is_known], second.delays[is_known]
    if len(early) < LEAST_SHARED or np.median(np.abs(offsets_from(line, late, early))) > 2 * width:
        return alignment
    period = line.is_cycle * line.size * line.step
    warp, positions = fit_warp(early, late, width, 1, (period, period)), alignment.positions
    warp = warp.bent(early, late, width) if may_bend else warp
    moved = np.where(is_second[alignment.owners], warp(positions), positions)
    speeds = alignment.speeds * np.where(is_second, warp.slope, 1)
    return replace(alignment, positions=moved % period if period else moved, speeds=speeds)


class Contrast(NamedTuple):
    #: That the motif did not change.
    pvalue: float
    #: Those with a field in both groups together, and for each: that it did not change, how it
    #: did, and how much later it fires in the second group, with the reach of that interval.
    neurons: np.ndarray
    qvalues: np.ndarray
    verdicts: np.ndarray
    shifts: np.ndarray
    margins: np.ndarray
    #: Of each group. Members have an entry for each of ``neurons``.
    members: tuple[Members, ...]
    speeds: tuple[Estimate, ...]
    jitters: tuple[Estimate, ...]
    fields: HeldOutFields

    @classmethod
    def of(
        cls,
        alignment: Alignment,
        is_second: np.ndarray,
        may_bend: bool,
        alpha: float,
        generator: np.random.Generator,
    ) -> Self | None:
        """None if a group has too few occurrences that the common fields find.

        ``may_bend`` says that the motif keeps no steady pace, so that neighbours which shift
        together show a change of pace there, and have not moved.
        """
        is_found = np.isfinite(alignment.speeds)
        alignment, is_second = alignment.take(is_found), is_second[is_found]
        if np.bincount(is_second, minlength=2).min() < LEAST_OCCURRENCES:
            return None
        neurons = np.flatnonzero(member_qvalues(alignment) <= alpha)
        pvalue, pvalues = changes(alignment, is_second, neurons, generator)
        if pvalue <= alpha:
            alignment = _in_step(alignment, is_second, neurons, may_bend)
            again, pvalues = changes(alignment, is_second, neurons, generator)
            pvalue = max(pvalue, again)
        # No neuron is named unless the motif has changed.
        adjusted = np.maximum(qvalues(pvalues, len(neurons)), pvalue)

        groups = alignment.take(~is_second), alignment.take(is_second)
        first, second = (Members.of(group, neurons) for group in groups)
        was, stays = first.pvalues <= alpha, second.pvalues <= alpha
        is_kept = was & stays
        shifts = np.where(
            is_kept, offsets_from(alignment.line, second.delays, first.delays), np.nan
        )
        margins = np.hypot(first.margins, second.margins)
        verdicts = np.select(
            [adjusted > alpha, was & ~stays, stays & ~was, np.abs(shifts) > margins],
            ["none", "left", "joined", "moved"],
            "reshaped",
        )
        widths = np.sqrt(first.widths * second.widths)[is_kept]
        # A neuron that passed for a member by chance may be anywhere.
        is_steady = (adjusted > alpha) & (np.abs(shifts) < 3 * alignment.coverages[0].width)
        speeds = [ratios.speed(group) for group in groups]
        stretch = ratios.stretch(first, second, is_steady)
        return cls(
            *(pvalue, neurons, adjusted, verdicts, shifts, margins, (first, second)),
            (speeds[0], speeds[1] if alignment.line.is_cycle else speeds[1].times(stretch)),
            tuple(
                ratios.jitter(group, neurons[is_kept], each.delays[is_kept], widths)
                for group, each in zip(groups, (first, second), strict=True)
            ),
            _held_out_fields(groups[0], groups[1], neurons),
        )

"""The sentences and the tables that a result of ``detect`` prints."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from asset.core.wording import counted, pvalue_text, time_text
from asset.results.display import ROWS_SHOWN, Table, bits_text, brief, format_times
from asset.results.groups import HEADING, Group, group_rows, kinds_text
from asset.results.motifs import duration_text
from asset.results.regularity import regularities
from asset.results.sses import SSEList
from asset.spikes.binning import BinnedSpikes

if TYPE_CHECKING:
    from asset.results.result import Result


def _more(total: int) -> str:
    return f"... and {total - ROWS_SHOWN:,} more. " if total > ROWS_SHOWN else ""


def where_text(spikes: BinnedSpikes) -> str:
    """Such as ``in 2 s of 100 neurons``."""
    where = f"in {time_text(spikes.trial_edges[-1])} of {counted(len(spikes.ids), 'neuron')}"
    if spikes.has_trials:
        where += f" ({counted(len(spikes.trial_starts), 'trial')})"
    return where


def _finding(result: "Result") -> str:
    where, alpha = where_text(result.spikes), result.settings["alpha"]
    if alpha is None:
        return f"{counted(len(result.sses), 'candidate SSE')} {where}, not tested (alpha=None)."
    if not result.motifs:
        return f"No significant sequence {where} at alpha = {alpha:g}."
    found = counted(
        len(result.motifs), "repeating sequence (motif)", "repeating sequences (motifs)"
    )
    occurrences = counted(len(result.motif_table.onsets), "occurrence")
    return f"{found} with {occurrences} {where}, significant at alpha = {alpha:g}."


def summary_text(result: "Result") -> str:
    sentences = [_finding(result), *regularities(result.spikes, result.motif_table)]
    if result.groups:
        groups = counted(len(result.groups), "group of neurons is", "groups of neurons are")
        sentences.append(f"{groups} listed apart, as no sequence and untested.")
    return " ".join(sentences)


def motif_overview(result: "Result") -> tuple[Table, str]:
    """The first motifs, and a note to go under them."""
    if not result.motifs:
        return [], ""
    table = [["motif", "p", "score", "occurrences", "duration", "neurons", "in order"]]
    for k, motif in enumerate(result.motifs[:ROWS_SHOWN]):
        cells = k, pvalue_text(motif.pvalue, result.smallest_pvalue or 0), f"{motif.score:,.1f}"
        sizes = len(motif.onsets), duration_text(motif), len(motif.neurons)
        table.append([*map(str, (*cells, *sizes)), brief(motif.neurons)])
    note = "The score is the log likelihood ratio of all occurrences against chance."
    if np.isfinite(bits := result.explained.total):
        column = ["explained", *map(bits_text, result.explained.motifs)]
        for row, cell in zip(table, column, strict=False):
            row.insert(3, cell)
        note += f"\nExplained are held-out bits per spike: {bits_text(bits)} in all."
    return table, _more(len(result.motifs)) + note


def sse_overview(sses: SSEList) -> tuple[Table, str]:
    """Likewise for the candidates of a search without a test."""
    if not len(sses):
        return [], ""
    table = [["SSE", "onsets", "links", "neurons", "in order"]]
    for k, sse in enumerate(sses[:ROWS_SHOWN]):
        facts = k, format_times(sse.onsets, sse.trials), len(sse.links), len(sse.neurons)
        table.append([*map(str, facts), brief(sse.neurons)])
    note = "An SSE is a sequence of synchronous events that occurs twice."
    return table, _more(len(sses)) + note


def group_overview(groups: Sequence[Group]) -> list[str | Table]:
    """A heading, the first groups and a note, if there are any."""
    if not (shown := list(groups[:ROWS_SHOWN])):
        return []
    return [f"{HEADING}:", group_rows(shown), _more(len(groups)) + kinds_text(shown)]

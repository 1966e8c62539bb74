"""The findings in words and tables. Each table has its heading for the first row."""

import numpy as np

from asset.core.wording import counted, number_text, pvalue_text, span_text, time_text
from asset.matches.template import LEAST_MEMBERS
from asset.plot.patterns import keeps_only_bins, learnt_from
from asset.report.excerpts import trials_on_axis
from asset.report.explorer import MOST_SSES
from asset.results import Matches, Motif, Result
from asset.results.display import Table, bits_text, brief, format_times, median_speed
from asset.results.groups import fates_text, group_rows
from asset.results.motifs import duration_text
from asset.spikes import intervals

_MOTIF = (
    "A set of neurons that fire in the same order, again and again. Each time is an occurrence, "
    "which may run faster, slower or backward, pause, or play only a part."
)
_SCORE = (
    "How much better the motif explains its spikes than the firing rates do: a log likelihood "
    "ratio, summed over the occurrences. It grows with their number, and is no test."
)
_SSE = (
    "A sequence of synchronous events: two stretches of time in which the same groups of neurons "
    "(links) fire in the same order."
)
_ADVICE = [
    "Check the length and the rate above: a wrong unit of time changes every scale.",
    "A loose sequence needs about ten occurrences. Search only the neurons, the part of the "
    "recording or the durations in which you expect it.",
    "If you know its order, as from place fields, asset.match tests that order directly.",
    "To learn what these data could show, plant a sequence as sparse, jittered and warped as the "
    "one you seek (asset.simulate.plant_sequence), and search again.",
    "Each further search of the same data is one more test, so report them all.",
]


def terms(result: Result) -> dict[str, str]:
    """The words that the first table needs, each with its meaning."""
    if isinstance(result, Matches):
        return {
            "Motif": "One of the given templates: a set of neurons, each with a field along it. "
            "Each time they play it or a part of it, at the speeds sought, is an occurrence.",
            "p": "Whether the motif occurs more than chance at all, corrected for the number of "
            "templates. Each occurrence has a p-value of its own, and a q-value for the false "
            "discovery rate.",
            "Significant": "The occurrences that passed the test. Only they count as backward.",
            "Speed": "A factor on the motif's own pace: at 20, an occurrence takes a twentieth of "
            "the duration.",
            "Score": "How much better the motif explains an occurrence's spikes than the firing "
            "rates do: a log likelihood ratio.",
        }
    if not result.tested:
        return {"SSE": _SSE} if len(result.sses) else {}
    if not result.motifs:
        return {}
    meanings = {
        "Motif": _MOTIF,
        "p": "How rarely data without a sequence would give as much evidence anywhere in the "
        "search. It belongs to the motif; single occurrences are not tested.",
        "Score": _SCORE,
    }
    if np.isfinite(result.explained.total):
        meanings["Explained"] = (
            "How much better held-out spikes are predicted with the motif, in bits per spike of "
            "the whole recording."
        )
    if np.isfinite(result.motif_table.jitters).all():
        meanings["Jitter"] = "The standard deviation of a neuron's spikes about their usual time."
    if count := len(result.sses):
        meanings["SSE"] = (
            f"{_SSE} Here {counted(count, 'such pair')} of occurrences would be significant "
            "alone. SSEs are evidence for a motif, and no further finding."
        )
    return meanings


def _share_text(part: float, whole: float) -> str:
    return f"{number_text(100 * part / whole, 2)} %"


def explained(result: Result, number: int | None = None) -> str:
    """How much of the recording one motif accounts for, or all of them."""
    table, spikes = result.motif_table, result.spikes
    first, stop = table.onset_indptr[[0, -1] if number is None else [number, number + 1]]
    if first == stop:
        return ""
    trials, axis = table.trials[first:stop], trials_on_axis(spikes)
    shifts = (axis[:, 0] - spikes.trial_starts)[trials, None]
    spans = np.column_stack([table.onsets, table.stops])[first:stop] + shifts
    seconds = np.diff(intervals.common([intervals.union(spans), intervals.union(axis)])).sum()
    own = np.sort(table.spikes[slice(*table.spike_indptr[[first, stop]])])
    n_own = int(np.count_nonzero(np.diff(own, prepend=-1)))
    text = (
        f"The occurrences fill {_share_text(seconds, spikes.trial_edges[-1])} of the time, and "
        f"{_share_text(n_own, len(spikes.listed.times))} of all spikes are their own."
    )
    bits = result.explained.total if number is None else result.explained.motifs[number]
    if np.isfinite(bits):
        text += f" Held-out spikes are predicted better by {bits_text(bits)} bits per spike."
    if number is not None and spikes.has_trials:
        since = table.onsets[first:stop] - spikes.trial_starts[trials] * spikes.shared_clock
        where = (
            "after the start of their trial" if spikes.shared_clock else "on their trial's clock"
        )
        text += (
            f" They lie in {len(np.unique(trials)):,} of the {counted(len(axis), 'trial')}, and "
            f"the middle half of them begin {span_text(*np.quantile(since, [0.25, 0.75]))} {where}."
        )
    return text


def advice(result: Result) -> list[str]:
    """What holds for any search that found nothing."""
    return [] if isinstance(result, Matches) or not result.scope() else _ADVICE


def caveats(result: Result) -> list[str]:
    """What a reader must know to judge the findings."""
    if not isinstance(result, Matches):
        untested = (
            "These candidates passed the two thresholds only. Bursts and shared rhythms produce "
            "such candidates too; a search with alpha tells them apart."
        )
        binned = (
            f"This file kept only which bins of {time_text(result.spikes.bin_size)} hold a spike. "
            "Each such bin is drawn and counted as one spike, so rates may be too low."
        )
        is_untested = bool(len(result.sses)) and not result.tested
        notes = [untested] * is_untested + [binned] * keeps_only_bins(result)
        return [*notes, *filter(None, [fates_text(result.null)])]
    notes, rows = [], result.match_table
    if n_learnt := int((result.found & result.learnt).sum()):
        notes.append(
            f"These data hold spikes that a motif was learnt from. What matches there "
            f"({counted(n_learnt, 'occurrence')}) fits by construction: it has no p-value, and "
            "does not count towards that of its motif. The table has it as not tested."
        )
    notes += [
        f"Members of motif {number} that the data lack: {brief(missing, len(missing))}."
        for number, missing in enumerate(result.missing)
        if missing
    ]
    if result.events is None:
        return notes
    if n_outside := len(set(rows.events[rows.trials < 0])):
        notes.append(f"Outside the data, and not tested: {counted(n_outside, 'event')}.")
    n_tests = int((~np.isnan(result.pvalues)).sum())
    if n_tests * result.smallest_pvalue > result.settings["alpha"]:
        notes.append(
            f"{counted(result.settings['n_shuffles'], 'shuffle')} are too few for one event alone "
            f"to be significant among {counted(n_tests, 'test')}."
        )
    return notes


def _motif_row(result: Result, number: int, motif: Motif) -> dict[str, str]:
    row, is_tested = {"Motif": str(number)}, ~learnt_from(result, number)
    counts = f"{is_tested.sum():,}", f"{(motif.speeds[is_tested] < 0).sum():,}"
    if isinstance(result, Matches):
        own, row["p"] = result.templates == number, pvalue_text(motif.pvalue)
        if result.events is not None:
            n_tested = (own & ~np.isnan(result.pvalues)).sum()
            row |= {"Events tested": f"{n_tested:,}"} | ({} if n_tested else {"p": "no test"})
        row["Significant"], row["Backward"] = counts
        if (result.found & result.learnt).any():
            row["Not tested"] = f"{(~is_tested).sum():,}"
    else:
        row["p"] = pvalue_text(motif.pvalue, result.smallest_pvalue or 0)
        row["Score"] = f"{motif.score:,.1f}"
        if np.isfinite(result.explained.total):
            row["Explained"] = bits_text(result.explained.motifs[number])
        row["Occurrences"], row["Backward"] = counts
    row["Duration"] = duration_text(motif)
    if isinstance(result, Matches):
        row["Median speed"] = median_speed(motif.speeds)
    elif np.isfinite(result.motif_table.jitters).all():
        row["Jitter"] = time_text(motif.jitter.item(), 2)
    return row | {"Neurons": str(len(motif.neurons)), "In firing order": brief(motif.neurons)}


def motif_table(result: Result) -> Table:
    rows = [_motif_row(result, *each) for each in enumerate(result.motifs)]
    return [list(rows[0]), *(list(row.values()) for row in rows)] if rows else []


def group_table(result: Result) -> Table:
    table = group_rows(result.groups)
    return table and [[name.capitalize() for name in table[0]], *table[1:]]


def sse_table(result: Result) -> Table:
    """Of the first SSEs."""
    heading = ["SSE", *(["Motif", "p"] if result.tested else []), "Onsets", "Links", "Neurons"]
    rows = []
    for number, sse in enumerate(result.sses[:MOST_SSES]):
        test = []
        if sse.pvalue is not None:
            test = [str(sse.motif), pvalue_text(sse.pvalue, result.smallest_pvalue or 0)]
        onsets = format_times(sse.onsets, sse.trials)
        rows.append([str(number), *test, onsets, str(len(sse.links)), brief(sse.neurons)])
    return [heading, *rows] if rows else []


def significance(result: Result) -> str:
    """The null hypothesis, and the floor under the p-values."""
    text, floor = f"Null hypothesis: {result.null_hypothesis}", result.smallest_pvalue
    if isinstance(result, Matches) and floor:
        return (
            f"{text} With this number of shuffles, an event's p-value cannot fall below "
            f"{pvalue_text(floor)}. An event in which fewer than {LEAST_MEMBERS} members "
            "fired is not tested."
        )
    if floor:
        return f"{text} With this number of surrogates, a p-value cannot fall below {floor:.2g}."
    return text

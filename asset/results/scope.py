"""What a search covered and what it did not, in numbers, for a result that holds nothing."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from asset.core.wording import counted, number_text, pvalue_statement, span_text, time_text
from asset.learning.scales import Scale, scales_within
from asset.matches.template import LEAST_MEMBERS
from asset.significance.decoys import tail_pvalues
from asset.significance.reversal import block_edges
from asset.spikes.binning import BinnedSpikes
from asset.spikes.grid import DEFAULT_BIN_SIZE

if TYPE_CHECKING:
    from asset.results import Matches, Result

#: Sentences under each heading. They are of this search: what holds for any is in the manual.
Scope = dict[str, list[str]]

#: A mean rate beyond these, in Hz, hints at a wrong unit of time.
_USUAL_RATES = 0.02, 100


class TestedScales(NamedTuple):
    """The time scales for which the recording had enough blocks."""

    scales: list[Scale]
    #: In seconds, as the trials were cut.
    shortest_block: float
    longest_block: float

    @property
    def precisions(self) -> str:
        return span_text(self.scales[0].precision, self.scales[-1].precision)


def tested_scales(result: "Result") -> TestedScales | None:
    """None if no template could be tested."""
    from asset.search.scales import can_hide

    if not (precisions := result.settings.get("precisions")):
        return None
    (finest, coarsest), edges = precisions, result.spikes.trial_edges
    scales = [
        scale
        for scale in scales_within(result.settings["durations"], 2 * finest, np.diff(edges).max())
        if scale.precision <= coarsest and can_hide(scale, edges)
    ]
    if not scales:
        return None
    blocks = [np.diff(block_edges(edges, scale.block)).max() for scale in scales]
    return TestedScales(scales, min(blocks), max(blocks))


def score_needed(result: "Result") -> float:
    """The score from which an SSE beats all the decoys that were scanned, at ``alpha``."""
    null, grid, least = result.null, np.geomspace(0.01, 1e5, 8000), 0.0
    for family, n_scans in ("reversed", 1), ("shifted", result.settings["n_surrogates"]):
        # A family was scanned while a score was left to test, even if it gave no decoy.
        if null.observed_scores[0] >= least or family in null.families:
            pvalues = tail_pvalues(grid, null.sse_scores[null.families == family], n_scans)
            is_enough = pvalues <= result.settings["alpha"] * null.sse_share[0]
            least = max(least, grid[is_enough].min(initial=np.inf))
    return least


def data_searched(spikes: BinnedSpikes) -> str:
    """Such as ``3,336 spikes of 74 neurons in 22.2 s (from 0 s to 22.2 s)``."""
    n_spikes, n_trials = len(spikes.unsorted.times), len(spikes.trial_starts)
    text = f"{counted(n_spikes, 'spike')} of {counted(len(spikes.ids), 'neuron')} in "
    text += time_text(spikes.trial_edges[-1])
    lengths = np.diff(spikes.trial_edges)
    if spikes.has_trials:
        return f"{text} ({counted(n_trials, 'trial')} of {span_text(min(lengths), max(lengths))})"
    start, stop = (number_text(each, 5) for each in spikes.trial_starts + np.r_[0, lengths])
    return f"{text} (from {start} s to {stop} s)"


def _scope(
    spikes: BinnedSpikes, searched: list[str], not_searched: list[str], advice: list[str]
) -> Scope:
    """With what holds for every kind of search."""
    counts, lengths = np.bincount(spikes.unsorted.neurons), np.diff(spikes.trial_edges)
    rate = counts.sum() / len(spikes.ids) / lengths.sum()
    data = f"{data_searched(spikes)}, at a mean rate of {number_text(rate, 2)} Hz"
    if not _USUAL_RATES[0] <= rate <= _USUAL_RATES[1]:
        advice = ["That rate is unusual: check the unit of time.", *advice]
    if n_silent := len(spikes.ids) - int(np.count_nonzero(counts)):
        data += f"; {counted(n_silent, 'neuron')} never fired"
    between = (spikes.trial_starts + lengths).max() - spikes.trial_starts.min() - lengths.sum()
    if spikes.shared_clock and between > spikes.bin_size * len(lengths):
        not_searched = [*not_searched, f"The {time_text(between)} between the trials."]
    return {
        "Searched": [f"{data}.", *searched],
        "Not searched, or out of reach": not_searched,
        "To try": advice,
    }


def _frequent(result: "Result") -> tuple[list[str], list[str]]:
    """What was searched with learnt templates, and what was not."""
    settings, tested, pvalues = result.settings, tested_scales(result), result.null.pvalues
    (shortest, longest), given = settings["durations"], result.history.given or {}
    searched, skipped = [], []
    if "durations" in given:
        skipped.append(
            f"Sequences shorter than {time_text(shortest)} or longer than {time_text(longest)}."
        )
    too_short = f"the {'trials are' if result.spikes.has_trials else 'recording is'} too short"
    if tested is None:
        skipped.append(f"Loose sequences of any length: {too_short} to test them.")
    else:
        reach = time_text(min(tested.longest_block, longest), 2)
        outcome = "No template fitted well enough to be tested"
        if len(pvalues):
            outcome = f"{counted(len(pvalues), 'template was', 'templates were')} tested"
            outcome += f" (at best {pvalue_statement(pvalues.min())})"
            if pvalues.min() <= settings["alpha"]:
                outcome += ", but what passed did not stand as a sequence within these limits"
        searched.append(f"Frequent sequences up to about {reach} long. {outcome}.")
        if tested.longest_block < longest:
            skipped.append(f"Loose sequences longer than about {reach}: {too_short} to test them.")
    if "time_scale" in given:
        skipped.append(f"Order that is looser than {time_text(settings['time_scale'])}.")
    return searched, skipped


def detect_scope(result: "Result") -> Scope:
    rivals = f", and the best decoy {result.null.sse_scores.max(initial=0):.1f}"
    if len(result.null.observed_scores) and np.isfinite(needed := score_needed(result)):
        rivals += f"; to be significant took {needed:.1f} or more"
    return pair_scope(result, rivals, _frequent(result) if result.tested else None)


def pair_scope(
    result: "Result", rivals: str, frequent: tuple[list[str], list[str]] | None = None
) -> Scope:
    """``rivals`` follows the best candidate's score. ``frequent`` tells of learnt templates."""
    settings, null, step = result.settings, result.null, time_text(result.spikes.bin_size)
    searched, skipped = frequent or (
        [],
        ["Loose or warped sequences, which need learnt templates."],
    )
    advice = [] if frequent else ["A search with the default settings also learns templates."]
    pairs = f"Dense sequences that occur at least twice, in bins of {step}."
    if not len(null.observed_scores):
        pairs += " No candidate passed the thresholds."
    else:
        pairs += f" The best candidate scored {null.observed_scores.max():.1f}{rivals}."
    if (
        "bin_size" in (result.history.given or {})
        or result.spikes.bin_size > 1.01 * DEFAULT_BIN_SIZE
    ):
        skipped.append(f"The order of spikes within a bin of {step}.")
    if (lag := settings["max_lag"]) is not None:
        skipped.append(f"Rare sequences whose repeats lie more than {time_text(lag)} apart.")
        advice.append("A longer max_lag= compares times that lie farther apart.")
    return _scope(result.spikes, [*searched, pairs], skipped, advice)


def match_scope(result: "Matches") -> Scope:
    settings, table = result.settings, result.motif_table
    low, high = settings["speeds"]
    lengths = span_text(table.durations.min() / high, table.durations.max() / low, 2)
    ways = "both ways" if settings["reverse"] else "forwards"
    searched = [
        f"{counted(len(result.motifs), 'template')} at speeds from {low:g} to {high:g}, {ways}: "
        f"whole occurrences of {lengths}. The best template had {pvalue_statement(result.pvalue)}."
    ]
    skipped = [] if settings["reverse"] else ["Occurrences that run backwards."]
    advice = []
    if "speeds" not in (result.history.given or {}):
        advice.append("Give other speeds=; replay runs many times as fast as behaviour.")
    if n_missing := sum(map(len, result.missing)):
        skipped.append(f"{counted(n_missing, 'member')} of the templates, which the data lack.")
    if result.events is None:
        advice.append("If you know when it may occur, as in ripples, give those times as events=.")
        return _scope(result.spikes, searched, skipped, advice)
    rows, floor = result.match_table, result.smallest_pvalue
    is_tested, n_events = ~np.isnan(rows.pvalues), len(result.event_bounds)
    n_tested = len(np.unique(rows.events[is_tested]))
    searched.append(f"{n_tested:,} of {counted(n_events, 'event')}.")
    if n_tested:
        best = pvalue_statement(rows.pvalues[is_tested].min(), floor)
        corrected = pvalue_statement(rows.qvalues[is_tested].min(), symbol="q")
        searched[-1] += f" The best had {best}, and {corrected} after correction."
    if n_tested < n_events:
        skipped.append(
            f"{counted(n_events - n_tested, 'event')} outside the data, learnt from, or with "
            f"fewer than {LEAST_MEMBERS} members that fired."
        )
    return _scope(result.spikes, searched, skipped, advice)

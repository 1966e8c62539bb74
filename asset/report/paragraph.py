"""The methods of a paper, for one result. Its numbers come from the code that ran."""

from collections.abc import Iterable

from asset.backends.templates import MAX_EVIDENCE, STEPS_PER_NAT
from asset.core.wording import counted, number_text, span_text, time_text
from asset.learning import correlations
from asset.learning.scales import LONG, MIDDLE, SHORT, SHORTEST_BLOCK, TOLERANCE
from asset.model.fields import FOLDS
from asset.model.motion import FASTEST
from asset.report.match_paragraph import match_paragraphs
from asset.report.settings import python_call, setting_text
from asset.report.short_paragraph import held_out_blocks, is_of_release_0_2, short_paragraph
from asset.results import Matches, Result
from asset.results.result import check_result
from asset.results.scope import TestedScales, tested_scales
from asset.results.surrogates import SurrogateResult
from asset.search.scales import BEATS, ONE_WAY, PIECES
from asset.significance.decoys import PIECE_BINS, PRIOR_COUNT, PRIOR_EXCESS, TAIL
from asset.significance.leans import FLOOR
from asset.significance.reversal import LEVELS, MOST_BLOCKS
from asset.significance.shares import LEAST_BLOCKS, WEIGHTS
from asset.steps.sse_scores import RELIABILITIES
from asset.templates.evidence import KERNEL_RADIUS
from asset.templates.template import WARPS


def _said(result: Result, name: str) -> str:
    return setting_text(name, result.settings[name])


def _either(values: Iterable[float]) -> str:
    *others, last = (f"{value:g}" for value in values)
    return f"{', '.join(others)} or {last}" if others else last


def _premises(result: Result) -> list[str]:
    sentences = []
    if "durations" in result.settings:
        sentences.append(
            f"Sequences of {_said(result, 'durations')} were accepted, to within a factor of "
            f"{TOLERANCE:g}."
        )
    if hypothesis := result.null_hypothesis:
        sentences.append(f"The null hypothesis was that {hypothesis[0].lower()}{hypothesis[1:]}")
    return sentences


def _score() -> str:
    return (
        "A member's evidence at a time was ln(1 + r), where r is the density of its spikes under "
        f"a Gaussian kernel (SD one precision, cut at {KERNEL_RADIUS:g} SD) over its expected "
        "rate, which is its mean rate times the gain of the population around each spike. Evidence "
        f"was rounded to steps of 1/{STEPS_PER_NAT} and capped at {MAX_EVIDENCE / STEPS_PER_NAT:g}"
        ". A template's score at a time and speed was the sum of its members' evidence at their "
        "delays over that speed, less ln 2 for each member."
    )


def _correlation_seeds(n_neurons: int) -> list[str]:
    if n_neurons <= correlations.MEMBERS:
        return []
    group = "all neurons"
    if n_neurons > correlations.GROUP:
        group = (
            f"the {correlations.GROUP} neurons whose counts correlated most (a sparse principal "
            "component, less the population's)"
        )
    return [
        "Where windows held too many spikes to show a single occurrence, further seeds came from "
        f"the whole recording: the delays that best fitted the cross-correlograms of {group}."
    ]


def _learning(tested: TestedScales, n_neurons: int) -> list[str]:
    widths = _either(sorted({scale.width for scale in tested.scales}))
    return [
        "Frequent sequences were learnt as templates, each a set of neurons (members) with a delay "
        f"for each, at {counted(len(tested.scales), 'time scale')}. A time scale was a precision "
        f"(the SD of a spike about its delay: {tested.precisions}, in factors of two) and a "
        f"width of the starting templates, or seeds ({widths} precisions).",
        _score(),
        "Seeds were windows of the data, drawn at random with a preference for those with much "
        "evidence.",
        *_correlation_seeds(n_neurons),
        "Seeds were refined by successive halving: in each round a seed was replaced by the "
        "neurons and delays that its best matches shared, and about half of them were dropped.",
        "The remaining ones were fitted with more members, at one speed or, where that fitted "
        f"better, with speeds within a factor of {_either(WARPS[1:])}. The gain of a fit was its "
        "members' deviance, less the cost of choosing them and its matches. The spikes of each "
        "fit, also of an assembly, were taken out, and the search was repeated on the rest.",
    ]


def _reversals(tested: TestedScales, has_held_out: bool) -> list[str]:
    blocks = span_text(tested.shortest_block, tested.longest_block, 2)
    widths = {scale.width for scale in tested.scales}
    lengths = _either(block for width, block in (SHORT, MIDDLE, LONG) if width in widths)
    direction = [
        f"Before learning, each trial or the whole recording was cut into equal blocks of about "
        f"{lengths} precisions{', by the width of the seeds' * (len(widths) > 1)}, and no shorter "
        f"than about {time_text(SHORTEST_BLOCK)} (here {blocks}). A time scale was used only if it "
        f"had {LEAST_BLOCKS} blocks or more.",
        "Each block was reversed in time with probability 1/2, and the templates were learnt from "
        "these data, blind to the reversals and with matches in either direction.",
        "A block's lean was the template's best score in it forward less that backward, with "
        f"scores raised to at least {FLOOR:.0%} of the way from chance to a usual match.",
        f"An exact two-sided sign-flip test on the (at most {MOST_BLOCKS}) largest leans, with "
        f"their sizes rounded up to {LEVELS} levels, asked whether they agreed with the reversals.",
    ]
    held_out = [
        f"Where a well-fitting template from seeds of {MIDDLE[0]} precisions failed its test "
        "and was no part of such a motif, "
        "templates were also learnt on every other block, unreversed, and the other blocks were "
        f"cut into pieces of about 1/{PIECES['held_out']} of a template. A one-sided sign-flip "
        f"test was applied to their leans or, if under {ONE_WAY:.0%} of its matches ran one way, "
        f"to the products of neighbouring leans in pieces of 1/{PIECES['momentum']}; then the "
        "blocks changed roles."
    ]
    stages = [
        f"The time scales with seeds of {MIDDLE[0]} precisions were searched first. The spikes of "
        "motifs that they found with very small p-values were left out of the other searches, "
        "except of those for much faster sequences."
    ]
    beat = [
        f"Where a template's neurons kept a steady beat, blocks less than {BEATS} beats apart were "
        "flipped together, if that raised the p-value."
    ]
    return direction + stages * (MIDDLE[0] in widths) + held_out * has_held_out + beat


def _pair_search(result: Result, own_clocks: str = ", with the trials end to end") -> list[str]:
    """``own_clocks`` says how a lag was measured among trials with clocks of their own."""
    settings, spikes = result.settings, result.spikes
    pairs, has_lag = "every pair of bins", settings["max_lag"] is not None
    length, width = settings["filter_shape"]
    pairs += f" at least {length} bins"
    pairs += f" and at most {_said(result, 'max_lag')} apart" if has_lag else " apart"
    if spikes.has_trials and has_lag and not spikes.shared_clock:
        pairs += own_clocks
    elif spikes.has_trials:
        pairs += ", within and across trials"
    single, joint = settings["thresholds"]
    given = result.history.given
    is_chosen = result.tested and given is not None and "thresholds" not in given
    return [
        "Sequences of synchronous events (SSEs) that occur twice were sought with ASSET (Torre et "
        f"al. 2016, PLoS Comput Biol 12(7):e1004939) in bins of {_said(result, 'bin_size')}.",
        f"For {pairs}, the number of neurons active in both was compared with a Poisson "
        "distribution whose mean follows from the firing rates, estimated with a boxcar of "
        f"{_said(result, 'kernel_width')}.",
        f"The {settings['n_largest']} largest of these probabilities within a diagonal filter of "
        f"length {length} and width {width} gave each pair a joint probability.",
        f"Pairs whose probability exceeded {single:.15g} and whose joint probability exceeded "
        f"{joint:.15g} were clustered into candidate SSEs with DBSCAN (maximum distance "
        f"{settings['max_distance']:g} bins, at least {settings['min_neighbors']} neighbours, "
        f"stretch {settings['stretch']:g}).",
        *["The thresholds were chosen automatically, to limit the number of pairs that pass."]
        * is_chosen,
    ]


def _sse_score(result: Result) -> str:
    return (
        "Each candidate was scored by the likelihood ratio of its order of firing, given each "
        f"neuron's spike count within {_said(result, 'time_scale')} and the population's rate"
    )


def _decoy_test(result: Result) -> list[str]:
    copies = counted(result.settings["n_surrogates"], "copy", "copies")
    return [
        f"{_sse_score(result)}.",
        "The ratio was taken along the best stretch of one diagonal, averaged over the two ways of "
        f"reading the pair, for a chance of {_either(RELIABILITIES)} that a neuron keeps its place "
        "and with or without a bin of jitter, whichever was best. A burst counted once, and the "
        "best two neighbouring bins were left out.",
        "The scores were compared with those of two families of decoys, made without the spikes "
        "of significant templates, and without clear backward repeats of the best other candidate: "
        f"the same search between the data and a copy reversed in pieces of up to {PIECE_BINS} "
        f"bins, and in {copies} with each neuron's train shifted circularly at random.",
        f"An exponential tail was fitted to each family's best scores (at most {TAIL}, with a "
        f"prior worth {PRIOR_COUNT} excesses of {PRIOR_EXCESS:g}), and the larger of the two "
        "p-values was taken. The second family was left out if no score passed the first.",
    ]


def _correction(result: Result, has_templates: bool, has_held_out: bool) -> list[str]:
    level = f"The significance level was {result.settings['alpha']:g} for the whole search."
    if not has_templates:
        return [level]
    kinds = {
        "the tests of reversals": True,
        "those of held-out blocks": has_held_out,
        "the SSEs": True,
    }
    weights = {kind: w for (kind, ran), w in zip(kinds.items(), WEIGHTS, strict=True) if ran}
    shares = [f"{number_text(w / sum(weights.values()), 2)} to {k}" for k, w in weights.items()]
    return [
        level,
        f"A weighted Bonferroni correction gave shares of it: {', '.join(shares)}. The time scales"
        f"{', and the two roles of the blocks,' * has_held_out} had equal parts, which their "
        "templates divided by how well they fitted, whatever the signs of their leans. Each "
        "p-value was divided by its share.",
    ]


_MOTIFS = [
    "Each significant template or SSE was refitted, on the data as recorded, as a hidden Markov "
    "model of which neuron fires. A member had one or more Gaussian peaks along the motif, and an "
    "occurrence was the likeliest (Viterbi) path through it, which could play a part, pause, turn "
    f"back and change its speed within a factor of {FASTEST:.2g}.",
    f"Each of up to {FOLDS} folds of time was decoded with the peaks of the others, and the "
    "held-out likelihood decided which fits were kept, merged or split. Forward was the way that "
    "most occurrences ran.",
    "A fit counted as a sequence if the early and the late half of its peaks each had an order of "
    "their own (four one-sided z-tests, corrected for the number of fits).",
    "A motif's p-value is the larger of that test's and the smallest of the templates and SSEs "
    "that became it. Its members and occurrences are estimates, and were not tested one by one.",
]
_RELEASE_0_2 = [
    "Frequent sequences were learnt as rigid templates and tested against blocks of time that were "
    "reversed at random, and rare ones were tested against decoys, with one Bonferroni "
    "correction for all. The documentation of that release has the details."
]


def _detect_paragraphs(result: Result) -> list[list[str]]:
    if not result.tested:
        untested = "The candidates were not corrected for the size of the search."
        return [[*_pair_search(result), untested]]
    if isinstance(result, SurrogateResult):
        test = [f"{_sse_score(result)}.", *result.test_sentences()]
        return [_pair_search(result, " within a trial"), test]
    if is_of_release_0_2(result):
        return [_pair_search(result) + _decoy_test(result), [*_RELEASE_0_2]]
    pairs, tested = _pair_search(result) + _decoy_test(result), tested_scales(result)
    motifs = list(_MOTIFS)
    if "time_scale" in (result.history.given or {}):
        motifs.append(f"Only motifs with a jitter of up to {_said(result, 'time_scale')} counted.")
    if tested is None:
        none = (
            f"No time scale had the {LEAST_BLOCKS} blocks of time that a test of learnt templates "
            "needs."
        )
        return [pairs, [*_correction(result, False, False), none, *motifs]]
    has_held_out = held_out_blocks(result)
    ending = _correction(result, True, has_held_out) + motifs
    return [
        _learning(tested, len(result.spikes.ids)),
        _reversals(tested, has_held_out),
        pairs,
        ending,
    ]


def methods(result: Result) -> str:
    """How this result was obtained. Blank lines part the paragraphs.

    The first is short and stands alone, for a paper. The others give every step with its numbers.
    """
    check_result(result)
    if isinstance(result, Matches):
        paragraphs = match_paragraphs(result)
    else:
        paragraphs = _detect_paragraphs(result)
    if call := python_call(result):
        paragraphs[-1].append(f"The call {call} repeats the analysis.")
    return "\n\n".join(
        map(" ".join, filter(None, [short_paragraph(result), _premises(result), *paragraphs]))
    )

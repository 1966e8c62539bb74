"""The methods in one paragraph, which a paper can take as it is."""

import numpy as np

from asset.core.wording import counted, time_text
from asset.plot.patterns import keeps_only_bins
from asset.report.settings import setting_text
from asset.results import Matches, Result
from asset.results.scope import data_searched, tested_scales
from asset.significance.shares import share_out
from asset.spikes.frames import without_scan_order

_ASSET = "sequences of synchronous events that occur twice (ASSET; Torre et al. 2016)"
_MODEL = (
    "a hidden Markov model in which each neuron has a firing field along the sequence, and each "
    "occurrence is a path that may change speed, pause, turn back or cover only a part"
)


def is_of_release_0_2(result: Result) -> bool:
    return result.versions.get("asset", "").startswith("0.2.")


def held_out_blocks(result: Result) -> bool:
    """Whether their test had a share of ``alpha``."""
    return bool(result.null.sse_share[0] == share_out(1, 1).sses)


def _opening(result: Result) -> list[str]:
    sought = "repeating sequences"
    if isinstance(result, Matches):
        sought = f"occurrences of {counted(len(result.motifs), 'given template')}"
    elif durations := result.settings.get("durations"):
        sought += f" of {setting_text('durations', durations)}"
    package = f"asset-sse {result.versions.get('asset', '')}".strip()
    seed = "" if result.seed is None else f" (random seed {result.seed})"
    sentences = [
        f"We searched {data_searched(result.spikes)} for {sought}, with the Python package "
        f"{package}{seed}."
    ]
    is_timed = result.tested and not keeps_only_bins(result)
    if is_timed and (frame := without_scan_order(result.spikes, False)[1].frame):
        sentences.append(
            f"The spikes came in frames of {time_text(frame)}, and those of one frame counted as "
            "simultaneous."
        )
    return sentences


def _tests(result: Result) -> list[str]:
    null = (
        "The null hypothesis was that any stretch of the recording is as likely backwards as "
        "forwards."
    )
    decoys = "compared with the same search on time-reversed and on circularly shifted spike trains"
    level = f"The significance level was {result.settings['alpha']:g} for the whole search"
    if (tested := tested_scales(result)) is None:
        return [
            "The data were too short to test any other than dense, precise sequences.",
            null,
            f"Candidates were {_ASSET}, and were {decoys}.",
            f"{level}.",
        ]
    has_held_out = held_out_blocks(result) and not is_of_release_0_2(result)
    sentences = [
        null,
        "Frequent sequences were learnt as templates from data in which blocks of time had been "
        "reversed at random, and were tested by whether they revealed those reversals (an exact "
        f"sign-flip test){', or else on held-out blocks' * has_held_out}.",
        f"Rare ones were sought as {_ASSET}, and {decoys}.",
        f"{level} (weighted Bonferroni correction).",
    ]
    # What was asked for is often more than the data could show.
    if tested.longest_block < result.settings["durations"][1]:
        reach = time_text(tested.longest_block, 2)
        sentences.append(f"The data allowed a test of loose sequences only up to about {reach}.")
    return sentences


def _detect(result: Result) -> list[str]:
    if not result.tested:
        return [f"Candidates were {_ASSET}. They were not tested for significance."]
    if result.by_surrogates:
        return [
            f"Candidates were {_ASSET}, extended to further occurrences and tested against "
            f"surrogate data at a level of {result.settings['alpha']:g} for the whole search."
        ]
    refit = [
        f"Significant candidates were refitted as {_MODEL}.",
        "A sequence was reported only if its early and its late half each had an order of their "
        "own.",
    ]
    scope = "P-values refer to whole sequences; their neurons and occurrences are estimates."
    return [*_tests(result), *refit * (not is_of_release_0_2(result)), scope]


def _match(result: Matches) -> list[str]:
    settings, hypothesis = result.settings, result.null_hypothesis
    ways = "forward and backward" if settings["reverse"] else "forward only"
    model = "whole and at one speed" if result.is_rigid else f"with {_MODEL}"
    tested, family = "Matches in the whole recording", "matches"
    if result.events is not None:
        count = len(np.unique(result.match_table.events[~np.isnan(result.pvalues)]))
        tested = f"Of {counted(len(result.event_bounds), 'given event')}, {count:,}"
        family = "events"
    learnt = "Times from which a template had been learnt were left out of every test."
    return [
        f"Templates were matched {model}.",
        f"Speeds were {setting_text('speeds', settings['speeds'])} times the template's, {ways}.",
        f"The null hypothesis was that {hypothesis[0].lower()}{hypothesis[1:]}",
        f"{tested} were tested against {counted(settings['n_shuffles'], 'shuffle')}, and the false "
        f"discovery rate was held at {settings['alpha']:g} over all templates and {family}.",
        *[learnt] * bool(result.learnt.any()),
    ]


def short_paragraph(result: Result) -> list[str]:
    """Its sentences."""
    return _opening(result) + (_match(result) if isinstance(result, Matches) else _detect(result))

"""The method of ``match`` in words."""

import numpy as np

from asset.core.wording import counted, span_text
from asset.matches.bands import MOST_GAIN, SHARPEST
from asset.matches.template import LEAST_MEMBERS
from asset.report.settings import setting_text
from asset.results import Matches
from asset.significance.decoys import TAIL
from asset.significance.shuffles import UPPER_SHARE
from asset.significance.surges import MOST_RATE_GAIN
from asset.significance.visits import ALLOWANCE


def _templates(result: Matches) -> list[str]:
    sizes = np.diff(result.motif_table.member_indptr)
    lengths = [motif.delays[-1].item() for motif in result.motifs]
    n_missing = sum(map(len, result.missing))
    ways = "forward and backward" if result.settings["reverse"] else "forward only"
    speeds = setting_text("speeds", result.settings["speeds"])
    lacking = f", after leaving out {counted(n_missing, 'member')} that the data lacked"
    return [
        f"A template was a set of {' to '.join(map(str, np.unique([min(sizes), max(sizes)])))} "
        f"neurons (members) with a delay for each, spanning {span_text(min(lengths), max(lengths))}"
        f"{lacking if n_missing else ''}.",
        f"It was sought at a close series of speeds, {speeds} times its own pace, {ways}.",
    ]


def _model(result: Matches) -> list[str]:
    shares = " and ".join(f"1/{each}" for each in result.settings["resolutions"])
    return [
        "The likelihood was that of which member fired, given that one did. Each had a field "
        f"along the template, blurred to an SD of at least {shares} of its length in turn "
        f"(and 1/{SHARPEST} for a weak template), which "
        f"added at most {MOST_GAIN:g} times the member's mean rate. Of a burst, only the first "
        "spike counted.",
        "A match was the likeliest path (Viterbi), which could start and end anywhere, pause, and "
        "change its speed, each at a cost of the logarithm of its number of choices.",
        "Its strength was its log likelihood ratio less these costs, and less what the same fields "
        "gained by standing still or by jumping between random places.",
    ]


def _test(result: Matches) -> list[str]:
    alpha, n_shuffles = result.settings["alpha"], result.settings["n_shuffles"]
    shuffles = (
        f"{'up to ' * (result.events is None)}{n_shuffles:,} shuffles, in which visits (stays of a "
        "jumping bump, drawn from a hidden Markov model fitted to the data) and lone spikes took a "
        "random order among those nearby, and the members of a visit traded their times"
    )
    tail = (
        f"A path in a shuffle counted as up to {ALLOWANCE:.0%} stronger, by the share of its "
        "spikes that lay in visits. Beyond the best of the shuffles, chance was read from an "
        f"exponential tail of the best {TAIL}."
    )
    if result.events is None:
        sentences = [
            f"A raised rate of the members added up to {MOST_RATE_GAIN:g} nats.",
            f"The whole recording was scanned, and so were {shuffles}. They gave the number of "
            "matches as strong that chance would yield.",
            tail,
            "A match's p-value was that number over the number of stretches of the shortest length "
            "that the data held.",
            f"From these the false discovery rate over all templates was held at {alpha:g}.",
        ]
    else:
        n_tests, lengths = int((~np.isnan(result.pvalues)).sum()), np.diff(result.event_bounds)
        sentences = [
            f"Of {counted(len(lengths), 'given event')} "
            f"({span_text(lengths.min(), lengths.max())} long), a template was tested in those in "
            f"which at least {LEAST_MEMBERS} of its members fired.",
            f"Each event was compared with {shuffles}.",
            f"If it was among the best {UPPER_SHARE:.0%} of them, its excess over that level was "
            "compared with those of all events' shuffles.",
            tail,
            f"The false discovery rate was held at {alpha:g} over all templates and events "
            f"({counted(n_tests, 'test')}; Benjamini-Hochberg).",
        ]
    if not np.isnan(result.log_odds).all():
        sentences.append(
            "Of templates that shared most members, only the likeliest counted at any time."
        )
    return [
        *sentences,
        "A template's overall p-value was Simes's combination of its matches, with a Bonferroni "
        "correction for the number of templates.",
    ]


def _rigid_test(result: Matches) -> list[str]:
    return [
        "Each template was matched whole and at one speed, and tested against up to "
        f"{result.settings['n_shuffles']:,} shuffles of its delays among its members, at a false "
        f"discovery rate of {result.settings['alpha']:g}. That release's manual has the details."
    ]


def match_paragraphs(result: Matches) -> list[list[str]]:
    """Those of the full text."""
    model, test = ([], _rigid_test(result)) if result.is_rigid else (_model(result), _test(result))
    if result.learnt.any():
        kind = "Matches" if result.events is None else "Events"
        test.append(
            f"{kind} that overlapped an occurrence from which the template had been learnt "
            f"({result.learnt.sum():,}) were left out of every test; "
            f"{(result.learnt & result.found).sum():,} of them would have passed, and count as "
            "occurrences."
        )
    return [[*_templates(result), *model], test]

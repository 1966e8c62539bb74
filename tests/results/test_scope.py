"""An empty result says what was searched, what was not, and what to try."""

import re

import numpy as np
import pytest
import quantities as pq

import asset
from asset import simulate
from asset.results import scope
from asset.search.searcher import Searcher
from asset.significance.decoys import tail_pvalues
from tests.replays import EVENTS, QUICK, TEMPLATES, detected, matched, trains


def noise(seconds=30):
    return simulate.background("poisson", 20, 2 * pq.Hz, seconds * pq.s, rng=0)


def sections(result):
    return [" ".join(sentences) for sentences in result.scope().values()]


def test_it_counts_what_was_searched():
    spikes = dict(noise(), silent=[] * pq.s)
    result = asset.detect(spikes, t_stop=30 * pq.s, **QUICK)
    searched, skipped, advice = sections(result)
    assert f"{sum(map(len, spikes.values())):,} spikes of 21 neurons in 30 s" in searched
    assert "1 neuron never fired" in searched
    assert "up to about 2.7 s long" in searched  # an eleventh of the recording
    assert "longer than about 2.7 s" in skipped
    assert not [word for word in ("apart", "within a bin", "looser", "between") if word in skipped]
    assert advice == "" and len(repr(result).splitlines()) <= 9
    assert searched in " ".join(repr(result).replace("\n- ", " ").split())
    assert result._repr_html_().count("<ul>") == 2


def test_only_an_unusual_rate_casts_doubt_on_the_unit():
    slow = {key: 1000 * train for key, train in noise(3).items()}
    result = asset.detect(slow, alpha=None, bin_size=5 * pq.s, thresholds=(1, 1))
    assert "check the unit of time" in repr(result)


def test_it_gives_the_score_that_a_candidate_needed():
    result = asset.detect(simulate.background(duration=5 * pq.s, rng=0), **QUICK)
    best, decoy, needed = map(
        float, re.findall(r"(?:scored|decoy|took) (\d+\.\d)", sections(result)[0])
    )
    assert needed > max(best, decoy)
    null = result.null
    (pvalue,) = tail_pvalues(np.array([needed]), null.sse_scores, 1) / null.sse_share
    assert pvalue == pytest.approx(0.05, rel=0.2)


def test_it_names_what_the_settings_left_out():
    result = asset.detect(
        noise(),
        **dict(durations=(50 * pq.ms, 1 * pq.s), max_lag=2 * pq.s, bin_size=10 * pq.ms),
        **dict(time_scale=40 * pq.ms, trials=[[0, 10], [14, 30]] * pq.s, **QUICK),
    )
    for fact in "50 ms or longer than 1 s", "2 s apart", "bin of 10 ms", "looser than 40 ms":
        assert fact in sections(result)[1]
    assert "4 s between the trials" in sections(result)[1]


def test_too_short_for_templates_and_untested():
    assert "Loose sequences of any length" in sections(asset.detect(noise(1), **QUICK))[1]
    assert "need learnt templates" in sections(asset.detect(noise(1), alpha=None))[1]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"bin_size": 20 * pq.ms},
        {"durations": (0.2 * pq.s, 2 * pq.s), "time_scale": 60 * pq.ms},
        {"trials": [[k, k + 0.7] for k in range(15)] * pq.s},
    ],
)
def test_the_scales_that_it_tells_of_are_those_that_ran(settings, monkeypatch):
    ran = []
    monkeypatch.setattr(
        Searcher, "search_scales", lambda _, each: ran.extend(each) or [[]] * len(each)
    )
    result = asset.detect(noise(), **settings, **QUICK)
    assert sorted(scope.tested_scales(result).scales, key=repr) == sorted(
        (each.scale for each in ran), key=repr
    )


def test_of_a_match():
    result = asset.match(trains(), TEMPLATES[1], events=EVENTS, n_shuffles=19, **QUICK)
    searched, skipped, advice = sections(result)
    n_tested = int((result.pvalues > 0).sum())
    assert f"{n_tested} of 11 events" in searched
    assert f"{11 - n_tested} events outside the data" in skipped
    assert "Give other speeds=" in advice and "n_shuffles" not in advice
    assert "96 ms to 382 ms" in sections(matched("nothing"))[0]


def test_a_finding_needs_none():
    assert detected().scope() == matched("scan").scope() == {}

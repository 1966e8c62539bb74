"""A long recording gives a page that can still be sent."""

import numpy as np

from asset.inference.members import Members
from asset.plot.patterns import choose
from asset.report import html_report
from asset.report.excerpts import Timeline, choose_excerpts
from asset.results.member_statistics import MemberStatistics
from benchmarks.laid_motifs import with_random_motifs
from tests.pages import Page, needs_libraries
from tests.plot.made import poisson, untested


@needs_libraries
def test_an_hour_of_300_neurons_with_50_motifs_takes_under_10_mb(monkeypatch):
    # To measure the members would take most of the time. Any numbers take as much room.
    members = Members(*np.random.default_rng(0).random((6, 30)))
    monkeypatch.setattr(MemberStatistics, "listed_members", lambda *_: members)
    source = html_report(with_random_motifs(untested(poisson(300, 5, 3600), 3600), 50, 30, 500))
    assert len(source.encode()) < 10_000_000
    assert "The whole recording" in Page(source).figures


def test_what_is_called_complete_is_complete():
    result = with_random_motifs(untested(poisson(40, 10, 100), 100), 3, 8, 60)
    line, patterns = Timeline.of(result.spikes), [choose(result, k) for k in range(3)]

    def inside(spans):
        return ((line.times[:, None] >= spans[:, 0]) & (line.times[:, None] < spans[:, 1])).any(1)

    for most in 0, 2_000, 6_000, 20_000, 40_000:
        is_kept, complete, of_members = choose_excerpts(line, patterns, most)
        assert is_kept.sum() <= max(most, sum(len(each.spikes) for each in patterns))
        assert is_kept[inside(complete)].all()
        for pattern, spans in zip(patterns, of_members, strict=True):
            assert is_kept[pattern.spikes].all()
            assert is_kept[inside(spans) & np.isin(line.neurons, pattern.neurons)].all()

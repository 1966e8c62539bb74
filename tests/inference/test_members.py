"""Each neuron's membership, delay, width and participation, against what was planted."""

import itertools
import math
import pickle

import numpy as np
import pytest
import quantities as pq

import asset
from asset.inference.alignment import _drift
from asset.inference.membership import _log_tail
from benchmarks import recordings
from benchmarks.comparing import Session
from tests.saved_results import VERSION_1, VERSION_2, VERSION_2_MATCH

TRUTH = Session().delays()
TEMPLATE = {neuron: delay * pq.s for neuron, delay in TRUTH.items()}


def matched(trains):
    return asset.match([each * pq.s for each in trains], TEMPLATE, rng=0, progress=False)


def test_members_are_told_from_busy_cells_and_from_their_companions(search):
    table = search(has_decoys=True).to_dataframe("membership")
    assert len(table) == 100
    assert (table.qvalue[:30] <= 0.05).all()
    assert (table.qvalue[30:] <= 0.05).sum() <= 3
    assert (table.pvalue[30:] <= 0.05).mean() <= 0.1
    assert abs(table.participation[70:90].mean()) < 0.1


def test_delays_and_widths_are_the_planted_ones(search):
    table = search().to_dataframe("membership")[:30]
    errors = table.delay_s - list(TRUTH.values())
    margins = table.delay_high_s - table.delay_s
    assert (abs(errors - errors.mean()) < margins).sum() >= 26
    assert margins.median() == pytest.approx(2.1 * 0.005 / math.sqrt(21), rel=0.25)
    assert table.width_s.median() == pytest.approx(0.005, rel=0.15)


@pytest.mark.usefixtures("data_folder")
def test_measured_delays_are_on_the_clock_of_the_listed_ones():
    """A refit of these broad fields drifts by 0.4 s."""
    result = asset.detect(recordings.linear_track().spikes, max_lag=1 * pq.s, rng=0, progress=False)
    table = result.to_dataframe("membership")
    shifts = (table.delay_s - table.listed_delay_s).groupby(table.motif).median()
    assert shifts.abs().max() < 0.15


@pytest.mark.parametrize(("period", "factor"), [(0, 1.1), (3, 1)])
def test_the_drift_of_a_refit_is_measured_despite_stray_paths(period, factor):
    found = np.linspace(0, 3, 300)
    given = factor * found - 0.4
    found[::20] = found[::-20]
    given = given % period if period else given
    assert _drift(given, found, period) == pytest.approx((factor, -0.4), abs=0.02)


@pytest.mark.parametrize("hertz", [0.2, 10])
def test_participation_is_above_chance(search, hertz):
    result = search(hertz=hertz, count=40)
    assert result.motifs[0].participation.mean() == pytest.approx(0.7, abs=0.05)
    assert np.array_equal(
        result.columns("neurons")["participation"], result.motifs[0].participation
    )


def test_a_match_is_measured_in_the_new_data():
    trains = Session("poisson").trains(np.random.default_rng(2))
    for neuron in range(0, 20, 2):
        trains[neuron] = trains[neuron] + 0.15
    table = matched(trains).to_dataframe("membership")[:30]
    shifts = (table.delay_s - table.listed_delay_s).to_numpy()
    expected = 0.15 * np.isin(range(30), range(0, 20, 2))
    np.testing.assert_allclose(shifts - np.median(shifts - expected), expected, atol=0.005)
    assert table.width_s.median() == pytest.approx(0.005, rel=0.2)
    assert table.participation[:20:2].mean() == pytest.approx(0.7, abs=0.1)


def test_a_neuron_is_not_judged_on_a_path_that_its_spikes_made():
    """Six loose members place each path, and would seem a fifth sharper on their own paths."""
    generator = np.random.default_rng(0)
    onsets, delays = np.arange(1, 300) + generator.random(299) / 3, np.linspace(0, 0.2, 6)
    trains = [generator.normal(onsets + delay, 0.008) for delay in delays]
    trains += [np.sort(generator.uniform(0, 301, 300)) for _ in range(30)]
    template = dict(enumerate(delays * pq.s))
    result = asset.match([each * pq.s for each in trains], template, rng=0, progress=False)
    assert 0.008 < result.columns("membership")["width_s"][:6].mean() < 0.012


def test_the_tail_is_near_the_exact_one():
    values = np.random.default_rng(0).exponential(size=(6, 7)) ** 2
    sums = np.array([sum(each) for each in itertools.product(*values)])
    for share in 0.01, 0.001:
        total = np.quantile(sums, 1 - share)
        tail = math.exp(_log_tail(np.column_stack([values, np.full(6, -np.inf)]), total))
        assert 0.8 * share < tail < 2.5 * share


def test_saved_and_pickled_results_give_the_same(search, tmp_path):
    result = search()
    shares = asset.load(VERSION_2).motifs[0].participation
    table = asset.load(VERSION_2).to_dataframe("membership").dropna(subset="listed_delay_s")
    assert sorted(shares) == sorted(table.participation)
    expected = result.to_dataframe("membership")
    result.save(tmp_path / "saved.asset")
    for copy in asset.load(tmp_path / "saved.asset"), pickle.loads(pickle.dumps(result)):
        assert copy.to_dataframe("membership").equals(expected)
        assert copy.motifs == result.motifs


@pytest.mark.parametrize("path", [VERSION_1, VERSION_2, VERSION_2_MATCH])
def test_results_of_older_formats_have_the_table(path):
    result = asset.load(path)
    table = result.to_dataframe("membership").query("motif == 0")
    assert set(table.neuron[table.listed_delay_s.notna()]) == set(result.motifs[0].neurons)
    assert table.pvalue[table.listed_delay_s.notna()].median() < 0.1
    assert table.pvalue[table.listed_delay_s.isna()].median() > 0.3


def test_a_result_without_motifs_has_an_empty_table(search):
    assert search(chance=0, count=5).to_dataframe("membership").shape == (0, 11)

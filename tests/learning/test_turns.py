"""The kernels of one turn of learning, against naive versions."""

import numpy as np
import pytest

from asset.backends.templates import Templates
from asset.core.spike_times import SpikeTimes
from asset.learning import turns
from asset.learning.mixtures import first_group
from asset.learning.trimming import keep_whole, relative_paces, sorted_core
from asset.templates.grid import Grid
from asset.templates.spread import spread_of
from asset.templates.template import UNIT_PACE, Fit, Template

PRECISION, DELAYS = 0.005, np.arange(-15, 15, 3)
MIDDLES = np.arange(0, 4000, 100, dtype=np.int32)


def grid_with_sequence(rng, n_neurons, rate, paces=UNIT_PACE, jitter=0.3):
    """Twenty seconds. The first neurons fire at ``DELAYS`` around ``MIDDLES``."""
    planted = MIDDLES[:, None] + DELAYS * np.reshape(paces, (-1, 1)) / UNIT_PACE
    planted = PRECISION * (planted + rng.normal(0, jitter, planted.shape)).ravel()
    count = int(20 * rate * n_neurons)
    times = np.append(planted, rng.uniform(0, 20, count))
    neurons = np.append(
        np.tile(range(len(DELAYS)), len(MIDDLES)), rng.integers(0, n_neurons, count)
    )
    order = np.argsort(times)[np.count_nonzero(times < 0) :]
    spikes = SpikeTimes(
        times[order], neurons[order].astype(np.int32), n_neurons, np.array([0, 20.0])
    )
    return Grid.of(spikes, PRECISION, 0)


def matches_of(bins, paces, scores):
    rows = (np.array([each], np.int32) for each in (bins, paces, scores))
    return turns.Matches(*rows, np.array([len(bins)], np.int32))


@pytest.mark.parametrize(("n_neurons", "rate"), [(12, 1), (300, 0.2), (37, 20), (500, 15)])
def test_the_members_are_those_with_the_best_totals_along_the_matches(n_neurons, rate):
    rng, radius = np.random.default_rng(n_neurons), 25
    paces = rng.choice([-1500, -UNIT_PACE, 700, UNIT_PACE], len(MIDDLES))
    grid = grid_with_sequence(rng, n_neurons, rate, paces)
    # One more match reads the very last entries.
    bins, paces = np.append(MIDDLES, grid.evidence.n_bins - 3), np.append(paces, UNIT_PACE)
    (neurons,), (delays,), (size,) = (
        found := turns.refit(grid, matches_of(bins, paces, bins), radius, 1.0, 48)
    )[0]

    evidence, places = grid.evidence, np.arange(-radius, radius + 1)
    dense = np.zeros((evidence.n_bins + 200, n_neurons))
    dense[np.repeat(range(evidence.n_bins), np.diff(evidence.indptr)), evidence.neurons] = (
        evidence.values
    )
    totals = dense[
        bins[:, None] + np.floor(places * paces[:, None] / UNIT_PACE + 0.5).astype(int)
    ].sum(0)
    peaks = totals.max(axis=0)
    means = np.maximum(len(bins) * grid.means, (totals.sum(axis=0) - 3 * peaks) / (len(places) - 3))
    expected = (peaks * np.log(peaks.clip(1) / means) - peaks + means) * grid.means / grid.variances

    assert neurons[:size].tolist() == list(range(len(DELAYS)))
    np.testing.assert_array_equal(totals[delays[:size] + radius, range(size)], peaks[:size])
    np.testing.assert_allclose(delays[:size], DELAYS, atol=1)
    np.testing.assert_allclose(found[1][0], np.append(expected[:size], [0] * (len(neurons) - size)))


@pytest.mark.parametrize("rate", [1, 60])
def test_many_templates_at_once_are_fitted_as_each_alone(rate):
    rng = np.random.default_rng(rate)
    grid = grid_with_sequence(rng, 40, rate)
    n_bins, counts = grid.evidence.n_bins, rng.integers(1, 30, 20, np.int32)
    bins = rng.integers(0, n_bins, (20, 30), np.int32)
    bins[:4, 0] = 0, 3, n_bins - 1, n_bins - 9
    paces = rng.choice(np.array([-UNIT_PACE, UNIT_PACE, 900], np.int32), bins.shape)
    together, deviances = turns.refit(grid, turns.Matches(bins, paces, bins, counts), 60, -3.0, 20)
    for k, count in enumerate(counts):
        own = matches_of(bins[k, :count], paces[k, :count], bins[k, :count])
        alone, expected = turns.refit(grid, own, 60, -3.0, 20)
        for first, second in zip((*together, deviances), (*alone, expected), strict=True):
            np.testing.assert_array_equal(first[k], second[0])


def test_a_gain_is_the_deviance_less_the_cost_of_each_choice():
    rng = np.random.default_rng(0)
    grid, counts = grid_with_sequence(rng, 30, 1), np.array([0, 3, 5000], np.int32)
    deviances = rng.exponential(5, (3, 200)) * (rng.random((3, 200)) < 0.7)

    def costs(options, count):
        return np.log(options / np.arange(1, count + 1)).clip(1)

    expected = [
        (np.sort(row)[::-1] - costs(turns.count_members(grid, 9), len(row))).clip(0).sum()
        - costs(turns.count_places(grid, 2), count).sum()
        for row, count in zip(deviances, counts, strict=True)
    ]
    np.testing.assert_allclose(turns.gains(grid, deviances, 9, counts, 2), expected)


@pytest.mark.parametrize(
    ("scores", "least"),
    [([50, 100, 101, 52, 99, 100], 99), ([140, 141, 60, 61, 59], 59), ([70] * 4, 70), ([], 0)],
)
def test_matches_below_a_step_go_unless_only_two_lie_above(scores, least):
    grid, numbers = grid_with_sequence(np.random.default_rng(0), 10, 1), range(len(scores))
    matches = matches_of(numbers, numbers, scores)
    keep_whole(grid, np.arange(10, dtype=np.int32), matches)
    kept = [k for k in numbers if scores[k] >= least]
    assert [row[0, : matches.counts[0]].tolist() for row in matches[:3]] == [
        *(kept, kept, [scores[k] for k in kept])
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_median_pace_and_the_best_run_of_members(seed):
    rng, size = np.random.default_rng(seed), 2 + 3 * seed
    paces = (rng.integers(300, 3000, size) * rng.choice([-1, 1], size)).astype(np.int32)
    expected = paces * UNIT_PACE / np.sort(np.abs(paces))[size // 2]
    np.testing.assert_allclose(relative_paces(paces), expected, atol=0.5001)

    delays, deviances = rng.integers(-40, 41, size), rng.exponential(3, size) ** 2
    template, moved = Templates.one(np.arange(size), delays), deviances[None].copy()
    core, order = sorted_core(template, moved, 40), np.argsort(delays, kind="stable")

    def worth(run):
        return deviances[order[run]].sum() / np.cbrt(
            np.ptp(delays[order[run]]) + max(np.ptp(delays) / 4, 6)
        )

    assert core == max((slice(a, b + 1) for a in range(size) for b in range(a, size)), key=worth)
    np.testing.assert_array_equal(template.neurons[0], order)
    np.testing.assert_array_equal(moved[0], deviances[order])


@pytest.mark.parametrize("size", [8, 21])
def test_two_groups_of_matches_differ_in_their_members_and_not_in_strength(size):
    rng, members, chances = np.random.default_rng(size), np.arange(size), np.ones(size)
    noise, is_first = rng.poisson(1, (60, size)).astype(float), rng.random(60) < 0.4
    side = first_group(noise + 8 * (is_first[:, None] == (members % 2 > 0)), members, chances)
    assert (side == is_first).all() or (side != is_first).all()
    assert first_group(noise + 8, members, chances) is None
    assert first_group(noise + np.outer(4 + 8 * is_first, members % 2), members, chances) is None


@pytest.mark.parametrize("jitter", [0.5, 1, 3])
def test_the_spread_is_the_planted_jitter(jitter):
    grid = grid_with_sequence(np.random.default_rng(0), 20, 2, jitter=jitter)
    template, paces = (
        Template(np.arange(10, dtype=np.int32), DELAYS, 1, 99),
        MIDDLES * 0 + UNIT_PACE,
    )
    fit = Fit(template, np.ones(10), MIDDLES, paces, paces, 0)
    assert spread_of(grid, fit) == pytest.approx(jitter, rel=0.2)

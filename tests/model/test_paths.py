"""Paths and laps, held against the position of each path at random moments."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asset.core.spike_times import SpikeTimes
from asset.model.motif import laps
from asset.model.paths import Paths

GENERATORS = st.integers(0, 10_000).map(np.random.default_rng)
#: One trial, in which no spike falls on the end of a segment.
SPIKES = SpikeTimes(
    np.sort(np.random.default_rng(0).uniform(0, 50, 1000)),
    np.zeros(1000, np.int32),
    1,
    np.array([0.0, 50]),
)


def drawn(rng, starts=(5, 15, 25, 35), speeds=(-1.5, 0, 0.5, 1, 2)):
    """Paths that set off forwards, and then change speed, pause or turn back."""
    rows = []
    for owner, time in enumerate(starts):
        position = rng.uniform(-1, 1)
        for speed in [1, *rng.choice(speeds, rng.integers(4))]:
            length = rng.uniform(0.2, 1)
            rows.append((owner, (time, time + length), (position, position + speed * length)))
            time, position = rows[-1][1][1], rows[-1][2][1]
    return Paths(*map(np.array, zip(*rows, strict=True)))


def followed(paths):
    """The path and the position at each spike, or NaN."""
    owners, found = np.full((2, len(SPIKES.times)), np.nan)
    for owner, times, positions in zip(paths.owners, paths.times, paths.positions, strict=True):
        is_inside = (SPIKES.times >= times[0]) & (SPIKES.times < times[1])
        assert np.isnan(found[is_inside]).all(), "segments overlap"
        owners[is_inside] = owner
        found[is_inside] = np.interp(SPIKES.times[is_inside], times, positions)
    assert np.unique(paths.owners).tolist() == list(range(len(paths)))
    return owners, found


@given(GENERATORS)
def test_visits_are_the_positions_at_the_spikes(rng):
    paths = drawn(rng)
    (owners, expected), (spikes, segments, positions) = followed(paths), paths.visits(SPIKES)
    np.testing.assert_array_equal(spikes, np.flatnonzero(np.isfinite(expected)))
    np.testing.assert_array_equal(paths.owners[segments], owners[spikes])
    np.testing.assert_allclose(positions, expected[spikes])


@given(GENERATORS, st.floats(0.05, 2))
def test_pieces_are_short_and_go_the_same_way(rng, longest):
    paths = drawn(rng)
    pieces = paths.in_pieces(longest)
    assert np.abs(np.diff(pieces.positions)).max() <= longest + 1e-12
    np.testing.assert_allclose(followed(pieces), followed(paths), atol=1e-9)


@given(GENERATORS, st.floats(-2, 2), st.floats(0.1, 3))
def test_between_keeps_what_lies_within_two_positions(rng, low, width):
    paths = drawn(rng)
    whole = followed(paths)[1]
    expected = np.where((whole >= low) & (whole <= low + width), whole, np.nan)
    part = paths.between(paths.positions, low, low + width)
    np.testing.assert_allclose(followed(part)[1], expected, atol=1e-9)


@given(GENERATORS, st.lists(st.booleans(), min_size=4, max_size=4).map(np.array))
def test_paths_that_were_taken_apart_join_again(rng, chosen):
    paths = drawn(rng)
    assert len(paths.take(chosen)) == chosen.sum()
    joined = paths.take(chosen).with_those_of(paths.take(~chosen))
    np.testing.assert_equal(followed(joined), followed(paths))


def test_the_pace_leaves_out_pauses_and_has_the_sign_of_the_longer_way():
    times = np.array([[0, 1], [1, 5], [5, 6], [10, 11], [11, 13.0]])
    positions = np.array([[0, 1], [1, 1], [1, 4], [0, 1], [1, -4.0]])
    assert Paths(np.array([0, 0, 0, 1, 1]), times, positions).paces().tolist() == [0.5, -0.5]


@pytest.mark.parametrize("way", [1, -1])
def test_a_path_is_extended_at_its_speed_and_within_its_trial(way):
    paths = Paths.straight(np.array([1.0, 10, 20]), np.full(3, 2.0 * way), np.array([-0.25, 0.25]))
    longer = paths.extended(SPIKES, way * np.array([[-1, 1], [np.nan, 2], [0, 0]]))
    np.testing.assert_allclose(longer.ends(longer.times), [[0, 3], [9.5, 14], [19.5, 20.5]])
    expected = way * np.array([[-0.5, 1], [-0.25, 2], [-0.25, 0.25]])
    np.testing.assert_allclose(longer.ends(longer.positions), expected)


@given(GENERATORS, st.floats(0.3, 3))
def test_laps_keep_every_phase_and_join_no_paths(rng, period):
    paths = drawn(rng)
    cut = laps(paths, period)
    (owners, before), (numbers, after) = followed(paths), followed(cut)
    is_played = np.isfinite(before)
    np.testing.assert_array_equal(np.isfinite(after), is_played)
    turns = (after - before)[is_played] / period
    np.testing.assert_allclose(turns, np.rint(turns), atol=1e-9)
    for number in range(len(cut)):
        assert len(set(owners[numbers == number])) <= 1  # a short lap may hold no spike
        assert np.ptp(cut.positions[cut.owners == number]) <= 1.5 * period + 1e-9


@pytest.mark.parametrize("way", [1, -1])
def test_a_steady_path_is_cut_at_each_turn(way):
    path = Paths(np.array([0]), np.array([[0, 3.1]]), way * np.array([[0.2, 3.3]]))
    cut = laps(path, 1.0)
    np.testing.assert_allclose(cut.ends(cut.times), [[0, 0.8], [0.8, 1.8], [1.8, 2.8], [2.8, 3.1]])
    expected = np.array([[0.2, 1], [0, 1], [0, 1], [0, 0.3]])
    np.testing.assert_allclose(cut.ends(cut.positions), (way < 0) + way * expected, atol=1e-12)

import numpy as np
import pytest
import quantities as pq
from hypothesis import given
from hypothesis import strategies as st

import asset
from asset.spikes import intervals

sets = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 8)), max_size=6).map(
    lambda pairs: np.array([(a, a + n) for a, n in pairs], float).reshape(-1, 2)
)


def covered(bounds):
    return [step for start, stop in bounds for step in range(int(start), int(stop))]


@given(sets, sets)
def test_against_sets_of_steps(first, second):
    allowed = set(covered(second))
    assert covered(intervals.common([first, second])) == sorted(set(covered(first)) & allowed)
    parts, _ = intervals.clip(first, intervals.union(second))
    assert covered(parts) == [step for step in covered(first) if step in allowed]


@given(sets.filter(len))
def test_trials_end_to_end_never_touch(windows):
    laid, offsets = intervals.end_to_end(windows)
    assert (laid[1:, 0] > laid[:-1, 1]).all()
    np.testing.assert_array_equal(laid - offsets[:, None], windows)


def test_events_outside_the_data_are_told_of():
    spikes = asset.simulate.background("poisson", 6, 20 * pq.Hz, 2 * pq.s, rng=0)
    template = {neuron: 20 * neuron * pq.ms for neuron in range(6)}
    with pytest.warns(UserWarning, match="1 of the 2 events lie outside"):
        asset.match(spikes, template, events=[[1, 1.5], [3, 3.5]] * pq.s, n_shuffles=19, rng=0)

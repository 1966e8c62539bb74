"""The likeliest paths, on every backend, against the naive ones."""

import functools
import tracemalloc

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asset.backends import costs
from asset.backends.choice import open_backends
from asset.backends.cpu.backend import CpuBackend
from asset.backends.paths import (
    CHUNK,
    ENTERS,
    INDEX_SHIFT,
    MAX_SCORE,
    MAX_SPEEDS,
    POSITION_SHIFT,
    SPEED_SHIFT,
    STARTS_SEGMENT,
    Decoding,
)
from asset.core.ranges import offsets
from tests import reference
from tests.devices import refuse_buffers_above

ONE = 1 << SPEED_SHIFT


def ints(values):
    return np.array(values, np.int32)


def random_decoding(rng, lengths, size, n_speeds, is_cycle, scale=1000, rate=1.5, dearness=4):
    """A small ``scale`` makes ties, and a great ``dearness`` long segments."""
    n_bins, n_tables, n_rows, dear = sum(lengths), 3, 7, dearness * scale + 1
    counts = rng.poisson(rate, n_bins)
    speeds = rng.integers(1, rng.choice([2, CHUNK]) * ONE, n_speeds)
    speeds = np.append((speeds * rng.choice([-1, 1], n_speeds))[1:], 0)
    return Decoding(
        ints(offsets(lengths)),
        ints(offsets(counts)),
        ints(rng.integers(n_rows, size=counts.sum())),
        ints(rng.integers(1, 4, counts.sum())),
        ints(2 * counts + rng.poisson(rate, n_bins)),
        ints(rng.integers(n_tables, size=n_bins)),
        ints(rng.integers(-2 * scale, 2 * scale + 1, (n_tables, n_rows, size))),
        ints(rng.integers(0, scale + 1, (n_tables, size))),
        ints(rng.integers(2 * dear, size=size) + dear // 2),
        ints(rng.integers(2 * dear, size=size)),
        ints(speeds),
        ints(rng.integers(dear // 2 + 1, size=n_speeds)),
        *(int(rng.integers(most)) for most in (2 * dear, dear, scale // 4 + 2)),
        is_cycle,
    )


def given_gains(gains, speeds, cost, is_cycle=False):
    """One piece with these gains by bin and position. Entering, changing and leaving cost alike."""
    n_bins, size = gains.shape
    spikes = np.arange(n_bins + 1), np.arange(n_bins), np.ones(n_bins), *np.zeros((2, n_bins))
    ends = np.full((2, size), cost)
    arrays = [0, n_bins], *spikes, [gains], np.zeros((1, size)), *ends, speeds, [0] * len(speeds)
    return Decoding(*map(ints, arrays), cost, cost, 1, is_cycle)


def states_on(backend, decodings):
    """As the reference gives them."""
    unpacked = []
    for states in open_backends(backend)[0].decode_paths(decodings):
        assert states.dtype == np.int32
        flags = [states & flag > 0 for flag in (STARTS_SEGMENT, ENTERS)]
        columns = [states >> POSITION_SHIFT, (states >> INDEX_SHIFT) % MAX_SPEEDS, *flags]
        unpacked.append(np.where(states == -1, -1, columns).T)
    return unpacked


def assert_naive(backend, decodings, expected=None):
    expected = expected or [reference.likeliest_states(job) for job in decodings]
    for states, naive in zip(states_on(backend, decodings), expected, strict=True):
        np.testing.assert_array_equal(states, naive)
    return np.concatenate(expected)


@functools.cache
def mixture():
    """Unlike decodings, some without bins, and their naive states."""
    rng = np.random.default_rng(0)
    shapes = [
        ([], 8, 2, False),
        ([300, 1, 0, 40], 40, 11, True),
        ([0], 16, 3, True),
        ([25] * 40, 72, 32, False, 1),
        ([1] * 9, 8, 2, True),
        ([90, 70], 136, 6, False),
        ([200], 16, 3, False, 1000, 1.5, 1),
        ([], 24, 4, True),
    ]
    decodings = [random_decoding(rng, *shape) for shape in shapes]
    return decodings, [reference.likeliest_states(job) for job in decodings]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=80)
@given(
    seed=st.integers(0, 2**32),
    shapes=st.lists(
        st.tuples(
            st.lists(st.integers(0, 70), max_size=4),
            st.integers(1, 14).map(lambda chunks: chunks * CHUNK),
            st.integers(2, MAX_SPEEDS),
            st.booleans(),
            st.sampled_from([1, 2, 1000, 10**6]),
            st.sampled_from([0.1, 1, 4]),
            st.sampled_from([0, 1, 4, 12]),
        ),
        min_size=1,
        max_size=3,
    ),
)
def test_any_shape(backend, seed, shapes):
    rng = np.random.default_rng(seed)
    assert_naive(backend, [random_decoding(rng, *shape) for shape in shapes])


@pytest.mark.parametrize("is_cycle", [False, True])
@pytest.mark.parametrize("n_speeds", [2, 9, MAX_SPEEDS])
@pytest.mark.parametrize(("size", "n_bins"), [(8, 530), (32, 270), (504, 60), (2056, 24)])
def test_few_and_many_positions_and_speeds(backend, size, n_bins, n_speeds, is_cycle):
    rng = np.random.default_rng(size + n_speeds)
    decodings = [
        random_decoding(rng, [n_bins, 1], size, n_speeds, is_cycle, scale, dearness=2)
        for scale in (1, 1000)
    ]
    assert (assert_naive(backend, decodings) >= 0).any()


def test_several_decodings_with_every_kind_of_state(backend):
    states = assert_naive(backend, *mixture())
    assert set(map(tuple, states[:, 2:].tolist())) == {(-1, -1), (0, 0), (1, 0), (1, 1)}
    pauses = [own[:, 1] == len(job.speeds) - 1 for job, own in zip(*mixture(), strict=True)]
    assert np.concatenate(pauses).any()


def test_nothing_to_decode(backend):
    assert states_on(backend, []) == []
    assert [states.shape for states in states_on(backend, mixture()[0][:1])] == [(0, 4)]


def test_without_spikes_being_off_wins_even_at_no_cost(backend):
    job = random_decoding(np.random.default_rng(0), [50], 16, 5, True, rate=0, dearness=0)
    job = job._replace(entries=0 * job.entries, exits=0 * job.exits, waiting=0)
    assert (assert_naive(backend, [job]) == -1).all()


def test_a_path_that_pauses_and_turns_back(backend):
    places, gains = [2, 3, 4, 4, 4, 4, 4, 3, 2], np.full((13, 8), -100)
    gains[[2, 3, 4, 8, 9, 10], [2, 3, 4, 4, 3, 2]] = 50
    job = given_gains(gains, [ONE, -ONE, 0], 40)._replace(change=5, waiting=20)
    states = assert_naive(backend, [job])
    assert states[:, 0].tolist() == [-1, -1, *places, -1, -1]
    assert states[2:-2, 1].tolist() == [0, 0, 0, 2, 2, 2, 1, 1, 1]
    assert np.argwhere(states[:, 2:] == 1).tolist() == [[2, 0], [2, 1], [5, 0], [8, 0]]


@pytest.mark.parametrize("speed", [CHUNK * ONE - 1, 1 - CHUNK * ONE, 1, -77])
@pytest.mark.parametrize("size", [8, 40])
def test_one_segment_goes_round_a_cycle_but_not_a_line(backend, size, speed):
    gains = np.full((600, size), 10)
    cycle, line = (given_gains(gains, [speed, 0], 3, is_cycle) for is_cycle in (True, False))
    assert assert_naive(backend, [cycle])[:, 2].sum() == 1
    assert assert_naive(backend, [line])[:, 2].sum() > (abs(speed) > 1)


@pytest.mark.parametrize("is_cycle", [False, True])
def test_the_largest_gains_and_costs_do_not_overflow(backend, is_cycle):
    rng, decodings = np.random.default_rng(0), []
    for share in 0.05, 0.3, 0.9:
        gains = np.where(rng.random((150, 16)) < share, MAX_SCORE, -MAX_SCORE)
        job = given_gains(gains, [ONE, -300, 700, 0], MAX_SCORE, is_cycle)
        decodings += [job, job._replace(speed_costs=job.exits[:4], waiting=MAX_SCORE)]
    assert (assert_naive(backend, decodings) >= 0).any()


def test_a_wrong_speed_that_trails_by_two_to_the_32_is_no_tie(backend):
    gains = np.full((65, 136), -(1 << 25))
    gains[np.arange(65), np.arange(65)] = 1 << 25
    states = assert_naive(backend, [given_gains(gains, [-ONE, ONE, 0], 1 << 20, True)])
    assert (states[:, 1] == 1).all()


def test_scores_out_of_range_still_end_on_the_motif(backend):
    rng = np.random.default_rng(0)
    decodings = [random_decoding(rng, [90] * 9, 24, 5, i % 2 > 0, 10**9, 2, 0) for i in range(6)]
    for states in states_on(backend, decodings):
        assert states[:, 0].min() >= -1 and states[:, 0].max() < 24 and states[:, 1].max() < 5


@pytest.fixture(params=["shared", "global"])
def either_memory(request, monkeypatch):
    if request.param == "global":
        monkeypatch.setattr("asset.backends.gpu.paths._SHARED_CELLS", 0)


def test_tiny_tasks_and_launches(backend, either_memory, monkeypatch):
    monkeypatch.setattr("asset.backends.gpu.paths._COPIED_WORDS", 97)
    monkeypatch.setattr("asset.backends.cpu.paths._TASK_OPERATIONS", 1e4)
    monkeypatch.setattr("asset.backends.gpu.driver.OPERATIONS_PER_UNIT", 1e4)
    assert_naive(backend, *mixture())


@pytest.mark.parametrize("threads", [1, 7, 1024])
def test_any_block_size(gpu_backend, either_memory, threads, monkeypatch):
    monkeypatch.setattr("asset.backends.gpu.paths._THREADS", (threads, threads))
    assert_naive(gpu_backend, *mixture())


def test_little_memory(gpu_backend, monkeypatch):
    refused = refuse_buffers_above(100_000, open_backends(gpu_backend)[0].driver, monkeypatch)
    assert_naive(gpu_backend, *mixture())
    assert refused


def test_the_cpu_keeps_its_memory_until_it_is_trimmed():
    cpu, job = CpuBackend(), random_decoding(np.random.default_rng(0), [2000], 256, 2, False)
    open_backends("cpu")[0].decode_paths([job])
    tracemalloc.start()
    try:
        cpu.decode_paths([job])
        kept = tracemalloc.get_traced_memory()[0]
        cpu.trim()
        assert kept - tracemalloc.get_traced_memory()[0] > 4 * 2000 * 256
    finally:
        tracemalloc.stop()


def test_a_gpu_is_chosen_for_many_pieces_but_not_for_one(monkeypatch):
    monkeypatch.setattr(costs, "thread_count", lambda: 4)
    one, many = (
        costs.path_job([random_decoding(np.random.default_rng(0), lengths, 200, 21, False)])
        for lengths in ([4096], [4096] * 100)
    )
    assert one.cpu_seconds() < one.gpu_seconds()
    assert many.cpu_seconds() > many.gpu_seconds()

"""``max_memory`` bounds what a search allocates, and stray spikes cost little."""

import concurrent.futures
import functools
import re
import threading
import tracemalloc

import numpy as np
import pytest
import quantities as pq

import asset
from asset.backends.cpu.backend import CpuBackend
from asset.core.memory import parse_bytes
from asset.matches.stretch import Found, Stretch
from asset.search.scales import ScaleSearch
from tests.searches import detect, links_of, recording

TESTED = {"alpha": 0.05, "rng": 0, "durations": (20, 40) * pq.ms}
MIB = 2**20


def with_spikes_at(*times):
    spikes = {f"unit {index}": train.magnitude for index, train in recording().items()}
    spikes["unit 7"] = np.append(spikes["unit 7"], times)
    return {name: train * pq.s for name, train in spikes.items()}


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def refusal(spikes, **options):
    with pytest.raises(ValueError, match="t_start and t_stop") as caught:
        detect(spikes, **options)
    return str(caught.value)


@pytest.mark.parametrize(
    "options",
    [{}, {"max_memory": "500M"}, {"max_memory": "500M", **TESTED}, {"bin_size": None, **TESTED}],
)
def test_a_stray_spike_is_named_before_anything_is_allocated(options):
    spikes, messages = with_spikes_at(1e6), []
    assert peak_of(lambda: messages.append(refusal(spikes, **options))) < 20 * MIB
    assert "neuron 'unit 7' at 1000000 s lies far" in messages[0]


def test_several_strays_and_an_iterator():
    message = refusal(iter(with_spikes_at(1.2e6, 1e6).values()), max_memory="500M")
    assert "neuron 7 at 1000000 s and 1 more lie far" in message
    assert "max_memory=500.0 MiB" in message


def test_the_test_is_not_spent_on_silence_even_where_it_fits():
    assert "nearly all empty" in refusal(with_spikes_at(2000), max_memory="2G", **TESTED)


def test_a_stray_that_is_left_out_is_not_blamed():
    spikes = with_spikes_at(1e6)
    assert links_of(detect(spikes, t_stop=8 * pq.s, max_memory="5M"))
    assert "unit 7" not in refusal(spikes, t_stop=8 * pq.s, max_memory="10K")


def test_the_pair_search_skips_silence(monkeypatch):
    blocks, search = [], CpuBackend.search
    monkeypatch.setattr(CpuBackend, "block_operations", 1)
    monkeypatch.setattr(CpuBackend, "search", lambda *args: (blocks.append(1), search(*args))[1])
    expected = links_of(detect(with_spikes_at(), t_stop=10 * pq.s))
    blocks.clear()
    assert links_of(detect(with_spikes_at(5000))) == expected != []
    assert len(blocks) <= 15  # the pairs of four bands of spikes and the stray's


def long_and_sparse():
    """With a pair of occurrences, so that the decoys are scanned too."""
    background = asset.simulate.background("poisson", 40, 0.05 * pq.Hz, 1000 * pq.s, rng=0)
    return asset.simulate.plant(background, onsets=[500, 500.3] * pq.s, rng=0)[0]


def short_and_dense():
    background = asset.simulate.background("poisson", 200, 30 * pq.Hz, 50 * pq.s, rng=0)
    return asset.simulate.plant(background, repeats=40, rng=0)[0]


def figure(call, max_memory=1):
    """What a refusal says is needed."""
    with pytest.raises(ValueError, match="allow that much") as caught:
        call(max_memory=max_memory)
    return re.search(r"need up to (.+?),", str(caught.value))[1]


@pytest.mark.parametrize("make", [long_and_sparse, short_and_dense])
@pytest.mark.parametrize("options", [{}, TESTED])
def test_the_memory_that_a_refusal_names_suffices(make, options):
    search = functools.partial(detect, make(), max_lag=0.5 * pq.s, **options)
    expected, allowed, found = search(), figure(search), []
    peak = peak_of(lambda: found.append(search(max_memory=allowed)))
    assert found == [expected]
    assert parse_bytes(allowed, "") / 4 < peak <= parse_bytes(allowed, "")


def in_frames(frame, n_planes=1):
    """With several planes, the frames show only once the spikes are binned."""
    return {
        neuron: (np.unique(train.magnitude // frame) + neuron % n_planes / n_planes) * frame * pq.s
        for neuron, train in recording().items()
    }


SHAPES = {
    "spikes": recording,
    "frames": lambda: in_frames(1 / 30),
    "short frames": lambda: in_frames(0.0041),
    "planes": lambda: in_frames(0.1, 59),
    "long": long_and_sparse,
}
TRIALS = 0.4 * (np.arange(19)[:, None] + [0, 1]) * pq.s
TEMPLATE = {neuron: 10 * neuron * pq.ms for neuron in range(40)}
SEARCHES = {
    "scan": lambda spikes, **more: detect(spikes, bin_size=None, max_lag=0.5 * pq.s, **more),
    "test": lambda spikes, **more: SEARCHES["scan"](spikes, alpha=0.05, rng=0, **more),
    "trials": lambda spikes, **more: SEARCHES["test"](spikes, trials=TRIALS, **more),
    "match": lambda spikes, **more: asset.match(spikes, TEMPLATE, rng=0, progress=False, **more),
    "speeds": lambda spikes, **more: SEARCHES["match"](spikes, speeds=(0.1, 100), **more),
    "events": lambda spikes, **more: SEARCHES["match"](spikes, events=[[0, 7]] * pq.s, **more),
}


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kind", SEARCHES)
def test_no_later_stage_asks_for_more_than_a_refusal_names(kind, shape, monkeypatch):
    # The tasks are weighed before they run, and finding nothing leaves later ones all the spikes.
    monkeypatch.setattr(ScaleSearch, "run", lambda *_: [])
    monkeypatch.setattr(Stretch, "run", lambda *_: Found.joined([]))
    search = functools.partial(SEARCHES[kind], SHAPES[shape](), backend="cpu")
    search(max_memory=figure(search))


def test_a_refusal_of_a_time_scale_names_enough_for_all():
    search = functools.partial(detect, **TESTED)
    assert search(max_memory=figure(search, "3M")).motifs


def test_a_pool_on_this_machine_shares_the_memory(monkeypatch):
    turn, run, overlaps = threading.Lock(), ScaleSearch.run, []

    def alone(*args):
        overlaps.append(turn.locked())
        with turn:
            return run(*args)

    monkeypatch.setattr(ScaleSearch, "run", alone)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert detect(executor=pool, max_memory="12M", alpha=0.05, rng=0).motifs
    assert len(overlaps) > 1
    assert not any(overlaps)

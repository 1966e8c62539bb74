"""asset.match on planted replay, on bursts without order, and on bad input."""

import collections
import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import quantities as pq
from scipy import stats

import asset
from asset import simulate
from asset.matches import stretch, stretches
from asset.search import matches as search
from benchmarks import replay, shapes
from tests.planted import background, cortex, detect, pairs_of
from tests.replays import as_detected
from tests.saved_results import VERSION_1

FAST = {"speeds": (5, 30)}


def match(spikes, template, **settings):
    return asset.match(
        spikes, template, **{"rng": 0, "backend": "cpu", "progress": False} | settings
    )


def template_of(planted):
    return dict(zip(planted.neurons, planted.delays, strict=True))


@functools.cache
def bursts(kind="single spikes", n_replays=12, seed=0):
    return replay.simulated_bursts(kind, n_replays, np.random.default_rng(seed))


@functools.cache
def session(seed, milliseconds=1):
    """The same sequence, with other spikes for each seed."""
    kind = simulate.SequenceKind(
        jitter=milliseconds * pq.ms, chance=0.9, repeats=20, evenly_spaced=True
    )
    return simulate.plant_sequence(cortex(60, seed), kind, neurons=range(25), rng=seed + 100)


@pytest.fixture(scope="module")
def learnt():
    spikes, planted = session(0)
    return spikes, planted, detect(spikes, max_lag=1 * pq.s)


def test_compressed_replay_is_found_among_bursts_with_its_speed_and_spikes():
    spikes, _, planted = bursts()
    found = match(spikes, replay.TEMPLATE, **FAST)
    mine, true = pairs_of(found, planted)
    assert 2 * len(mine) / (len(found.onsets) + 12) >= 0.9
    np.testing.assert_allclose(found.speeds[mine], planted.speeds[true] * 2 / 0.15, rtol=0.3)
    assert found.pvalue < 1e-5
    assert (found.pvalues < found.qvalues).all() and (found.qvalues <= 0.05).all()
    (motif,) = found.motifs
    assert np.array_equal(motif.onsets, found.onsets) and np.array_equal(motif.stops, found.stops)
    assert 0.45 < motif.participation.mean() < 0.7
    own = motif.spike_occurrences
    assert (motif.spike_times > motif.onsets[own] - 40 * pq.ms).all()
    assert (motif.spike_times < motif.stops[own] + 40 * pq.ms).all()


def test_speeds_and_direction_bound_the_search():
    spikes, _, planted = bursts()
    forward = match(spikes, replay.TEMPLATE, reverse=False, **FAST)
    assert (forward.speeds > 0).all()
    assert set(pairs_of(forward, planted)[1]) == set(np.flatnonzero(planted.speeds > 0))
    assert match(spikes, replay.TEMPLATE, speeds=(0.5, 2)).pvalue > 0.05


@pytest.mark.parametrize("speed", [0.1, 1, 100])
def test_the_whole_range_of_speeds(speed):
    spikes, planted = session(2, 5)
    template = {key: delay * speed for key, delay in template_of(planted).items()}
    found = match(spikes, template, speeds=(max(speed / 3, 0.1), min(speed * 3, 100)), n_shuffles=8)
    assert len(pairs_of(found, planted)[0]) >= 18
    assert np.median(found.speeds) == pytest.approx(speed, rel=0.1)


def test_each_event_has_a_row_in_the_order_given():
    spikes, events, planted = bursts()
    events = np.vstack([events[::-1], [[400, 401], [0.001, 0.002]]])
    found = match(spikes, replay.TEMPLATE, events=events * pq.s, **FAST)
    is_replay = np.isin(np.round(events[:, 0] + 0.01, 6), np.round(planted.onsets.magnitude, 6))
    assert len(found.pvalues) == 152 and np.isnan(found.pvalues[-2:]).all()
    assert (found.pvalues[is_replay] < 0.05).sum() >= 11
    assert found.found[is_replay].sum() >= 8 and found.found[~is_replay].sum() <= 2
    np.testing.assert_allclose(
        found.qvalues[:-2], stats.false_discovery_control(found.pvalues[:-2])
    )
    assert (found.speeds[is_replay][::-1] * planted.speeds > 0).all()
    # A replay whose first members were silent starts later in the template too.
    firsts = found.spans.magnitude[is_replay][::-1, 0]
    skipped = np.where(planted.speeds > 0, firsts, replay.SECONDS - firsts) * 0.15 / replay.SECONDS
    np.testing.assert_allclose(
        found.onsets.magnitude[is_replay][::-1] - skipped, planted.onsets.magnitude, atol=0.04
    )
    assert np.array_equal(found.motifs[0].onsets, found.onsets[found.found])
    assert np.array_equal(found.columns()["event_start_s"], events[:, 0])


@pytest.mark.parametrize("kind", replay.BURSTS[1:])
def test_events_without_order_have_uniform_or_larger_pvalues(kind):
    pvalues = []
    for seed in range(2):
        spikes, events, _ = bursts(kind, 0, seed)
        pvalues += [
            *match(spikes, replay.TEMPLATE, events=events * pq.s, n_shuffles=39, **FAST).pvalues
        ]
    pvalues = np.array(pvalues)[~np.isnan(pvalues)]
    for level in 0.05, 0.2:
        assert stats.binom.sf((pvalues <= level).sum() - 1, len(pvalues), level) > 0.005


@pytest.mark.parametrize("kind", ["cortex_assemblies", "population_events", "rhythm_bursts"])
def test_a_scan_seldom_reports_what_is_not_there(kind):
    template = dict(enumerate(np.linspace(0, 200, 25) * pq.ms))
    data = (background(20, 4, kind, seed, 40) for seed in range(40))
    assert sum(match(spikes, template, n_shuffles=8).pvalue <= 0.05 for spikes in data) <= 5


def test_a_perfectly_even_sequence_is_no_assembly():
    template = dict(enumerate(np.arange(20) * 10 * pq.ms))
    spikes = {cell: [1 + delay.item() / 1000] * pq.s for cell, delay in template.items()}
    for events in None, [[0.9, 1.3]] * pq.s:
        found = match(spikes, template, events=events, t_stop=3 * pq.s)
        assert found.found.tolist() == [True] and found.pvalue < 0.001


def test_assemblies_of_neighbours_seldom_pass_for_replay():
    """Shuffling single members alone gives p < 0.05 to many of these."""
    spikes, events, _ = bursts("assemblies of neighbours", 0)
    found = match(spikes, replay.TEMPLATE, events=events * pq.s, n_shuffles=99, **FAST)
    assert (found.pvalues < 0.05).mean() < 0.1 and not found.found.any()


@pytest.mark.parametrize("hertz", [0.5, 10])
def test_uneven_delays_and_a_busy_background_lose_no_clear_occurrence(hertz):
    kind = simulate.SequenceKind(15, 300 * pq.ms, 2 * pq.ms, chance=1, repeats=15)
    for seed in range(5):
        noise = background(30, hertz, rng=seed, n_neurons=30)
        spikes, planted = simulate.plant_sequence(noise, kind, rng=seed)
        found = match(spikes, template_of(planted), n_shuffles=8)
        assert len(pairs_of(found, planted)[0]) >= 14


@pytest.mark.parametrize(
    ("shape", "least"), [(shapes.electrode_array, 0.8), (shapes.short_trials, 0.55)]
)
def test_the_onsets_of_long_bursts_and_sequences_amid_evoked_rates_are_found(shape, least):
    spikes, (planted,) = shape(0.5)
    found = match(spikes, template_of(planted))
    middles = (found.onsets + found.stops).magnitude[:, None] / 2 - planted.onsets.magnitude
    is_hit = (middles > -0.01) & (middles < planted.delays.max().item() + 0.01)
    assert is_hit.any(axis=0).mean() >= least and is_hit.any(axis=1).mean() >= 0.9


def test_a_loose_sequence_is_found_in_a_background_of_8_hz():
    kind = simulate.SequenceKind(30, 600 * pq.ms, 20 * pq.ms, 0.7, 60, evenly_spaced=True)
    spikes, planted = simulate.plant_sequence(background(120, 8, n_neurons=40), kind, rng=0)
    found = match(spikes, template_of(planted), n_shuffles=8)
    assert found.pvalue < 0.05 and len(found.onsets) >= 10


def test_a_large_scan_goes_on_shuffling_only_where_the_verdict_is_in_doubt(monkeypatch):
    spikes, planted = session(2)
    rare = simulate.SequenceKind(jitter=1 * pq.ms, chance=0.9, repeats=3)
    spikes, other = simulate.plant_sequence(spikes, rare, neurons=range(25, 50), rng=0)
    counts, run = collections.Counter(), stretch.Stretch.run

    def counted(self, decoder):
        counts[self.seed[1]] += self.n_shuffles
        return run(self, decoder)

    monkeypatch.setattr(stretch.Stretch, "run", counted)
    monkeypatch.setattr(search, "_EFFORT", 1)
    found = match(spikes, [template_of(planted), template_of(other)])
    assert counts == {0: 2, 1: 8} and (np.bincount(found.templates) >= [20, 3]).all()


def test_a_stricter_alpha_keeps_the_pvalue_and_finds_no_more():
    spikes = bursts("assemblies of neighbours")[0]
    lax, strict = (
        match(spikes, replay.TEMPLATE, alpha=alpha, n_shuffles=8, **FAST) for alpha in (0.05, 1e-5)
    )
    assert lax.pvalue == strict.pvalue and len(strict.onsets) < len(lax.onsets)
    assert set(strict.onsets.magnitude) <= set(lax.onsets.magnitude)


def test_two_assemblies_of_neighbours_are_no_match():
    noise = background(120, 1, n_neurons=40)
    starts = np.arange(1, 119, 2.0)
    jitter = np.random.default_rng(0).normal(0, 0.002, (40, len(starts)))
    spikes = {
        cell: np.sort(np.append(train.magnitude, starts + 0.08 * (cell % 30 // 15) + jitter[cell]))
        * pq.s
        for cell, train in noise.items()
    }
    assert not len(match(spikes, replay.TEMPLATE, **FAST).onsets)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_an_event_of_two_large_assemblies_has_no_order_and_no_warning():
    template = dict(enumerate(np.repeat([0, 0.1], 60) * pq.s))
    spikes = {cell: [1 + delay.item()] * pq.s for cell, delay in template.items()}
    assert match(spikes, template, events=[[0.9, 1.3]] * pq.s, t_stop=100 * pq.s).pvalue == 1


def test_a_result_is_followed_into_another_session(learnt):
    spikes, planted = session(1)
    found = match(spikes, learnt[2])
    assert len(pairs_of(found, planted)[0]) == 20 and not found.learnt.any()
    assert found.pvalue < 1e-6


@pytest.mark.parametrize("shift", [0, 1234.5678])
def test_what_a_motif_was_learnt_from_is_counted_but_is_no_test(learnt, shift):
    spikes = {key: np.round(train.magnitude + shift, 4) * pq.s for key, train in learnt[0].items()}
    found = match(spikes, learnt[2], n_shuffles=8, t_start=shift * pq.s)
    assert found.learnt.sum() == 20 and np.isnan(found.pvalues[found.learnt]).all()
    assert found.pvalue > 0.05 and "no test" in found.summary()
    events = np.column_stack([learnt[1].onsets, learnt[1].stops]) + shift
    inside = match(spikes, learnt[2], events=events * pq.s, n_shuffles=19, t_start=shift * pq.s)
    assert inside.learnt.all() and np.isnan(inside.pvalues).all() and inside.pvalue == 1


def test_learnt_spikes_are_known_in_aligned_trials_and_when_rounded(learnt):
    spikes, planted, result = learnt
    aligned = [
        {k: t[(t >= start) & (t < start + 0.2 * pq.s)] - start for k, t in spikes.items()}
        for start in planted.onsets - 0.02 * pq.s
    ]
    rounded = {k: np.unique(np.round(t.magnitude / 0.005)) * 5 * pq.ms for k, t in spikes.items()}
    for data in aligned, rounded:
        found = match(data, result, n_shuffles=8)
        assert found.learnt.sum() == 20 and found.pvalue > 0.05
    with pytest.raises(ValueError, match="do not know the spikes that they were learnt from"):
        match(spikes, found)


def test_exact_repeats_in_other_data_are_not_taken_for_the_learnt_ones():
    first, second = (session(seed, 0)[0] for seed in (0, 1))
    found = match(second, [detect(first, max_lag=1 * pq.s)])
    assert len(found.onsets) >= 20 and found.learnt.sum() <= 2 and found.pvalue < 1e-6


def test_a_warning_points_to_the_callers_line():
    with pytest.warns(UserWarning, match="wholly outside") as caught:
        match(dict(background()), replay.TEMPLATE, trials=[[0, 1], [5, 6]] * pq.s)
    assert caught[0].filename == __file__


def test_the_rest_of_a_recording_is_a_test():
    spikes, planted = session(0)
    found = match(spikes, detect(spikes, t_stop=36 * pq.s))
    assert np.array_equal(found.learnt, found.onsets < 36 * pq.s)
    assert len(pairs_of(found, planted)[0]) == 20 and found.pvalue < 1e-6


def test_trials_on_their_own_clocks_are_known_one_by_one():
    kind = simulate.SequenceKind(jitter=2 * pq.ms, chance=0.9, evenly_spaced=True)
    where = {"onsets": [0.2] * pq.s, "neurons": range(25)}
    trials = [
        simulate.plant_sequence(background(0.6, 3, rng=k, n_neurons=40), kind, rng=k, **where)[0]
        for k in range(150)
    ]
    found = match(trials[::-1], detect(trials[:30]))
    assert np.array_equal(found.learnt, found.trials >= 120) and found.learnt.sum() >= 28


def test_a_motif_of_format_version_1_knows_its_spikes():
    result = asset.load(VERSION_1)
    spikes = result.spikes
    trials = [
        {
            key: (spikes.listed.times[own][spikes.listed.neurons[own] == k] + 0.003) * pq.s
            for k, key in enumerate(spikes.ids)
        }
        for own in map(slice, spikes.listed.indptr, spikes.listed.indptr[1:])
    ]
    found = match(trials, result.motifs[0])
    assert len(found.onsets) and found.learnt.all()


def test_neurons_are_joined_by_id_and_the_missing_named():
    spikes, planted = session(2)
    template = {f"unit {key}": delay for key, delay in template_of(planted).items()}
    lacking = list(template)[:3]
    named = {f"unit {key}": spikes[key] for key in reversed(list(spikes))}
    found = match({k: v for k, v in named.items() if k not in lacking}, [template, template])
    assert found.missing == [lacking, lacking]
    assert found.motifs[1].neurons == list(template)[3:]
    assert np.bincount(found.templates).min() >= 20


def test_trials_on_one_clock_and_on_their_own():
    spikes, planted = session(2)
    trials = np.column_stack([np.arange(0, 60, 10), np.arange(7, 67, 10)])
    found = match(spikes, template_of(planted), trials=trials * pq.s)
    whole = planted.onsets.magnitude[(planted.onsets.magnitude % 10) < 6.8]
    assert (np.abs(found.onsets.magnitude[:, None] - whole).min(axis=0) < 0.01).all()
    assert np.array_equal(found.trials, (found.onsets + found.stops).magnitude // 20)
    cut = [
        asset.Recording(
            {k: t[(t >= a) & (t < b)] - a for k, t in spikes.items()}, t_start=0 * a, t_stop=b - a
        )
        for a, b in trials * pq.s
    ]
    own = match(cut, template_of(planted))
    np.testing.assert_allclose(
        own.onsets.magnitude + 10 * own.trials, found.onsets.magnitude, atol=0.005
    )
    with pytest.raises(ValueError, match="events need one clock"):
        match(cut, template_of(planted), events=[[1, 2]] * pq.s)
    events = match(
        spikes, template_of(planted), trials=trials * pq.s, events=[[8, 9], [19, 21]] * pq.s
    )
    assert events.trials.tolist() == [-1, 2]


def test_frames_hide_the_scan_order_from_a_template():
    spikes = background(60, 2, "scan_order")
    offsets = {key: (train[0].item() % (1 / 30)) * pq.s for key, train in spikes.items()}
    assert match(spikes, offsets, speeds=(0.1, 2)).pvalue > 0.05


def test_silent_members_and_empty_data():
    template = dict(enumerate([0, 1, 2, 3, 4] * pq.s))
    silent = asset.Recording(
        {key: [] * pq.s for key in template}, t_start=0 * pq.s, t_stop=9 * pq.s
    )
    for events in None, [[1, 2]] * pq.s:
        found = match(silent, template, events=events)
        assert found.pvalue == 1 and not found.found.any() and not len(found.motifs[0].onsets)


@pytest.mark.parametrize("with_events", [False, True])
def test_every_backend_and_a_saved_file_give_the_same(backend, with_events, tmp_path):
    spikes, events, _ = bursts()
    settings = (
        {"events": events[:12] * pq.s, "n_shuffles": 19} if with_events else {"n_shuffles": 5}
    )
    settings |= {"t_stop": 60 * pq.s, **FAST}
    template = replay.TEMPLATE | {("probe", 1): 1 * pq.s}
    found = match(spikes, template, backend=backend, **settings)
    assert len(found.onsets) and found == match(spikes, template, **settings)
    found.save(tmp_path / "matches.asset")
    assert asset.load(tmp_path / "matches.asset") == found


def test_a_fragment_has_its_own_times_and_span():
    spikes, (template,), true, _ = replay.planted_parts(
        np.arange(60)[None], 1 / 3, np.random.default_rng(0), 60
    )
    found = match(spikes, template, n_shuffles=20)
    times = np.column_stack([found.onsets.magnitude, found.stops.magnitude])
    errors = times - true[np.abs(times[:, :1] - true[:, 0]).argmin(axis=1)]
    assert len(times) >= 22 and (np.median(np.abs(errors), axis=0) < 0.015).all()
    assert np.median(np.diff(found.spans.magnitude)) == pytest.approx(0.152, abs=0.03)


def test_an_event_goes_to_the_template_that_explains_it():
    orders = np.array([np.arange(40), np.r_[:25, 39:24:-1]])
    spikes, templates, true, played = replay.planted_parts(orders, 1, np.random.default_rng(0), 40)
    found = match(spikes, templates, events=(true + np.array([-0.02, 0.02])) * pq.s, n_shuffles=39)
    is_played = found.templates == np.tile(played, 2)
    assert np.array_equal(found.found, is_played) and (found.pvalues < 0.05).all()
    assert np.array_equal(found.log_odds > 0, is_played)


def test_a_repeating_rival_order_does_not_add_up():
    for seed in range(3):
        spikes, events, _ = bursts("a rival order", 0, seed)
        found = match(spikes, replay.TEMPLATE, events=events * pq.s, n_shuffles=39, **FAST)
        assert found.pvalue > 0.05


def test_a_perfect_replay_passes_among_many_events_whatever_the_shuffles():
    rng, starts = np.random.default_rng(0), 0.5 * np.arange(1, 501)
    since = np.column_stack([np.linspace(0, 0.15, 20), rng.uniform(0, 0.15, (20, 499))])
    template, events = dict(enumerate(since[:, 0] * pq.s)), starts[:, None] + [-0.02, 0.17]
    spikes = list((starts + since) * pq.s)
    found = match(spikes, template, events=events * pq.s, n_shuffles=19, t_stop=251 * pq.s)
    assert np.flatnonzero(found.found).tolist() == [0]
    assert found.summary().startswith("Of 500 events tested") and "1 forwards" in found.summary()


def test_rate_maps_on_a_ring_give_the_angles_of_a_sweep_across_zero():
    pandas, rng = pytest.importorskip("pandas"), np.random.default_rng(0)
    angles, preferred, starts = np.arange(0, 360, 5), np.arange(0, 360, 6), np.arange(1.0, 20)
    curves = np.exp(20 * np.cos(np.radians(angles[:, None] - preferred)))
    ring = asset.RateMaps(pandas.DataFrame(curves, angles), duration=0.36 * pq.s, ring=True)
    spikes = [
        np.sort(
            np.r_[
                rng.uniform(0, 20, 20), rng.normal(starts + lag / 1000, 0.005)[: 19 * (lag <= 180)]
            ]
        )
        * pq.s
        for lag in (preferred - 270) % 360
    ]
    found = match(spikes, ring, n_shuffles=20)
    assert len(found.onsets) >= 18
    np.testing.assert_allclose(np.median(ring.place(found.spans), axis=0), [270, 90], atol=15)


@pytest.mark.parametrize(
    ("curves", "message"),
    [
        ({0: [1, 2, 3, 4], 1: [1, 2, 3]}, "the same 4 or more positions"),
        ({"a": [1, 2, -3, 4]}, "'a' has a negative"),
        ({0: [1, 1, 1, np.nan]}, "all curves are flat"),
    ],
)
def test_bad_rate_maps_name_their_cause(curves, message):
    with pytest.raises(ValueError, match=message):
        asset.RateMaps(curves, duration=1 * pq.s)


def test_an_executor_and_a_checkpoint_change_nothing(tmp_path, monkeypatch):
    spikes, events, _ = bursts()
    settings = {"events": events[:40] * pq.s, "n_shuffles": 19, **FAST}
    monkeypatch.setattr(stretches, "AT_ONCE", 500)
    expected, settings["checkpoint"] = match(spikes, replay.TEMPLATE, **settings), tmp_path / "file"
    with ThreadPoolExecutor(2) as executor:
        assert match(spikes, replay.TEMPLATE, executor=executor, **settings) == expected
    monkeypatch.delattr(stretch.Stretch, "run")
    assert match(spikes, replay.TEMPLATE, rng=None, **settings) == expected
    with pytest.raises(ValueError, match="other template"):
        match(spikes, replay.TEMPLATE | {0: 1 * pq.s}, **settings)
    with pytest.raises(ValueError, match="max_memory"):
        match(spikes, replay.TEMPLATE, max_memory="1M")


def test_a_session_without_some_units_is_still_learnt(learnt):
    spikes = dict(learnt[0]) | dict.fromkeys([2, 5, 9, 11, 14, 17, 20], [] * pq.s)
    found = match(spikes, learnt[2], n_shuffles=20)
    assert found.learnt.sum() >= 18 and found.pvalue > 0.05


def test_the_same_stimulus_times_in_another_session_are_not_learnt():
    def imaged(seed):
        noise = np.random.default_rng(seed).random((40, 1800)) < 0.01
        noise[np.arange(20), np.arange(30, 1800, 90)[:, None] + np.arange(20)] = True
        return asset.Recording.from_frames(noise * 1.0, 30)

    template = dict(enumerate(np.arange(20) / 30 * pq.s))
    result = as_detected(match(imaged(0), template, n_shuffles=20))
    same, other = (match(imaged(seed), result, n_shuffles=20) for seed in (0, 1))
    assert same.learnt.sum() == 20 and len(other.onsets) >= 20 and not other.learnt.any()


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"template": {str(k): k * pq.s for k in range(9)}}, ValueError, "has 0: its ids are '0'"),
        ({"template": dict.fromkeys(range(9), 1 * pq.s)}, ValueError, "has no order"),
        ({"template": dict(enumerate(range(9)))}, TypeError, "delay of 0"),
        ({"template": dict(enumerate([1, 2, np.nan, 4] * pq.s))}, ValueError, "delay of 2"),
        ({"template": np.arange(9)}, TypeError, "not a ndarray"),
        ({"template": []}, ValueError, "empty"),
        ({"template": dict(enumerate(range(5) * pq.us))}, ValueError, "too short"),
        ({"speeds": (2, 1)}, ValueError, "speeds must be"),
        ({"speeds": (-2, 2)}, ValueError, "reverse="),
        ({"speeds": (1, 101)}, ValueError, "from 0.1 to 100"),
        ({"speeds": 3}, ValueError, "pair"),
        ({"reverse": "no"}, TypeError, "reverse"),
        ({"alpha": None}, ValueError, "alpha"),
        ({"n_shuffles": 3}, ValueError, "n_shuffles"),
        ({"events": [[0.5, 0.7], [0.1, 0.6]] * pq.s}, ValueError, "events 1 and 0 overlap"),
        ({"events": [[500, 700]] * pq.s}, ValueError, "no event lies within the data"),
        ({"events": [[0.5, 0.2]] * pq.s}, ValueError, "event 0 stops before it starts"),
        ({"events": np.empty((0, 2)) * pq.s}, ValueError, "events is empty"),
        ({"events": np.array([[0.1, 0.2]])}, TypeError, "events"),
    ],
)
def test_bad_input_names_its_cause(changes, error, message):
    with pytest.raises(error, match=message):
        match(background(), **{"template": replay.TEMPLATE} | changes)


def test_a_stray_spike_is_refused_by_name():
    spikes = dict(background(6)) | {"stray": [1e6] * pq.s}
    with pytest.raises(ValueError, match="neuron 'stray' at 1000000 s"):
        match(spikes, replay.TEMPLATE)


def test_a_result_without_motifs_is_no_template():
    with pytest.raises(ValueError, match="no motif"):
        match(background(), detect(background(), alpha=None))

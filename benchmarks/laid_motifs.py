"""Results with any number of motifs, laid over the spikes without a search, to be drawn."""

from dataclasses import replace

import numpy as np

from asset import Result
from asset.core.ranges import offsets
from asset.model.rigid_table import completed_as_rigid
from asset.model.table import MotifTable, joined
from asset.spikes.binning import BinnedSpikes


def laid_motif(
    spikes: BinnedSpikes,
    members: tuple[np.ndarray, np.ndarray],
    occurrences: tuple[np.ndarray, np.ndarray, np.ndarray],
    jitter: float,
) -> MotifTable:
    """From neurons and their ascending delays, and from trials, onsets and positive speeds."""
    (neurons, delays), (trials, onsets, speeds), listed = members, occurrences, spikes.listed
    delay_of = np.full(len(spikes.ids), np.inf)
    delay_of[neurons] = delays
    own = []
    for trial, onset, speed in zip(trials, onsets, speeds, strict=True):
        first, last = listed.indptr[trial : trial + 2]
        ends = onset + np.array([-2 * jitter, delays[-1] + 2 * jitter]) / speed
        near = first + np.arange(*listed.times[first:last].searchsorted(ends))
        errors = (listed.times[near] - onset) * speed - delay_of[listed.neurons[near]]
        own.append(near[np.abs(errors) < 2 * jitter])
    return MotifTable(
        scores=np.ones(1),
        pvalues=np.array([0.01]),
        durations=delays[-1:] - delays[0] + spikes.bin_size,
        jitters=np.array([jitter]),
        member_indptr=offsets([len(neurons)]),
        neurons=neurons,
        delays=delays,
        participation=np.mean([np.isin(neurons, listed.neurons[each]) for each in own], axis=0),
        onset_indptr=offsets([len(onsets)]),
        trials=trials,
        onsets=onsets,
        speeds=speeds,
        occurrence_scores=np.ones(len(onsets)),
        spike_indptr=offsets([len(each) for each in own]),
        spikes=np.concatenate(own),
    )


def with_motifs(untested: Result, tables: list[MotifTable]) -> Result:
    settings = untested.settings | {"alpha": 0.05, "durations": (0.015, 20.0)}
    settings |= {"n_surrogates": 1, "time_scale": 0.025}
    spikes = untested.spikes
    clocks = spikes.end_to_end(), spikes.trial_starts, spikes.bin_size
    table = completed_as_rigid(joined(tables), *clocks)
    return replace(untested, settings=settings, motif_table=table)


def with_random_motifs(untested: Result, n_motifs: int, n_members: int, repeats: int) -> Result:
    """Each lasts 100 ms, and occurs at random times and speeds."""
    spikes, rng, tables = untested.spikes, np.random.default_rng(0), []
    for _ in range(n_motifs):
        members = rng.permutation(len(spikes.ids))[:n_members], np.linspace(0, 0.1, n_members)
        trials, onsets = spikes.locate(np.sort(rng.integers(spikes.raster.n_bins, size=repeats)))
        occurrences = trials, onsets, rng.uniform(0.7, 1.4, repeats)
        tables.append(laid_motif(spikes, members, occurrences, 0.01))
    return with_motifs(untested, tables)

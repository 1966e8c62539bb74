"""``match``: many templates in a long recording, many events, and recordings of other shapes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import quantities as pq

import asset
from asset import simulate
from benchmarks import replay
from benchmarks.measure import gpus, row, warm
from benchmarks.shapes import SHAPES
from benchmarks.workloads import HOUR

#: About 40 speeds each way lie between these.
SPEEDS = (1, 10)


def ten_templates(seconds: float) -> tuple[Any, list[dict]]:
    """Each of 30 neurons in 2 s, and planted once a minute at about five times its pace."""
    spikes, templates = replace(HOUR, seconds=seconds).recording(), []
    kind = simulate.SequenceKind(30, 400 * pq.ms, 5 * pq.ms, 0.9, round(seconds / 60), 1.5, 0.5)
    for k in range(10):
        neurons = range(30 * k, 30 * k + 30)
        spikes, planted = simulate.plant_sequence(spikes, kind, neurons=neurons, rng=k)
        templates.append(dict(zip(planted.neurons, 5 * planted.delays, strict=True)))
    return spikes, templates


def _time(what: str, planted: int, *given: Any, **settings: Any) -> None:
    call = partial(asset.match, *given, rng=0, progress=False, **settings)
    for backend in "cpu", *gpus():
        counts = []
        taken = warm(lambda c=counts, b=backend: c.append(call(backend=b).found.sum()), 0)
        row(f"{what}, {backend}", taken, note=f"{counts[-1]} matches of {planted} planted")


def matching(slow: bool) -> None:
    """match with p-values. Targets for the hour: 3 s on 2 cores, 0.5 s on a GPU."""
    for seconds in 360, 3600:
        what = f"10 templates, {seconds} s of hour"
        _time(what, seconds // 6, *ten_templates(seconds), speeds=SPEEDS)
    spikes, bursts, _ = replay.simulated_bursts(replay.BURSTS[0], 12, np.random.default_rng(0))
    _time("150 events", 12, spikes, replay.TEMPLATE, speeds=(5, 30), events=bursts * pq.s)
    for name, sample in SHAPES.items():
        for size in (1, 10) if slow else (1,):
            spikes, truths = sample(size)
            templates = [dict(zip(each.neurons, each.delays, strict=True)) for each in truths]
            planted = sum(len(each.onsets) for each in truths)
            _time(f"{name}, size {size}", planted, spikes, templates)

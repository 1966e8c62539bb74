"""The validation page and its figure, from the counts."""

import textwrap
from pathlib import Path

from benchmarks.validation.cells import (
    BACKGROUNDS,
    CURVE_REPEATS,
    CURVES,
    NEAR,
    OTHER_RATES,
    SECTIONS,
)
from benchmarks.workloads import CLUSTERING, SMALL, THRESHOLDS

DOC = Path(__file__).parents[2] / "doc"
AXES = {
    "jitter": "jitter (± ms)",
    "drop": "share of spikes dropped",
    "link_size": "neurons in a link",
    "rate": "background rate (Hz)",
}
RELIABLE = 0.8

PAGE = """\
.. Written by ``python -m benchmarks.validation``: edit benchmarks/validation/page.py instead.

Validation
==========

How often :func:`asset.detect` reports what is not there, and finds what is. This command, run in
the source folder, computes every figure and writes this page. It takes hours of CPU time, and its
long recordings want a GPU; ``--help`` shows how to run parts.

.. code-block:: console

   $ python -m benchmarks.validation

Simulated data are 100 neurons at 15 Hz, from :func:`asset.simulate.background`, unless a row says
otherwise. None of the seeds counted here was used to tune the method.
Three analyses are compared:

defaults
   :func:`asset.detect` with no setting but ``rng``.
thresholds alone
   ``alpha=None`` with 5 ms bins, filter {filter_shape}, ``n_largest={n_largest}``, thresholds
   {thresholds}, a 200 ms kernel, ``max_distance={max_distance}``, ``min_neighbors={min_neighbors}``
   and ``stretch={stretch}``.
Elephant
   Version 1.2.1 with those same settings, on the first few of the same data sets.

Data without a sequence
-----------------------

Data sets in which anything is reported. The target for the defaults is at most 5 %; a cell above
it is in bold, and an empty one was not run.

{null}

{null_summary}

A sequence planted twice in one second
--------------------------------------

The sequence has 7 links of 5 neurons, 5 ms apart, at random times. It is *found* if one motif or
SSE has half of its neurons at both occurrences. It is *exact* if there is no other motif and no
other onset. The target for the defaults is to find 95 %; a cell below it is in bold.

{power}

{power_summary}

Ten repeats in a long recording
-------------------------------

The same sequence, one data set for each row. An onset is right within {near:g} ms.

{long}

Limits
------

.. figure:: validation.png
   :alt: Four plots of the share of planted sequences found, against jitter, dropped spikes, link
         size and background rate.

   The share of Poisson data sets of one second in which a motif has two of the planted onsets.
   One property changes at a time. Each point has {curve_seeds} seeds.

The range in which at least {reliable:.0f} % are found:

{limits}

Real recordings
---------------

All with the defaults. *Planted* is the sequence above, five times. *Scrambled* gives each neuron
its own order of trials (macaque), or shifts its train in a circle by at least a second.

{real}

The songbird has one sequence that repeats about 20 times. The other two have no known sequence.

- Songbird: zebra finch HVC, 74 neurons, 22 s of calcium events at 30 frames a second.
  Mackevicius, Bahle et al. 2019, eLife 8:e38471; from ``lindermanlab/PPSeq.jl`` (MIT).
- Macaque: motor cortex, 107 units, 100 trials of 0.7 s. Churchland and Kaufman 2022,
  MC_Maze_Small, DANDI:000140 (CC-BY-4.0).
- Aplysia: 102 strongly bursting neurons, 80 s; from ``mdhumphries/NeuralEnsembleAnalysis`` (MIT).

The command reads them from the folder that ``ASSET_TEST_DATA`` names.
"""


def table(heading: list[str], rows: list[list[str]]) -> str:
    lines = (", ".join(f'"{cell}"' for cell in row) for row in [heading, *rows])
    return ".. csv-table::\n   :header-rows: 1\n\n" + textwrap.indent("\n".join(lines), "   ")


def fraction(counts: dict, key: str, low: float = 0, high: float = 1) -> str:
    if key not in counts:
        return ""
    text = f"{counts[key]} / {counts['seeds']}"
    return text if low <= counts[key] / counts["seeds"] <= high else f"**{text}**"


def null_summary(results: dict) -> str:
    from scipy.stats import binom

    cells = [
        (f"``{name}`` at {section.removeprefix('null-')[:-1]} s", counts)
        for section in SECTIONS
        if section.startswith("null")
        for name, counts in results.get(section, {}).items()
        if counts["seeds"]
    ]
    reported, seeds = (sum(counts[key] for _, counts in cells) for key in ("reported", "seeds"))
    beyond = [name for name, c in cells if binom.sf(c["reported"] - 1, c["seeds"], 0.05) < 0.05]
    return textwrap.fill(
        f"In all, the defaults report something in {reported:,} of {seeds:,} data sets "
        f"({100 * reported / max(seeds, 1):.1f} %). Cells above the target by more than sampling "
        f"error (one-sided binomial test at 0.05): {', '.join(beyond) or 'none'}.",
        100,
    )


def power_summary(cells: dict) -> str:
    missed = [f"``{name}``" for name, c in cells.items() if c.get("found", 0) < 0.95 * c["seeds"]]
    return textwrap.fill(
        f"Backgrounds that miss the target: {', '.join(missed) or 'none'}. A sequence is hardest "
        "to see where the rate is momentarily high. Clock-like neurons of one rate repeat their "
        "own order from cycle to cycle, so there the surrogates score as high as the sequence. "
        "What the thresholds alone find must be read beside their false reports above.",
        100,
    )


def long_cell(counts: dict) -> str:
    text = f"a motif with {counts['right']} of {10 * counts['seeds']} onsets"
    text += f", {counts['wrong']} wrong"
    if not counts["found"]:
        return "**not found**"
    if counts["exact"] == counts["seeds"]:
        return text
    is_whole = counts["right"] == 10 * counts["seeds"] and not counts["wrong"]
    return f"**{text}{', and another motif' if is_whole else ''}**"


def real_cell(name: str, counts: dict) -> str:
    if not counts.get("seeds"):
        return "not run"
    if "found" in counts:
        onsets = f"{counts['right']} of {5 * counts['seeds']} onsets, {counts['wrong']} wrong"
        return f"found in {fraction(counts, 'found', low=1)}, with {onsets}"
    if name.endswith("scrambled"):
        return f"anything reported in {fraction(counts, 'reported', high=0.05)}"
    if not counts["reported"]:
        return "nothing reported"
    neurons, occurrences = (counts[key] / counts["reported"] for key in ("neurons", "occurrences"))
    return (
        f"a motif in {fraction(counts, 'reported')} runs, with on average {neurons:.0f} neurons "
        f"and {occurrences:.0f} occurrences; 10 or more in {fraction(counts, 'ten')}"
    )


def shares(cells: dict, parameter: str, repeats: int) -> dict[float, float]:
    counts = {value: cells.get(f"{parameter} {value} {repeats}", {}) for value in CURVES[parameter]}
    return {value: c["found"] / c["seeds"] for value, c in counts.items() if c.get("seeds")}


def reliable_range(found: dict[float, float]) -> str:
    values = [value for value, share in found.items() if share >= RELIABLE]
    return f"{min(values):g} to {max(values):g}" if values else "none"


def draw(cells: dict) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 2.6), layout="constrained")
    panels = figure.subplots(1, len(AXES), sharey=True)
    for ax, (parameter, label) in zip(panels, AXES.items(), strict=True):
        for repeats, style in zip(CURVE_REPEATS, ("o-", "s--"), strict=True):
            found = shares(cells, parameter, repeats)
            percent = [100 * share for share in found.values()]
            ax.plot(list(found), percent, style, markersize=4, label=f"{repeats} repeats")
        ax.set(xlabel=label, ylim=(-3, 103))
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", color="0.9")
    panels[0].set_ylabel("found (%)")
    panels[0].legend(frameon=False, loc="lower left")
    figure.savefig(DOC / "validation.png", dpi=130, metadata={"Software": None})


def write(results: dict) -> None:
    def at(section: str, name: str) -> dict:
        return results.get(section, {}).get(name, {})

    null = [
        [
            name,
            *(fraction(at(f"null-{s}s", name), "reported", high=0.05) for s in (1, 10, 600)),
            *(fraction(at(f"null-{s}s", name), "thresholds") for s in (1, 10)),
            fraction(at("elephant", name), "reported"),
        ]
        for name in BACKGROUNDS | OTHER_RATES
    ]
    power = [
        [
            name,
            fraction(at("power-1s", name), "found", low=0.95),
            *(fraction(at("power-1s", name), key) for key in ("exact", "thresholds")),
            fraction(at("elephant", name), "found"),
        ]
        for name in BACKGROUNDS
    ]
    long = [
        [name, length, long_cell(at(section, name))]
        for section, length in (("power-3600s", "1 hour"), ("power-600s", "10 minutes"))
        for name in BACKGROUNDS
        if at(section, name).get("seeds")
    ]
    curves = results.get("curves", {})
    limits = [
        [label, *(reliable_range(shares(curves, parameter, n)) for n in CURVE_REPEATS)]
        for parameter, label in AXES.items()
    ]
    real = [[*name.split(), real_cell(name, at("real", name))] for name in SECTIONS["real"]]
    lengths = ["defaults, 1 s", "10 s", "10 min", "thresholds alone, 1 s", "10 s", "Elephant, 1 s"]
    analyses = ["defaults, found", "exact", "thresholds alone", "Elephant"]
    text = PAGE.format(
        filter_shape=SMALL.filter_shape,
        n_largest=SMALL.n_largest,
        thresholds=THRESHOLDS,
        **CLUSTERING,
        null=table(["background", *lengths], null),
        null_summary=null_summary(results),
        power=table(["background", *analyses], power),
        power_summary=power_summary(results.get("power-1s", {})),
        near=1000 * NEAR,
        long=table(["background", "length", "result"], long),
        curve_seeds=min((counts["seeds"] for counts in curves.values()), default=0),
        reliable=100 * RELIABLE,
        limits=table(["", *(f"{n} repeats" for n in CURVE_REPEATS)], limits),
        real=table(["recording", "treatment", "result"], real),
    )
    (DOC / "validation.rst").write_text(text, encoding="utf-8")
    draw(curves)

"""The validation page and its figure, from the counts."""

import collections
import textwrap
from pathlib import Path

from benchmarks.rival import PEERS
from benchmarks.validation.cells import (
    CURVE_REPEATS,
    CURVES,
    LONG_RATE,
    MINUTES_RATE,
    NULLS,
    OTHER_RATES,
    RAW_LEVELS,
    SECTIONS,
)
from benchmarks.validation.fresh import FRESH
from benchmarks.validation.matches import LEVELS
from benchmarks.validation.steadiness import RECORDINGS, agreement
from benchmarks.validation.unseen import UNSEEN
from benchmarks.workloads import CLUSTERING, SMALL, THRESHOLDS

DOC = Path(__file__).parents[2] / "doc"
AXES = {
    "jitter": "jitter (± ms)",
    "drop": "share of spikes dropped",
    "link_size": "neurons in a link",
    "rate": "background rate (Hz)",
}
RELIABLE = 0.8
PAGE = Path(__file__).with_name("page.rst.in")


def table(heading: list[str], rows: list[list[str]]) -> str:
    lines = (", ".join(f'"{cell}"' for cell in row) for row in [heading, *rows])
    return ".. csv-table::\n   :header-rows: 1\n\n" + textwrap.indent("\n".join(lines), "   ")


def fraction(counts: dict, key: str, low: float = 0, high: float = 1) -> str:
    if key not in counts:
        return ""
    text = f"{counts[key]} / {counts['seeds']}"
    return text if low <= counts[key] / counts["seeds"] <= high else f"**{text}**"


def mean(counts: dict, key: str, digits: int = 2) -> str:
    return f"{counts[key] / counts['seeds']:.{digits}f}" if key in counts else ""


def null_summary(results: dict, prefix: str) -> str:
    from scipy.stats import binom

    cells = [
        (f"``{name}`` in ``{section}``", counts)
        for section in SECTIONS
        if section.startswith(prefix)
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


def real_cell(name: str, counts: dict) -> str:
    if not counts.get("seeds"):
        return "not run"
    if "found" in counts:
        onsets = f"{counts['right']} of {5 * counts['seeds']} onsets, {counts['wrong']} wrong"
        return f"found in {fraction(counts, 'found', low=1)}, with {onsets}"
    if name.endswith("scrambled"):
        return f"anything reported in {fraction(counts, 'reported', high=0.05)}"
    if not counts["reported"]:
        return f"nothing reported in {counts['seeds']} run{'s' * (counts['seeds'] > 1)}"
    neurons, occurrences = (counts[key] / counts["reported"] for key in ("neurons", "occurrences"))
    text = (
        f"a motif in {fraction(counts, 'reported')} runs, with on average {neurons:.0f} neurons "
        f"and {occurrences:.1f} occurrences; p ≤ 0.001 in {fraction(counts, 'sure')}"
    )
    if name.startswith("songbird"):
        text += f"; 18 occurrences or more in {fraction(counts, 'eighteen', low=1)}"
    return text


def track_rows(cells: dict) -> list[list[str]]:
    return [
        [
            f"{name}, direction {way + 1}" if "laps 1" in counts else name,
            f"{mean(counts, f'found {way}', 1)} of {mean(counts, f'laps {way}', 0)}",
            fraction(counts, f"enough {way}", low=1),
            mean(counts, f"others {way}", 1),
            mean(counts, "order"),
            mean(counts, "motifs", 1),
        ]
        for name, counts in cells.items()
        for way in range(2)
        if f"laps {way}" in counts
    ]


def known_row(name: str, counts: dict) -> list[str]:
    sizes = collections.Counter(map(len, counts["members"]))
    motifs = ", ".join(f"{size} in {runs}" for size, runs in sizes.most_common())
    row = [name, RECORDINGS[name][1], fraction(counts, "right", low=1), motifs]
    if set(sizes) == {0}:
        return [*row, "", ""]
    return [*row, f"{agreement(counts['members']):.2f}", f"{max(counts['best']):.0e}"]


#: Backgrounds that differ from their reverse by construction, so small raw p-values are right.
_DIRECTED = {
    "network_bursts",
    "adapting_bursts",
    "calcium",
    "synaptic_pairs",
    "sorting_errors",
    "sharp_onsets",
}


def raw_rows(results: dict) -> list[list[str]]:
    sections = (name for name in SECTIONS if name.startswith(("null", "fresh")))
    pooled: collections.Counter = collections.Counter()
    for section in sections:
        for name, counts in results.get(section, {}).items():
            if name not in _DIRECTED:
                pooled.update(counts)
    tests = {"hidden": "hidden reversals", "held_out": "held-out direction", "momentum": "momentum"}
    return [
        [label, f"{pooled[test]:,}", *(percent(pooled, f"{test} {p}", test) for p in RAW_LEVELS)]
        for test, label in tests.items()
    ]


def kind_row(name: str, counts: dict) -> list[str]:
    exact = fraction(counts, "exact", low=0.8 if name.startswith("both") else 0.95)
    return [*name.rsplit(" ", 1), exact, mean(counts, "times"), mean(counts, "members")]


def percent(counts: dict, part: str, whole: str) -> str:
    return f"{100 * counts[part] / counts[whole]:.1f} %" if counts.get(whole) else ""


def _without_order(counts: dict) -> list[str]:
    reports = (fraction(counts, key, high=0.05) for key in ("reported", "reported in events"))
    return [*reports, *(percent(counts, f"at {level}", "events") for level in LEVELS)]


def replay_tables(results: dict) -> dict[str, str]:
    simulated, real, parts, nulls, sleep = (
        results.get(f"replay{ending}", {})
        for ending in ("", "-achilles", "-parts", "-null", "-sleep")
    )
    scans = [
        [
            name,
            *(mean(counts, key) for key in ("f1", "f1 in events")),
            percent(counts, "direction", "right"),
            percent(counts, "false share", "seeds"),
        ]
        for name, counts in simulated.items()
    ]
    pooled = sum(map(collections.Counter, nulls.values()), collections.Counter())
    pooled = dict.fromkeys(next(iter(nulls.values()), {}), 0) | pooled
    unordered = simulated | {f"the {len(nulls)} backgrounds above": pooled}
    worst = max(nulls, key=lambda name: nulls[name]["at 0.05"] / nulls[name]["events"], default="")
    played = [
        [
            name,
            mean(counts, "f1"),
            mean(counts, "onset", 0),
            mean(counts, "stop", 0),
            percent(counts, "template", "right"),
        ]
        for name, counts in parts.items()
    ]
    bursts = [
        [
            name,
            *(mean(counts, key, 1) for key in ("below", "discoveries", "spearman")),
            mean(counts, "decoder", 0),
            percent(counts, "agree", "both"),
        ]
        for name, counts in real.items()
    ]
    sweeps = [
        [
            name,
            fraction(counts, "reported"),
            mean(counts, "sweeps", 1),
            f"{counts['degrees'] / counts['sweeps']:.0f}" if counts["sweeps"] else "",
        ]
        for name, counts in sleep.items()
    ]
    levels = [f"events at p ≤ {level}" for level in LEVELS]
    return {
        "replay": table(
            ["other bursts", "F1", "F1 in events", "direction right", "false discoveries"], scans
        ),
        "replay_null": table(
            ["no order", "scans that report", "sets of events that report", *levels],
            [[name, *_without_order(counts)] for name, counts in unordered.items()],
        ),
        "replay_worst": f"``{worst}``, with {percent(nulls.get(worst, {}), 'at 0.05', 'events')}",
        "replay_parts": table(
            ["played", "F1", "onset (ms)", "stop (ms)", "right template"], played
        ),
        "replay_achilles": table(
            ["template", "p < 0.05", "q ≤ 0.05", "Spearman", "decoder", "same direction"], bursts
        ),
        "replay_sleep": table(["state", "seeds that report", "sweeps", "mean speed (°/s)"], sweeps),
        "n_bursts": mean(real.get("rate maps", {}), "bursts", 0),
    }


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
            values = [100 * share for share in found.values()]
            ax.plot(list(found), values, style, markersize=4, label=f"{repeats} repeats")
        ax.set(xlabel=label, ylim=(-3, 103))
        ax.spines[["top", "right"]].set_visible(False)
        ax.grid(axis="y", color="0.9")
    panels[0].set_ylabel("found (%)")
    panels[0].legend(frameon=False, loc="lower left")
    figure.savefig(DOC / "validation.png", dpi=130, metadata={"Software": None})


def write(results: dict, commit: str) -> None:
    def at(section: str, name: str) -> dict:
        return results.get(section, {}).get(name, {})

    def reported(section: str, name: str) -> str:
        return fraction(at(section, name), "reported", high=0.05)

    null = [
        [
            name,
            *(reported(f"null-{seconds}s", name) for seconds in (1, 10, 120)),
            *(fraction(at(f"null-{seconds}s", name), "thresholds") for seconds in (1, 10)),
            fraction(at("elephant", name), "reported"),
        ]
        for name in NULLS | OTHER_RATES
    ]
    fresh, unseen = (
        [[name, *(reported(f"{prefix}-{s}s", name) for s in (10, 120))] for name in names]
        for prefix, names in (("fresh", FRESH), ("unseen", UNSEEN))
    )
    kinds = [kind_row(name, at("kinds", name)) for name in SECTIONS["kinds"]]
    long = "jittered, 100 times in 15 minutes of 300 neurons cortex_assemblies"
    kinds.append(kind_row(long, at("kinds-long", "jittered")))
    prefixes = "", *(f"{name} " for name in PEERS)
    columns = [f"{prefix}{key}" for key in ("f1", "seconds") for prefix in prefixes]
    rival = [
        [name, *(mean(at("peers", name), key) for key in columns)] for name in SECTIONS["peers"]
    ]
    power = [
        [
            name,
            fraction(at("power-1s", name), "found", low=0.95),
            *(fraction(at("power-1s", name), key) for key in ("exact", "thresholds")),
            fraction(at("elephant", name), "found"),
        ]
        for name in SECTIONS["power-1s"]
    ]
    rare = [
        [name, *(fraction(at("power-long", name), key) for key in ("found", "exact"))]
        for name in SECTIONS["power-long"]
    ]
    curves = results.get("curves", {})
    limits = [
        [label, *(reliable_range(shares(curves, parameter, n)) for n in CURVE_REPEATS)]
        for parameter, label in AXES.items()
    ]
    real = [[*name.split(), real_cell(name, at("real", name))] for name in SECTIONS["real"]]
    known = [known_row(*each) for each in results.get("known", {}).items()]
    steady = ["recording", "right answer", "seeds right", "motifs", "agreement", "worst p"]
    varied = [
        [name, fraction(counts, "exact", low=0.9), mean(counts, "times"), mean(counts, "members")]
        for name, counts in results.get("varied", {}).items()
    ]
    irreversible = [[name, reported("irreversible", name)] for name in SECTIONS["irreversible"]]
    lengths = ["defaults, 1 s", "10 s", "2 min", "thresholds alone, 1 s", "10 s", "Elephant, 1 s"]
    analyses = ["defaults, found", "exact", "thresholds alone", "Elephant"]
    laps = ["recording", "laps found", "runs on target", "other occurrences", "order", "motifs"]
    text = PAGE.read_text(encoding="utf-8").format(
        filter_shape=SMALL.filter_shape,
        n_largest=SMALL.n_largest,
        thresholds=THRESHOLDS,
        **CLUSTERING,
        **replay_tables(results),
        minutes_rate=MINUTES_RATE,
        long_rate=LONG_RATE,
        commit=commit,
        known=table(steady, known),
        unseen=table(["background", "10 s", "2 min"], unseen),
        unseen_summary=null_summary(results, "unseen"),
        varied=table(["sequence", "exact", "F1 of times", "F1 of members"], varied),
        irreversible=table(["structure", "reported"], irreversible),
        second=reported("second", "crisp"),
        raw=table(["test", "templates", *(f"p ≤ {p}" for p in RAW_LEVELS)], raw_rows(results)),
        tracks=table(laps, track_rows(results.get("tracks", {}))),
        real=table(["recording", "treatment", "result"], real),
        kinds=table(["sequence", "background", "exact", "F1 of times", "F1 of members"], kinds),
        rival=table(["change", "F1", *PEERS, "seconds", *PEERS], rival),
        rival_seeds=min(at("peers", name).get("seeds", 0) for name in SECTIONS["peers"]),
        null=table(["background", *lengths], null),
        quarter=reported("null-long", "15 minutes"),
        hour=reported("null-long", "1 hour"),
        null_summary=null_summary(results, "null"),
        fresh=table(["background", "10 s", "2 min"], fresh),
        fresh_summary=null_summary(results, "fresh"),
        power=table(["background", *analyses], power),
        rare=table(["repeats", "found", "exact"], rare),
        curve_seeds=min((counts["seeds"] for counts in curves.values()), default=0),
        reliable=100 * RELIABLE,
        limits=table(["", *(f"{n} repeats" for n in CURVE_REPEATS)], limits),
    )
    (DOC / "validation.rst").write_text(text, encoding="utf-8")
    draw(curves)

"""The commands and their options. Defaults stay with the functions that the options go to."""

import argparse
import os
from typing import Any, NoReturn

from asset.cli import values
from asset.version import __version__


class UsageError(Exception):
    """The command line itself is wrong."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def _option(kind: Any, metavar: str | tuple[str, str], help: str) -> dict[str, Any]:
    pair = {"nargs": 2} if isinstance(metavar, tuple) else {}
    return {"type": kind, "metavar": metavar, "help": help, **pair}


#: Keyword arguments of read_spikes, each with the option of the same name.
READING = {
    "time_unit": _option(str, "UNIT", "of the file's times: s, ms, us, ns, min or samples"),
    "sampling_rate": _option(values.rate, "RATE", "of samples or frames, such as 30kHz"),
    "units": _option(values.items, "ID,...", "read these units only"),
    "labels": _option(values.items, "LABEL,...", "read units with these labels only, such as good"),
    "include_noise": {"action": "store_true", "help": "also read units labelled noise"},
    "id_column": _option(values.columns, "COLUMN", "the ids' column: a name, or a number from 0"),
    "time_column": _option(values.column, "COLUMN", "the times' column, likewise"),
    "ignore_columns": _option(values.columns, "COLUMN,...", "that only describe the rows"),
    "units_in": _option(str, "AXIS", "columns or rows: the file has one for each unit"),
    "threshold": _option(float, "LEVEL", "above which a frame's amplitude is an event"),
    "variable": _option(str, "NAME", "which of the file's variables, tables or blocks to read"),
    "header": _option(values.yes_or_no, "yes|no", "whether a first row of numbers is a header"),
    "decimal": _option(str, "MARK", "the decimal mark of a text file: . or ,"),
    "encoding": _option(str, "NAME", "of a text file that is not UTF-8, such as utf-16"),
    "format": _option(str, "NAME", "such as nwb, phy, suite2p, text, neo or a Neo reader"),
}
#: Those of read_trials, each with the word that follows "--trials-" or "--events-" in its option.
INTERVALS = {
    "time_unit": ("unit", READING["time_unit"]),
    "sampling_rate": ("rate", READING["sampling_rate"]),
    "start_column": ("start", _option(values.column, "COLUMN", "a name, or a number from 0")),
    "stop_column": ("stop", _option(values.column, "COLUMN", "likewise")),
    "duration_column": ("duration", _option(values.column, "COLUMN", "in place of a stop")),
    **{name: (name, READING[name]) for name in ("variable", "header", "decimal", "encoding")},
}
#: Keyword arguments of detect, each with the option of the same name.
_WHOLE_SEARCH = {
    "durations": _option(
        values.time, ("SHORTEST", "LONGEST"), "of the sequences to look for; by default 15ms 20s"
    ),
    "bin_size": _option(
        values.time, "TIME", "spikes in one bin are synchronous: no finer order is sought"
    ),
    "time_scale": _option(
        values.time, "TIME", "only order that is finer than this counts; by default any"
    ),
    "alpha": _option(
        values.alpha, "LEVEL", "the significance level; none lists the pair search's candidates"
    ),
    "rng": _option(int, "SEED", "the same seed gives the same result"),
    "t_start": _option(values.time, "TIME", "search from here; if negative, --t-start=-1s"),
    "t_stop": _option(values.time, "TIME", "search up to here"),
}
_PAIR_SEARCH = {
    "max_lag": _option(
        values.time, "TIME", "compare only times at most this far apart, which is much quicker"
    ),
    "n_surrogates": _option(
        int, "N", "shifted copies that SSEs are set against, 1 by default; each costs a pair search"
    ),
    "kernel_width": _option(values.time, "TIME", "of the boxcar that estimates firing rates"),
    "filter_shape": _option(int, ("LENGTH", "WIDTH"), "of the diagonal filter, in bins"),
    "n_largest": _option(int, "N", "how many entries of the filter the joint test takes"),
    "thresholds": _option(float, ("PMAT", "JMAT"), "that a pair of bins must exceed"),
    "max_distance": _option(float, "BINS", "between neighbours in a cluster"),
    "min_neighbors": _option(int, "N", "that make the core of a cluster"),
    "stretch": _option(float, "FACTOR", "of distances off the diagonal"),
}
SEARCH = _WHOLE_SEARCH | _PAIR_SEARCH
RUNNING = {
    "backend": _option(str, "NAME", "auto, cpu, cuda or opencl; with a device, cuda:1"),
    "max_memory": _option(str, "SIZE", "such as 2G"),
    "executor": _option(values.executor, "KIND", "processes:N, threads:N, dask:ADDRESS or mpi"),
    "checkpoint": _option(str, "PATH", "keep finished work here, and resume from it"),
}
#: Likewise for match.
MATCHING = {
    "speeds": _option(float, ("LOW", "HIGH"), "factors on a motif's pace; by default 0.5 2"),
    "alpha": _option(float, "LEVEL", "the false discovery rate"),
    "n_shuffles": _option(int, "N", "of the spikes; by default the more, the smaller the data"),
    **{name: SEARCH[name] for name in ("t_start", "t_stop", "rng")},
}
_ALIASES = {"rng": ["--seed"], "n_shuffles": ["--shuffles"]}


def flag(name: str) -> str:
    """The option for a keyword argument."""
    return "--" + name.replace("_", "-")


def _add(parser: Any, title: str, options: dict[str, dict[str, Any]]) -> Any:
    group = parser.add_argument_group(title)
    for name, details in options.items():
        aliases = _ALIASES.get(name, [])
        group.add_argument(flag(name), *aliases, default=argparse.SUPPRESS, **details)
    return group


def _add_output(parser: Any, required: bool = True) -> None:
    where = "write the result, its tables and its report here"
    # A shell leaves the tilde of --output=~/results as it is.
    parser.add_argument(
        "-o", "--output", required=required, **_option(os.path.expanduser, "FOLDER", where)
    )
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier result there")
    parser.add_argument("--no-report", action="store_true", help="write no HTML report")


def _add_intervals(parser: Any, name: str) -> None:
    group = parser.add_argument_group(f"reading the file of --{name}")
    for word, details in INTERVALS.values():
        group.add_argument(f"--{name}-{word}", **details)


def _add_recording(parser: Any) -> None:
    parser.add_argument("file", metavar="FILE", help="spikes: a file, or a sorter's folder")
    _add_output(parser)
    _add(parser, "reading", READING)
    trials = parser.add_argument_group("trials (by default, the file's own)")
    source = trials.add_mutually_exclusive_group()
    source.add_argument("--trials", metavar="FILE", help="a table of each trial's start and stop")
    source.add_argument(
        "--trials-from", **_option(values.columns, "NAME", "another interval table or column")
    )
    source.add_argument("--no-trials", action="store_true", help="ignore the file's trials")
    _add_intervals(parser, "trials")


def _add_running(parser: Any) -> None:
    running = _add(parser, "running", RUNNING)
    running.add_argument("--no-progress", action="store_true", help="show no progress bar")


def _add_detect(parser: Any) -> None:
    _add_recording(parser)
    _add(parser, "search (none is needed; the report lists the values used)", _WHOLE_SEARCH)
    _add_running(parser)
    _add(parser, "the pair search alone, which finds rare and dense repeats", _PAIR_SEARCH)


def _add_match(parser: Any) -> None:
    _add_recording(parser)
    saved = _option(os.path.expanduser, "RESULT", "a saved result, or the folder of one")
    parser.add_argument("--motifs", required=True, **saved)
    parser.add_argument("--motif", **_option(values.indices, "N,...", "only these of its motifs"))
    search = _add(parser, "search", MATCHING)
    search.add_argument("--forward-only", action="store_true", help="seek no backward runs")
    search.add_argument(
        "--events", metavar="FILE", help="a table of starts and stops to test one by one"
    )
    _add_intervals(parser, "events")
    _add_running(parser)


def build() -> argparse.ArgumentParser:
    """The parser of the whole command line."""
    parser = _Parser(
        prog="asset", description="Find the sequences that repeat in spike trains (ASSET)."
    )
    parser.add_argument("--version", action="version", version=f"asset {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, **more: Any) -> Any:
        added = commands.add_parser(
            name, help=summary, description=summary.capitalize() + ".", **more
        )
        added.add_argument("--traceback", action="store_true", help="show where an error arose")
        return added

    demo = command("demo", "find a sequence planted in simulated spikes")
    _add_output(demo, required=False)
    demo.add_argument("--backend", default="auto", **RUNNING["backend"])
    usage = "asset detect FILE -o FOLDER [options]"
    _add_detect(command("detect", "search a recording, and write a report", usage=usage))
    usage = "asset match FILE --motifs RESULT -o FOLDER [options]"
    _add_match(command("match", "seek the motifs of a result in a recording", usage=usage))
    report = command("report", "write the tables and report of a saved result")
    report.add_argument("file", metavar="RESULT", help="a saved result, or the folder of one")
    _add_output(report)
    doctor = command("doctor", "list the devices, and check each backend")
    doctor.add_argument("--tune", action="store_true", help="also time the kernels' block sizes")
    return parser

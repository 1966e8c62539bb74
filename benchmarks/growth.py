"""Time a call on a usual input and on ten times as much, warm and in a fresh process.

Calls are text, as for ``timeit``, so that a fresh process imports only what the call needs.
"""

import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

from benchmarks.measure import once, text, warm

#: Given 1 or 10, the variables that a call works on.
Input = Callable[[int], dict[str, Any]]

_PRELUDE = """
import copy, dataclasses, io, os, pathlib, pickle, numpy as np, quantities as pq, asset
from importlib import import_module as module
os.environ["MPLBACKEND"] = "agg"
def png(axes):
    figure = np.ravel(axes)[0].figure
    figure.savefig(io.BytesIO(), format="png")
    module("matplotlib.pyplot").close(figure)
"""
_FRESH = """
import re, sys, time
start = time.perf_counter()
{prelude}
globals().update(pickle.load(sys.stdin.buffer))
{call}
print(time.perf_counter() - start)
print(re.findall(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[0])
"""


class Case(NamedTuple):
    name: str
    call: str
    inputs: Iterable[Input]
    #: The least that any program must do for this job.
    floor: str | None = None
    #: The same job in Elephant or viziphant, timed on the first and the slowest usual input.
    peer: str | None = None
    peer_name: str = "Elephant"


def _bound(call: str, variables: dict[str, Any]) -> Callable[[], object]:
    names = dict(variables)
    exec(_PRELUDE, names)
    return partial(eval, compile(call, call, "eval"), names)


def _fresh(call: str, variables: dict[str, Any]) -> tuple[float, float]:
    """The seconds, imports included, and the process's peak memory in MiB."""
    script = _FRESH.format(prelude=_PRELUDE, call=call)
    used = {name: variables[name] for name in re.findall(r"\w+", call) if name in variables}
    output = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(used))
    seconds, kibibytes = map(float, output.split()[-2:])
    return seconds, kibibytes / 1024


def _cells(case: Case, folder: str, slow: bool) -> list[str]:
    def variables(source: Input, scale: int) -> dict[str, Any]:
        return source(scale) | {"out": folder}

    def seconds(call: str, source: Input, scale: int) -> float:
        bound = _bound(call, variables(source, scale))
        # The usual size has warmed the code up, so a long call need not run twice.
        return first if scale > 1 and (first := once(bound)) > 0.5 else warm(bound, 0.05)

    times = {each: [seconds(case.call, each, scale) for scale in (1, 10)] for each in case.inputs}
    slowest = max(times, key=lambda each: times[each][1])
    usual, tenfold = times[slowest]
    cells = [slowest.__name__, text(_fresh(case.call, variables(slowest, 1))[0])]
    cells += [text(usual), text(tenfold), f"{tenfold / usual:.1f}"]
    cells += [f"{tenfold / seconds(case.floor, slowest, 10):.1f}" if case.floor else ""]
    if slow:
        first, peak = _fresh(case.call, variables(slowest, 10))
        cells += [text(first), f"{peak:,.0f}"]
    for source in dict.fromkeys([next(iter(times)), slowest]):
        if case.peer:
            peer = seconds(case.peer, source, 1)
            ratio = peer / times[source][0]
            cells.append(
                f"\n    {case.peer_name} on {source.__name__}: {text(peer)}, {ratio:,.1f}x"
            )
    return cells


def table(cases: Iterable[Case], slow: bool) -> None:
    """A row for each case, on the input that is slowest at ten times its usual size."""

    def line(name: str, source: str, *cells: str) -> None:
        print(
            f"{name:30}{source:12}{''.join(f'{cell:>11}' for cell in cells)}".rstrip(), flush=True
        )

    # "first" is a fresh process; "growth" and "10x/floor" are ratios of warm times.
    more = ["10x first", "10x MiB"] if slow else []
    line("", "input", "first", "warm", "10x warm", "growth", "10x/floor", *more)
    with tempfile.TemporaryDirectory() as folder:
        for case in cases:
            line(case.name, *_cells(case, folder, slow))

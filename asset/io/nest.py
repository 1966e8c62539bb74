"""The text files of NEST's spike recorder, of which each thread writes its own."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from asset.io.clock import SAMPLES, Clock
from asset.io.contents import Contents
from asset.io.errors import ReadError, naming
from asset.io.options import Options
from asset.io.table import ArrayTable, grouped
from asset.io.text import TextTable, read_text

_SIGNATURE = b"# NEST version"
# <label>-<node id of the recorder>-<virtual process>.<extension>
_FILE_NAME = re.compile(r"(.*-\d+)-\d+(\.\w+)")
_SPIKE_COLUMNS = (["sender", "time_ms"], ["sender", "time_step", "time_offset"])


def is_nest_file(path: Path) -> bool:
    """NEST 3 writes a header; NEST 2 wrote none, and named its spike files ``.gdf``."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return path.suffix.lower() == ".gdf" or _SIGNATURE in file.read(len(_SIGNATURE) + 3)


def _recorder(path: Path) -> str:
    match = _FILE_NAME.fullmatch(path.name)
    return match[1] + match[2] if match else path.name


def _records_spikes(path: Path) -> bool:
    """False for a multimeter, whose header has further columns."""
    with path.open("rb") as file:
        headers = [line.lstrip(b"# ").split() for line in file.read(1000).splitlines()]
    columns = next((words for words in headers if words[:1] == [b"sender"]), None)
    return columns is None or [word.decode(errors="replace") for word in columns] in _SPIKE_COLUMNS


def _read_file(path: Path, options: Options) -> tuple[np.ndarray, np.ndarray]:
    """The senders and the times in seconds."""
    text = read_text(path, options.encoding) if path.stat().st_size else ""
    if text and not text.endswith("\n"):
        raise ReadError("it is cut short: NEST ends every line, and its last has no end")
    if not re.search(r"(?m)^\s*\d", text):  # a thread whose neurons were silent
        return np.empty(0, np.int64), np.empty(0)
    table = TextTable(text, options)
    if table.names == _SPIKE_COLUMNS[1]:
        steps = options.clock.seconds(table.numbers(1), Clock(SAMPLES))
        times = steps - table.numbers(2) / 1000
    elif table.names == _SPIKE_COLUMNS[0]:
        times = options.clock.seconds(table.numbers(1), Clock("ms"))
    elif table.names == ["", ""]:
        # NEST 2 printed milliseconds with decimals. Other programs' .gdf files count ticks.
        in_ms = re.match(r"\s*\d+\s+\d+\.\d", text)
        times = options.clock.seconds(table.numbers(1), Clock("ms" if in_ms else None))
    else:
        raise ReadError("its columns are not a spike recorder's: format='text' reads any table")
    senders = table.labels(0)
    if not isinstance(senders.names[0], int):
        raise ReadError("its first column does not hold NEST's node ids")
    return np.array(senders.names, np.int64)[senders.codes], times


def read(path: Path, options: Options) -> Contents:
    """All threads' files of one file's recorder, or of every spike recorder in a folder."""
    if path.is_dir():
        files = [file for file in sorted(path.iterdir()) if is_nest_file(file)]
    elif _FILE_NAME.fullmatch(path.name):
        files = [f for f in sorted(path.parent.iterdir()) if _recorder(f) == _recorder(path)]
    else:
        files = [path]
    files = [file for file in files if _records_spikes(file)]
    if not files:
        raise ReadError("it holds no output of a spike recorder (a multimeter's is of no use)")
    parts = []
    recorders = defaultdict(set)
    for file in files:
        if file == path:
            parts.append(_read_file(file, options))
        else:
            with naming(file.name):
                parts.append(_read_file(file, options))
        for sender in np.unique(parts[-1][0]).tolist():
            recorders[sender].add(_recorder(file))
    for sender, names in recorders.items():
        if len(names) > 1:
            raise ReadError(
                f"neuron {sender} is in both {' and '.join(sorted(names)[:2])}, which may be "
                "different runs: give the path of one recorder's file"
            )
    if not recorders:
        raise ReadError("it holds no spikes")
    senders, times = (np.concatenate(column) for column in zip(*parts, strict=True))
    return grouped(times, ArrayTable([senders]).labels(0))

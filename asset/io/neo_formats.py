"""NIX and the other formats that Neo reads.

``neo.io.get_io`` is not used: it opens NIX files for writing, loads pickles, and lets some
readers assume a sampling rate.
"""

import contextlib
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import quantities as pq

from asset.core.extras import require
from asset.io.clock import SAMPLES, Clock
from asset.io.contents import Contents
from asset.io.errors import ReadError, listing, reading_as
from asset.io.intervals import any_overlap, end_to_end
from asset.io.options import Options
from asset.spikes.trains import check_train, wide_seconds
from asset.spikes.units import seconds

_REFUSED = {
    "PickleIO": "a pickle can run code, so it is not read: write it as NIX with neo.io.NixIO",
    "ExampleIO": "Neo's ExampleIO makes its data up",
    "AsciiSpikeTrainIO": "Neo rounds such files' times to float32: save a row for each spike",
    "NestIO": "NEST's files are read with format='nest'",
    "PhyIO": "Phy's folders are read with format='phy'",
}
_ID_SOURCES = ("unit_id", "cluster_id", "neuron_id", "name", "id")


def _candidates(neo: Any, path: Path, name: str | None) -> list[Any]:
    if name not in (None, "neo"):
        if not isinstance(getattr(neo.io, str(name), None), type):
            raise ReadError(f"Neo has no reader named {name!r}")
        readers = [getattr(neo.io, str(name))]
    elif re.search(r"\.(fet|clu)\.\d+$", path.name):  # Neo takes the number for Axona's suffix
        readers = [neo.io.KlustaKwikIO]
    else:
        try:
            found = neo.io.list_candidate_ios(path)
        except ValueError:
            found = []
        readers = [reader for reader in found if neo.SpikeTrain in reader.supported_objects]
        # Neo's second, faster NIX reader cannot read every file that the first writes.
        readers = [reader for reader in readers if reader is not neo.io.NixIOFr]
    allowed = [reader for reader in readers if reader.__name__ not in _REFUSED]
    if allowed:
        return allowed
    if readers and path.is_file():
        raise ReadError(_REFUSED[readers[0].__name__])
    if path.is_dir():
        raise ReadError(
            "the folder holds no output of Kilosort, Phy or NEST, nor any that Neo reads"
        )
    raise ReadError(
        f"{path.suffix!r} is not a known format of spikes: name the format with format="
    )


@contextlib.contextmanager
def _opened(reader: Any, path: Path, clock: Clock) -> Iterator[Any]:
    if reader.__name__ == "KlustaKwikIO":
        rate = clock.ticks_per_second(Clock(SAMPLES))
        yield reader(path.parent / path.name.rsplit(".", 2)[0], sampling_rate=rate)
        return
    if clock != Clock():
        raise ReadError("it states its own units, so time_unit= and sampling_rate= do not apply")
    if reader.__name__ == "NixIO":
        require("nixio", "io", "Reading NIX")
        with reader(str(path), mode="ro") as opened:
            yield opened
    else:
        yield reader(str(path.parent if reader.mode == "dir" and path.is_file() else path))


def _segments(reader: Any, path: Path, options: Options) -> list[list[Any]]:
    """The spike trains of each segment. Signals stay on disk wherever Neo allows it."""
    with reading_as(reader.__name__.removesuffix("IO")), _opened(reader, path, options.clock) as io:
        blocks = [block for block in io.read(lazy=io.support_lazy) if block is not None]
        blocks = [block for block in blocks if any(len(s.spiketrains) for s in block.segments)]
        names = [str(block.name) for block in blocks]
        if len(set(names)) < len(names) or "None" in names:
            names = [str(number) for number in range(len(blocks))]
        block = blocks[names.index(options.pick(names, "block with spike trains"))]
        return [
            [train.load() if hasattr(train, "load") else train for train in segment.spiketrains]
            for segment in block.segments
            if len(segment.spiketrains)
        ]


def _ids(segments: list[list[Any]], column: Any) -> list[list[Any]]:
    """Each train's id: the first annotation, name or position that identifies the units."""
    for key in _ID_SOURCES if column is None else [column]:
        ids = [
            [train.name if key == "name" else train.annotations.get(key) for train in trains]
            for trains in segments
        ]
        if not all(np.isscalar(unit) and unit != "" for row in ids for unit in row):
            continue
        ids = [[np.asarray(unit).item() for unit in row] for row in ids]
        # Names such as "trial 3, unit 1" differ between segments, and so identify no unit.
        recur = len(ids) == 1 or set(ids[0]) & set(ids[1])
        if recur and all(len(set(row)) == len(row) for row in ids):
            return ids
    if column is not None:
        known = listing(["name", *segments[0][0].annotations])
        raise ReadError(f"id_column={column!r} does not tell its trains apart; they have {known}")
    if len({len(trains) for trains in segments}) > 1:
        raise ReadError("its segments hold different numbers of trains, and no ids to match them")
    return [list(range(len(trains))) for trains in segments]


def _seconds(train: pq.Quantity) -> np.ndarray:
    return wide_seconds(*check_train(train, "each spike train"))


def _contents(segments: list[list[Any]], options: Options) -> Contents:
    ids = _ids(segments, options.columns.id_column)
    limits = [
        np.array([[seconds(t.t_start, "t_start"), seconds(t.t_stop, "t_stop")] for t in s])
        for s in segments
    ]
    windows = np.array([[each[:, 0].min(), each[:, 1].max()] for each in limits])
    if len(segments) == 1:
        trains = dict(zip(ids[0], map(_seconds, segments[0]), strict=True))
        return Contents(trains, windows[0, 0] * pq.s, windows[0, 1] * pq.s)
    offsets = None
    if any_overlap(windows):
        windows, offsets = end_to_end(windows)
    parts: dict[Any, list[np.ndarray]] = {}
    for number, (row, trains_here) in enumerate(zip(ids, segments, strict=True)):
        for unit, train in zip(row, trains_here, strict=True):
            shift = 0 if offsets is None else offsets[number]
            parts.setdefault(unit, []).append(_seconds(train) + shift)
    if absent := [unit for unit, found in parts.items() if len(found) < len(segments)]:
        warnings.warn(
            f"Units {listing(absent)} are missing from some segments, and count as silent there",
            stacklevel=2,
        )
    return Contents(
        {unit: np.concatenate(found) for unit, found in parts.items()},
        trials=windows * pq.s,
        trial_offsets=None if offsets is None else offsets * pq.s,
    )


def read(path: Path, options: Options) -> Contents:
    """One block's spike trains, with its segments as trials."""
    neo = require("neo", "io", f"Reading {path.name}")
    complaints = []
    for reader in _candidates(neo, path, options.format):
        try:
            segments = _segments(reader, path, options)
        except (ReadError, ImportError) as error:
            complaints.append(error)
        else:
            return _contents(segments, options)
    # A complaint about the content comes from the right reader, unlike a failure to parse.
    raise min(complaints, key=lambda e: (isinstance(e, ImportError), e.__cause__ is not None))

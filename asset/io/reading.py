"""Choose the reader for a path."""

import errno
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import quantities as pq

from asset.io import arrays, matlab, neo_formats, nest, nwb, phy, text
from asset.io.clock import Clock
from asset.io.columns import ColumnChoice, words
from asset.io.contents import Contents
from asset.io.errors import ReadError, listing, naming
from asset.io.options import Options
from asset.io.table import seconds_in
from asset.spikes.recording import Recording
from asset.spikes.trains import read_intervals

_TABLE = {"id_column", "time_column", "trials"}
#: Each format's reader, and the options that it takes beside those that all do.
_FORMATS: dict[str, tuple[Callable[[Path, Options], Contents], set[str]]] = {
    "nwb": (nwb.read, {"id_column", "trials", "variable", "labels"}),
    "phy": (phy.read, {"labels"}),
    "nest": (nest.read, {"encoding"}),
    "text": (text.read, _TABLE | {"decimal", "encoding"}),
    "numpy": (arrays.read, _TABLE | {"variable"}),
    "matlab": (matlab.read, _TABLE | {"variable"}),
    "neo": (neo_formats.read, {"id_column", "variable"}),
}
_BY_SUFFIX = {".nwb": "nwb", ".npy": "numpy", ".npz": "numpy", ".mat": "matlab"}
_TEXT_SUFFIXES = {"", ".csv", ".tsv", ".txt", ".dat", ".tab", ".asc", ".out", ".ras"}
_PHY_FILES = {phy.MARKER, "spike_clusters.npy", "params.py"}


def _format_of(path: Path) -> str:
    if path.is_dir():
        if phy.sorter_folders(path):
            return "phy"
        return "nest" if any(map(nest.is_nest_file, path.iterdir())) else "neo"
    suffix = path.suffix.lower()
    if path.name in _PHY_FILES and (path.parent / "params.py").is_file():
        return "phy"
    if nest.is_nest_file(path):
        return "nest"
    if suffix in (".xls", ".xlsx", ".ods"):
        raise ReadError("it is a spreadsheet: save its sheet of spikes as CSV")
    return _BY_SUFFIX.get(suffix, "text" if suffix in _TEXT_SUFFIXES else "neo")


def _existing(path: str | os.PathLike[str]) -> Path:
    found = Path(path).expanduser()
    if not found.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    return found


def _as_list(value: Any) -> list[Any] | None:
    if value is None:
        return None
    return [value] if np.isscalar(value) else list(value)


def read_spikes(
    path: str | os.PathLike[str],
    *,
    time_unit: str | pq.Quantity | None = None,
    sampling_rate: float | pq.Quantity | None = None,
    units: Sequence[Any] | None = None,
    labels: str | Sequence[str] | None = None,
    include_noise: bool = False,
    trials: bool | str | int = True,
    id_column: str | int | Sequence[str | int] | None = None,
    time_column: str | int | None = None,
    variable: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
) -> Recording:
    """Read spike times from a file or folder.

    Reads NWB, Kilosort and Phy folders, NEST's spike recorder, text tables, ``.mat``, ``.npy``
    and ``.npz`` files, and NIX and the other formats of Neo. Nothing is guessed: where a file
    leaves something open, the error names the option that settles it.

    Parameters
    ----------
    path : path-like
        The file or folder. It is only ever opened for reading.
    time_unit : {"s", "ms", "us", "ns", "min", "samples"} or Quantity, optional
        The unit of the file's times, where it does not state one.
    sampling_rate : float or Quantity, optional
        Samples per second, for times that count samples. It replaces a rate that the file
        states, with a warning.
    units : sequence, optional
        The ids of the units to read. By default, all.
    labels : str or sequence of str, optional
        Read only the units with these curation labels, such as ``"good"`` (Phy, NWB).
    include_noise : bool
        Also read the units labelled noise (Phy, NWB).
    trials : bool, str or int
        False ignores NWB's trials table or a table's trial column. A name chooses another of
        NWB's interval tables, or another column.
    id_column, time_column : str or int, optional
        A table's columns of ids and of times, by name or counted from 0. Several id columns
        give ids such as ``"3/1"``. ``id_column`` also names a column of NWB's units table or
        an annotation of Neo's trains.
    variable : str, optional
        Which to read of several: a MATLAB variable, an array of an ``.npz`` file, an NWB units
        table or a Neo block.
    decimal : {".", ","}, optional
        The decimal mark of a text file, where its numbers leave that open.
    encoding : str, optional
        The encoding of a text file that is not UTF-8.
    format : str, optional
        ``"nwb"``, ``"phy"``, ``"nest"``, ``"text"``, ``"numpy"``, ``"matlab"``, ``"neo"`` or
        the name of a Neo reader such as ``"Spike2IO"``. By default, it follows from the path.

    Returns
    -------
    Recording
        A mapping from the file's own unit ids to times in seconds, with the recording's window
        and trials.

    Raises
    ------
    asset.io.ReadError
        A ``ValueError`` for a damaged, foreign or ambiguous file.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}")
    if format is not None and format not in _FORMATS and not str(format).endswith("IO"):
        raise ValueError(f"format must be {', '.join(_FORMATS)} or a Neo reader, not {format!r}")
    if not isinstance(trials, bool | str | int):
        raise TypeError("trials must be True, False or a name; give intervals to asset.detect")
    options = Options(
        clock=Clock.checked(time_unit, sampling_rate),
        columns=ColumnChoice(id_column, time_column, trials),
        variable=variable,
        include_noise=include_noise,
        labels=_as_list(labels),
        units=_as_list(units),
        decimal=decimal,
        encoding=encoding,
        format=format,
    )
    particular = {
        "labels": labels,
        "trials": None if isinstance(trials, bool) else trials,
        "id_column": id_column,
        "time_column": time_column,
        "variable": variable,
        "decimal": decimal,
        "encoding": encoding,
    }
    source = _existing(path)
    with naming(path):
        kind = format or _format_of(source)
        read, accepted = _FORMATS.get(kind, _FORMATS["neo"])
        for name, value in particular.items():
            if value is not None and name not in accepted:
                raise ReadError(f"{name}= does not apply to the format {kind!r}")
        found = read(source, options)
        chosen, second = options.chosen_units(list(found.trains)), pq.s.dimensionality
        trains = {unit: pq.Quantity(found.trains[unit], second) for unit in chosen}
        if not any(map(len, trains.values())):
            raise ReadError("it holds no spikes" + ("" if units is None else " of these units"))
        window = found.t_start, found.t_stop, found.trials, found.trial_offsets
        return Recording(trains, *window, open_ended=found.open_ended)


def read_trials(
    path: str | os.PathLike[str],
    *,
    time_unit: str | pq.Quantity | None = None,
    sampling_rate: float | pq.Quantity | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pq.Quantity:
    """Read the start and stop of each trial from a text table.

    The table has two columns, or names them with words such as ``start`` and ``stop``. The
    options are those of :func:`asset.read_spikes`.

    Returns
    -------
    Quantity of shape (n, 2)
        For the ``trials`` of :func:`asset.detect`.
    """
    options = Options(Clock.checked(time_unit, sampling_rate), decimal=decimal, encoding=encoding)
    source = _existing(path)
    with naming(path):
        table = text.TextTable(text.read_text(source, encoding), options)
        columns = [
            [place for place, name in enumerate(table.names) if edge.intersection(words(name))]
            for edge in ({"start", "begin", "onset", "from"}, {"stop", "end", "offset", "to"})
        ]
        if len(table.names) == 2 and columns == [[], []]:
            columns = [[0], [1]]
        if any(len(found) != 1 for found in columns):
            raise ReadError(f"it needs one start and one stop column, not {listing(table.names)}")
        bounds = [seconds_in(table, found[0], options.clock) for found in columns]
        return read_intervals(np.column_stack(bounds) * pq.s) * pq.s

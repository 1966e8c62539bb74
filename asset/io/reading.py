"""From a path, through its reader and the one check, to a recording."""

import errno
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import quantities as pq

from asset.core.wording import listing
from asset.io.clock import Clock
from asset.io.errors import ReadError, naming
from asset.io.formats import READERS, format_of
from asset.io.interval_files import table_in
from asset.io.intervals import bounds_of
from asset.io.options import Options
from asset.io.source import Source
from asset.io.trials import as_trials
from asset.spikes.activity import check_units_in
from asset.spikes.checking import checked
from asset.spikes.labels import Selection
from asset.spikes.recording import Recording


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
    trials: bool | str | int | Sequence[str | int] = True,
    id_column: str | int | Sequence[str | int] | None = None,
    time_column: str | int | None = None,
    ignore_columns: str | int | Sequence[str | int] | None = None,
    units_in: str | None = None,
    threshold: Any = None,
    variable: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    format: str | None = None,
) -> Recording:
    """Read spike times from a file or folder.

    :doc:`/reading` lists the formats. Nothing is guessed: where a file leaves something open, the
    error names the option that settles it. An option that does not apply to the file is an error.

    Parameters
    ----------
    path : path-like
        The file or folder. It is only ever opened for reading.
    time_unit : {"s", "ms", "us", "ns", "min", "samples"} or Quantity, optional
        The unit of the file's times, where it does not state one. It also corrects an NWB or ALF
        file that does not hold seconds.
    sampling_rate : float or Quantity, optional
        Samples or frames per second, for times that count them and for matrices of activity. It
        replaces a rate that the file states, with a warning.
    units : sequence, optional
        The ids of the units to read. By default, all.
    labels : str or sequence of str, optional
        Read only the units with these curation labels, such as ``"good"``.
    include_noise : bool
        Also read the units labelled noise, artifact, hash or rejected.
    trials : bool, str, int or list
        False ignores NWB's trials table or a table's trial column. A name chooses another of
        NWB's interval tables, or another column; a list combines columns.
    id_column, time_column : str or int, optional
        A table's columns of ids and of times, by name or counted from 0. Several id columns
        give ids such as ``"3/1"``. ``id_column`` also names a column of NWB's units table or
        an annotation of Neo's trains.
    ignore_columns : str, int or list, optional
        Columns that only describe the spikes or frames, although they could be groups of rows
        or neurons.
    units_in : {"columns", "rows"}, optional
        That a table, a matrix or a cell array has a column, or a row, for each unit.
    threshold : float or array_like, optional
        For amplitudes in frames, the value above which a frame holds an event; one for all units,
        or one for each.
    variable : str, optional
        Which to read of several: a MATLAB variable, an array of an ``.npz`` file, an NWB units
        table or series, a SONATA population, a Neo block, or suite2p's verdicts.
    header : bool, optional
        Whether a table's first row names its columns, where that row consists of numbers.
    decimal : {".", ","}, optional
        The decimal mark of a text file, where its numbers leave that open.
    encoding : str, optional
        The encoding of a text file that is not UTF-8.
    format : str, optional
        One of the formats in :doc:`/reading`, or the name of a Neo reader such as ``"Spike2IO"``.
        By default, it follows from the path.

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
    if format is not None and format not in READERS and not str(format).endswith("IO"):
        raise ValueError(f"format must be {', '.join(READERS)} or a Neo reader, not {format!r}")
    trial_columns = None if isinstance(trials, bool) else _as_list(trials) or [None]
    if trial_columns and not all(isinstance(column, str | int) for column in trial_columns):
        raise TypeError("trials must be True, False or a name; give intervals to asset.detect")
    check_units_in(units_in)
    options = Options(
        Clock.checked(time_unit, sampling_rate),
        trials is not False,
        format,
        id_column=_as_list(id_column),
        time_column=time_column,
        ignore_columns=_as_list(ignore_columns),
        trials=trial_columns,
        units_in=units_in,
        threshold=threshold,
        variable=variable,
        header=header,
        decimal=decimal,
        encoding=encoding,
    )
    selection, place = Selection(_as_list(units), _as_list(labels), include_noise), _existing(path)
    with naming(path):
        source = READERS.get(format or format_of(place), READERS["neo"])(place, options)
        options.refuse_unused()
        return _recording(source, selection, options)


def _recording(source: Source, selection: Selection, options: Options) -> Recording:
    if source.hidden_noise:
        if selection.labels:
            raise ReadError(source.hidden_noise)
        if not (selection.include_noise or selection.units):
            raise ReadError(f"{source.hidden_noise}, or give units= or include_noise=")
    elif source.records[0].labels is None and (selection.labels or selection.include_noise):
        option = "labels" if selection.labels else "include_noise"
        raise ReadError(f"{option}= does not apply, since it has no curation labels")
    record = as_trials(checked(source.records, selection), source.names)
    if absent := [unit for unit in record.ids if unit in source.absent]:
        raise ReadError(
            f"units {listing(absent)} are missing from some segments, where they would count as "
            "silent: choose the others with units="
        )
    if not len(record.times):
        raise ReadError(
            "it holds no spikes" + ("" if selection.units is None else " of these units")
        )
    trials = record.timing.trials
    if not options.with_trials and trials is not None and trials.offsets is not None:
        raise ReadError("trials=False does not apply, since each trial has its own clock")
    return Recording._of(record, options.taken)


def read_trials(
    path: str | os.PathLike[str],
    *,
    time_unit: str | pq.Quantity | None = None,
    sampling_rate: float | pq.Quantity | None = None,
    start_column: str | int | None = None,
    stop_column: str | int | None = None,
    duration_column: str | int | None = None,
    variable: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pq.Quantity:
    """Read the start and stop of each trial or event from text, NumPy, MATLAB, NWB or NeuroScope.

    :ref:`reading-intervals` says which tables need no option.

    Parameters
    ----------
    path : path-like
        The file.
    start_column, stop_column, duration_column : str or int, optional
        By name, or counted from 0. A duration takes the place of a stop.
    variable : str, optional
        Which of several MATLAB variables, arrays of an ``.npz`` file or tables of an NWB file.
    time_unit, sampling_rate, header, decimal, encoding : optional
        As for :func:`asset.read_spikes`.

    Returns
    -------
    Quantity of shape (n, 2)
        For the ``trials`` of :func:`asset.detect` or the ``events`` of :func:`asset.match`.
    """
    options = Options(
        Clock.checked(time_unit, sampling_rate),
        start_column=start_column,
        stop_column=stop_column,
        duration_column=duration_column,
        variable=variable,
        header=header,
        decimal=decimal,
        encoding=encoding,
    )
    return intervals_in(path, options)


def intervals_in(
    path: str | os.PathLike[str], options: Options, frame_rate: float | None = None
) -> pq.Quantity:
    """As :func:`read_trials`. ``frame_rate`` serves for frames whose rate nothing else gives."""
    place = _existing(path)
    with naming(path):
        bounds = bounds_of(table_in(place, options), options, frame_rate)
        options.refuse_unused()
    return bounds * pq.s

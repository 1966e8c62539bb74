"""Read spike times from the files of sorters, simulators and spreadsheets."""

from asset.io.errors import ReadError
from asset.io.reading import read_spikes, read_trials

__all__ = ["ReadError", "read_spikes", "read_trials"]

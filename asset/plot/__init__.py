"""Figures of the analysis. They need Matplotlib, which the ``plot`` extra installs.

Each function draws into ``ax``, or into a new figure, and returns the axes.
"""

from asset.plot.motifs import occurrences, onsets
from asset.plot.rasters import raster
from asset.plot.significance import scores
from asset.plot.steps import matrices

__all__ = ["matrices", "occurrences", "onsets", "raster", "scores"]

"""Figures of the analysis. They need Matplotlib, which the ``plot`` extra installs.

Each function draws into ``ax``, or into a new figure, and returns the axes. :func:`save` writes
the figure to a file.
"""

from asset.plot.alignments import aligned, occurrences
from asset.plot.comparisons import comparison
from asset.plot.courses import paths
from asset.plot.files import save
from asset.plot.membership import members
from asset.plot.overviews import overview
from asset.plot.profiles import fields
from asset.plot.rasters import raster, zoom
from asset.plot.significance import scores
from asset.plot.steps import matrices
from asset.plot.timing import onsets

__all__ = [
    "aligned",
    "comparison",
    "fields",
    "matrices",
    "members",
    "occurrences",
    "onsets",
    "overview",
    "paths",
    "raster",
    "save",
    "scores",
    "zoom",
]

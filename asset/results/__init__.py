"""What a search found, and its file format."""

from asset.results.groups import Group
from asset.results.loading import load
from asset.results.matches import Matches
from asset.results.motifs import Motif
from asset.results.rate_maps import RateMaps
from asset.results.result import Result
from asset.results.sses import SSE

__all__ = ["SSE", "Group", "Matches", "Motif", "RateMaps", "Result", "load"]

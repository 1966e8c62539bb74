"""What a search found, and its file format."""

from asset.results.findings import SSE, Motif
from asset.results.result import Result, load

__all__ = ["SSE", "Motif", "Result", "load"]

"""One progress bar for all scans of a search, shown only once the work turns out to be long."""

import threading
import time
from typing import Any

DELAY_SECONDS = 1.5
_FORMAT = "searching: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"


class Progress:
    """Counts pairs of bins, from any thread."""

    def __init__(self, enabled: bool) -> None:
        self.total = 0
        self._enabled, self._start = enabled, time.monotonic()
        self._done = self._resumed = 0
        self._bar: Any = None
        self._lock = threading.Lock()

    def advance(self, pairs: int, resumed: bool = False) -> None:
        """Pairs ``resumed`` from a checkpoint took no time, and say nothing of the time left."""
        with self._lock:
            self._done += pairs
            self._resumed += pairs * resumed
            elapsed = time.monotonic() - self._start
            if not self._enabled or elapsed < DELAY_SECONDS:
                return
            if self._bar is None:
                from tqdm.auto import tqdm

                self._bar = tqdm(total=self.total, bar_format=_FORMAT, smoothing=0, leave=False)
                self._bar.start_t -= elapsed
            self._bar.total, self._bar.initial = max(self.total, self._done), self._resumed
            self._bar.update(self._done - self._bar.n)

    def close(self) -> None:
        with self._lock:
            self._enabled = False
            if self._bar is not None:
                self._bar.close()

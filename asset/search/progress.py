"""One progress bar for each stage of a search, shown only once the work turns out to be long."""

import sys
import threading
import time
import warnings
from typing import Any

DELAY_SECONDS = 1.5
# After this much work, a forecast this long earns a warning.
_SETTLED_SECONDS, _LONG_SECONDS = 20, 24 * 3600
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left"


def _new_bar(total: int, label: str) -> Any:
    from tqdm.auto import tqdm

    class Bar(tqdm):
        monitor_interval = 0

    # Ctrl-C during a redraw leaves tqdm's lock held for good. Progress has a lock of its own,
    # so the bar gets one that never blocks.
    Bar.set_lock(threading.Semaphore(sys.maxsize))
    return Bar(total=total, desc=label, bar_format=_FORMAT, smoothing=0, miniters=1, leave=False)


class Progress:
    """Counts pairs of bins, from any thread."""

    def __init__(self, enabled: bool) -> None:
        self._total, self._label, self._enabled = 0, "searching", enabled
        self._start = time.monotonic()
        self._shown_from = self._start + DELAY_SECONDS
        self._done = self._resumed = 0
        self._warned = False
        self._bar: Any = None
        self._lock = threading.Lock()

    def begin(self, total: int, label: str) -> None:
        """Start a stage of that many pairs. A longer bar in place of the last would move back."""
        with self._lock:
            self._close_bar()
            self._total, self._label, self._start = total, label, time.monotonic()
            self._done = self._resumed = 0

    def advance(self, pairs: int, resumed: bool = False) -> None:
        """Pairs ``resumed`` from a checkpoint took no time, and say nothing of the time left."""
        with self._lock:
            self._done += pairs
            self._resumed += pairs * resumed
            elapsed = time.monotonic() - self._start
            if not (self._enabled and self._total) or time.monotonic() < self._shown_from:
                return
            left = (self._total - self._done) * elapsed / max(self._done - self._resumed, 1)
            if left > _LONG_SECONDS and elapsed > _SETTLED_SECONDS and not self._warned:
                self._warned = True
                warnings.warn(
                    f"this search may take {left / 3600:.0f} hours. The time grows with the square "
                    "of the number of bins: check bin_size, set max_lag, or use a GPU.",
                    stacklevel=2,
                )
            if self._bar is None:
                self._bar = _new_bar(self._total, self._label)
                self._bar.start_t -= elapsed
            self._bar.total, self._bar.initial = max(self._total, self._done), self._resumed
            self._bar.update(self._done - self._bar.n)

    def close(self) -> None:
        with self._lock:
            self._enabled = False
            self._close_bar()

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

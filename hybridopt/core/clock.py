"""A wall clock that stands still while its threads compile kernels or load them from disk."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Clock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        self._paused_at = self._lost = 0.0

    def now(self) -> float:
        with self._lock:
            return (self._paused_at if self._pauses else time.perf_counter()) - self._lost

    def pause(self) -> None:
        with self._lock:
            if self._pauses == 0:
                self._paused_at = time.perf_counter()
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            if self._pauses == 1:
                self._lost += time.perf_counter() - self._paused_at
            self._pauses = max(self._pauses - 1, 0)


class _Current(threading.local):
    def __init__(self) -> None:
        self.clock = Clock()


_current = _Current()


def of_this_thread() -> Clock:
    return _current.clock


@contextmanager
def paused() -> Iterator[None]:
    """For work that a process does only once, which no time limit should count."""
    _current.clock.pause()
    try:
        yield
    finally:
        _current.clock.resume()


def adopt(clock: Clock) -> None:
    """For a helper thread, whose compilation should stop the clock of the solve it works for."""
    _current.clock = clock

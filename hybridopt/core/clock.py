"""A wall clock that stands still while this thread compiles kernels or loads them from disk."""

import threading
import time


class _Pauses(threading.local):
    depth = 0
    began = 0.0
    total = 0.0


_pauses = _Pauses()


def now() -> float:
    return time.perf_counter() - _pauses.total


def pause() -> None:
    if _pauses.depth == 0:
        _pauses.began = time.perf_counter()
    _pauses.depth += 1


def resume() -> None:
    _pauses.depth = max(_pauses.depth - 1, 0)
    if _pauses.depth == 0:
        _pauses.total += time.perf_counter() - _pauses.began

"""Holding NumPy's linear algebra to a solve's number of threads."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hybridopt.core import clock

_LOCK = threading.Lock()
# For each setting that running solves hold: its value before they began, and their limits.
_held: dict[object, tuple[int, list[int]]] = {}


@contextmanager
def held_to(threads: int) -> Iterator[None]:
    """Where solves share a library's setting, the lowest of their limits holds.

    No limit raises the setting, and it comes back when the last of them ends.
    """
    taken = []
    try:
        for library in _libraries("scipy.linalg" in sys.modules):
            setting = library.filepath, _is_per_thread(library) and threading.get_ident()
            with _LOCK:
                own, limits = _held.get(setting) or (library.get_num_threads() or 1, [])
                _held[setting] = own, limits
                limits.append(threads)
                taken.append((library, setting))
                if threads < own:
                    _set(library, min(limits))
        yield
    finally:
        for library, setting in taken:
            with _LOCK:
                own, limits = _held[setting]
                limits.remove(threads)
                if threads < own:
                    _set(library, min([own, *limits]))
                if not limits:
                    del _held[setting]


def _is_per_thread(library: Any) -> bool:
    name = library.internal_api
    return bool(name == "mkl" or (name == "openblas" and library.threading_layer == "openmp"))


def _set(library: Any, threads: int) -> None:
    library.set_num_threads(threads)
    if library.internal_api == "openblas":  # or it would ignore the solves in other threads
        library.clear_controlling_thread()


@functools.cache
def _libraries(has_scipy: bool) -> list[Any]:
    """Finding them takes milliseconds, so it is repeated only once SciPy has brought its own."""
    with clock.paused():
        from threadpoolctl import ThreadpoolController

        return list(ThreadpoolController().select(user_api="blas").lib_controllers)

"""The decorators for compiled code: numba, with a disk cache that cannot go stale.

numba checks only the file of the function it loads, so after an edit to a callee elsewhere it
would serve the old code. Our cache folders are named by a hash of a file and all it imports.
"""

import functools
import hashlib
import logging
import os
import re
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import config, event

from hybridopt.core import clock
from hybridopt.kernels._lowering import pipeline_with

F = TypeVar("F", bound=Callable[..., Any])

_log = logging.getLogger("hybridopt")
_BORROWING_CONFIG = threading.Lock()
_LEAN = {"no_cpython_wrapper": True, "_nrt": False}
_REORDERED = {"reassoc", "contract"}


def entry(function: F) -> F:
    """A kernel that Python calls. It writes into its arguments and returns at most one value."""
    return _compiled(function, ("noinline", "optsize"))


def kernel(function: F) -> F:
    """A kernel that only other kernels may call. Its loops stay scalar."""
    return _compiled(function, ("noinline", "optsize"), no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """A few lines that only other kernels may call, and that LLVM may inline."""
    return _compiled(function, (), no_cpython_wrapper=True)


def hot_loop(function: F) -> F:
    """A kernel whose loops over the rows should vectorise."""
    return _compiled(function, ("noinline",))


def summing_loop(function: F) -> F:
    """A `hot_loop` whose sums may be reordered, which they must be to vectorise."""
    return _compiled(function, ("noinline",), fastmath=_REORDERED)


def lean_entry(function: F) -> F:
    """An `entry` that allocates nothing, so that no reference to an array is ever counted."""
    return _compiled(function, ("noinline", "optsize"), _nrt=False)


def lean(function: F) -> F:
    """A `kernel` that allocates nothing."""
    return _compiled(function, ("noinline", "optsize"), **_LEAN)


def lean_loop(function: F) -> F:
    """A `lean` kernel whose loops over the rows should vectorise."""
    return _compiled(function, ("noinline",), **_LEAN, fastmath={"contract"})


def lean_sum(function: F) -> F:
    """A `lean_loop` whose sums may be reordered. LLVM may then turn x * (1 / y) into x / y."""
    return _compiled(function, ("noinline",), **_LEAN, fastmath=_REORDERED)


def _compiled(function: F, attributes: tuple[str, ...], **options: Any) -> F:
    with _BORROWING_CONFIG:  # threads may import different kernels at once
        return _with_own_cache(function, attributes, options)


def _with_own_cache(function: F, attributes: tuple[str, ...], options: dict[str, Any]) -> F:
    folder = _cache_folder(function.__module__)
    previous, config.CACHE_DIR = config.CACHE_DIR, folder or ""
    try:
        compile_lazily = numba.njit(
            nogil=True,
            cache=folder is not None,
            error_model="numpy",
            no_cfunc_wrapper=True,
            pipeline_class=pipeline_with(*attributes),
            # Or a callee would inherit these from its first caller.
            **{"fastmath": False, "_nrt": True, **options},
        )
        return cast(F, compile_lazily(function))
    finally:
        config.CACHE_DIR = previous


@functools.cache
def _digest(module: str) -> str:
    source = (Path(__file__).parents[2] / f"{module.replace('.', '/')}.py").read_text("utf-8")
    lines = re.findall(r"^from (hybridopt\S+) import \(?\s*(\w+)", source, re.MULTILINE)
    is_file = {f"{a}.{b}": a for a, b in lines if hasattr(sys.modules[a], "__path__")}
    imported = [*is_file, *(a for a, _ in lines if a not in is_file.values())]
    parts = [numba.__version__, str(config.BOUNDSCHECK), source, *map(_digest, imported)]
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:16]


@functools.cache
def _cache_folder(module: str) -> str | None:
    """A writable folder for this version of a module's kernels, or None if there is none."""
    root = os.environ.get("HYBRIDOPT_CACHE_DIR") or config.CACHE_DIR
    folder = Path(root or platformdirs.user_cache_dir("hybridopt"), _digest(module))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


@functools.cache
def _announce_compilation() -> None:
    if _cache_folder(__name__) is None:
        _log.warning(
            "Compiling kernels. Set HYBRIDOPT_CACHE_DIR to a writable folder to keep them."
        )
    else:
        _log.warning("Compiling kernels for first use; later runs load them from disk.")


class _PauseClock(event.Listener):  # type: ignore[misc]
    """numba holds its compiler lock both to compile and to load from the cache."""

    def on_start(self, _: Any) -> None:
        clock.of_this_thread().pause()

    def on_end(self, _: Any) -> None:
        clock.of_this_thread().resume()


class _Announce(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if str(compilation.data["dispatcher"].py_func.__module__).startswith(str(__package__)):
            _announce_compilation()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compiler_lock", _PauseClock())
event.register("numba:compile", _Announce())

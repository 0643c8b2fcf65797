"""The decorators for compiled code: numba, with a disk cache that cannot go stale.

numba checks only the file of the function it loads, so after an edit to a callee elsewhere it
would serve the old code. Our cache folder is named by a hash of every file in this package.
"""

import functools
import hashlib
import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import config, event

from hybridopt.core import clock

from ._lowering import pipeline_with

F = TypeVar("F", bound=Callable[..., Any])

_log = logging.getLogger("hybridopt")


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
    return _compiled(function, ("noinline",), fastmath={"reassoc", "contract"})


def _compiled(function: F, attributes: tuple[str, ...], **options: Any) -> F:
    folder = _cache_folder()
    previous, config.CACHE_DIR = config.CACHE_DIR, folder or ""
    try:
        compile_lazily = numba.njit(
            nogil=True,
            cache=folder is not None,
            error_model="numpy",
            no_cfunc_wrapper=True,
            pipeline_class=pipeline_with(*attributes),
            **{"fastmath": False, **options},  # or a callee would inherit its first caller's
        )
        return cast(F, compile_lazily(function))
    finally:
        config.CACHE_DIR = previous


@functools.cache
def _cache_folder() -> str | None:
    """A writable folder for this version of the kernels, or None if there is none."""
    digest = hashlib.sha256(f"{numba.__version__} {config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("HYBRIDOPT_CACHE_DIR") or config.CACHE_DIR
    folder = Path(root or platformdirs.user_cache_dir("hybridopt"), digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


@functools.cache
def _announce_compilation() -> None:
    if _cache_folder() is None:
        _log.warning(
            "Compiling kernels. Set HYBRIDOPT_CACHE_DIR to a writable folder to keep them."
        )
    else:
        _log.warning("Compiling kernels for first use; later runs load them from disk.")


class _PauseClock(event.Listener):  # type: ignore[misc]
    """numba holds its compiler lock both to compile and to load from the cache."""

    def on_start(self, _: Any) -> None:
        clock.pause()

    def on_end(self, _: Any) -> None:
        clock.resume()


class _Announce(event.Listener):  # type: ignore[misc]
    def on_start(self, compilation: Any) -> None:
        if str(compilation.data["dispatcher"].py_func.__module__).startswith(str(__package__)):
            _announce_compilation()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compiler_lock", _PauseClock())
event.register("numba:compile", _Announce())

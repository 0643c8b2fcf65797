"""Object code on disk. A file is named by all that went into it, so it cannot go stale."""

import functools
import hashlib
import logging
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

_log = logging.getLogger("hybridopt")


def folder() -> Path:
    return Path(os.environ.get("HYBRIDOPT_CACHE_DIR") or platformdirs.user_cache_dir("hybridopt"))


def check_writable() -> None:
    folder().mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder()).close()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


@functools.cache
def _compiler_version() -> bytes:
    files = sorted(p for p in Path(__file__).parent.iterdir() if p.suffix in (".py", ".ll"))
    python = f"{sys.implementation.cache_tag} {object.__basicsize__}"
    return _digest(python.encode() + b"".join(file.read_bytes() for file in files))


def fetch(name: str, ingredients: str, build: Callable[[], bytes]) -> bytes:
    """A file starts with a digest of the rest. If that is wrong, the code is built again."""
    key = _digest(_compiler_version() + ingredients.encode())
    path = folder() / f"{name}-{key.hex()[:32]}.bin"
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[: len(key)] == _digest(key + stored[len(key) :]):
            return stored[len(key) :]
    _announce()
    code, draft = build(), path.with_suffix(f".{os.urandom(8).hex()}")
    with suppress(OSError):
        try:
            folder().mkdir(parents=True, exist_ok=True)
            draft.write_bytes(_digest(key + code) + code)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return code


@functools.cache
def _announce() -> None:
    try:
        check_writable()
        _log.warning("Compiling kernels for first use; later runs load them from disk.")
    except OSError:
        _log.warning(
            "Compiling kernels. Set HYBRIDOPT_CACHE_DIR to a writable folder to keep them."
        )

"""Object code on disk. A file is named by all that went into it, so it cannot go stale."""

import functools
import hashlib
import logging
import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

_log = logging.getLogger("hybridopt")
_SOURCES = sorted(p for p in Path(__file__).parent.iterdir() if p.suffix in (".py", ".ll"))
_PYTHON = f"{sys.implementation.cache_tag} {object.__basicsize__}"
_COMPILER = b"".join([_PYTHON.encode(), *(file.read_bytes() for file in _SOURCES)])


def folder() -> Path:
    return Path(os.environ.get("HYBRIDOPT_CACHE_DIR") or platformdirs.user_cache_dir("hybridopt"))


def check_writable() -> None:
    folder().mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder()).close()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def file_for(name: str, ingredients: str) -> Path:
    return folder() / f"{name}-{_digest(_COMPILER + ingredients.encode()).hex()[:32]}.bin"


def read(file: Path) -> bytes | None:
    """None if the file is missing or damaged. It starts with a digest of the rest."""
    with suppress(OSError):
        stored = file.read_bytes()
        if stored.startswith(_digest(code := stored[hashlib.sha256().digest_size :])):
            return code
    return None


def write(file: Path, code: bytes) -> None:
    draft = file.with_suffix(f".{os.urandom(8).hex()}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(_digest(code) + code)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


@functools.cache
def announce_compilation() -> None:
    try:
        check_writable()
        _log.warning("Compiling kernels for first use; later runs load them from disk.")
    except OSError:
        _log.warning(
            "Compiling kernels. Set HYBRIDOPT_CACHE_DIR to a writable folder to keep them."
        )

"""Versioned JSON files: written atomically, and read with errors that name the cause."""

import json
import math
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import IO, Any

import numpy as np

from hybridopt.core import limits
from hybridopt.core.errors import InputError, MalformedFit


def stamped(format_name: str, version: int, record: dict[str, Any]) -> dict[str, Any]:
    return {"format": format_name, "format_version": version, **plain(record)}


def plain(value: Any) -> Any:
    """`value` in the types that strict JSON has."""
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return str(value) if isinstance(value, str) else value


def check_writable(path: str | os.PathLike[str] | None) -> None:
    """Before the work, so that none is lost."""
    if path is None:
        return
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {path!r}")
    if (file := Path(path)).is_dir() or not file.parent.is_dir():
        cause = "it is a folder" if file.is_dir() else f"there is no folder {file.parent}"
        raise InputError(f"cannot save to {file}: {cause}")
    if (file.is_file() or not file.exists()) and not os.access(file.resolve().parent, os.W_OK):
        raise InputError(f"cannot save to {file}: its folder may not be written to")


def write(path: str | os.PathLike[str], record: dict[str, Any]) -> None:
    write_bytes(path, (json.dumps(record, allow_nan=False) + "\n").encode())


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    write_parts(path, [content])


def write_parts(
    path: str | os.PathLike[str], parts: Iterable[bytes], draft_name: str | None = None
) -> None:
    """An existing file is replaced whole or not at all.

    A writer who holds a lock can name the draft, so that kills leave one behind at most.
    """
    target = Path(path)
    if target.exists() and not target.is_file():  # a pipe or a device must not be replaced
        with target.open("wb") as stream:
            stream.writelines(parts)
        return
    target = target.resolve()
    draft = target.with_name(draft_name or f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        limits.require(f"bytes in {os.fspath(path)}", size, limits.MOST_FILE_BYTES)
        return read_stream(file, os.fspath(path))


def read_stream(stream: IO[bytes] | BufferedIOBase, name: str) -> bytes:
    """For a pipe or a compressed file, whose size is not known before."""
    parts, size = [], 0
    while part := stream.read(1 << 24):
        parts.append(part)
        if (size := size + len(part)) > limits.MOST_FILE_BYTES:
            raise InputError(f"too many bytes in {name}: the limit is {limits.MOST_FILE_BYTES:,}")
    return b"".join(parts)


def read(path: str | os.PathLike[str], format_name: str, newest: int) -> dict[str, Any]:
    return parse(read_bytes(path), os.fspath(path), format_name, newest)


def parse(content: bytes, path: str, format_name: str, newest: int) -> dict[str, Any]:
    try:
        record = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not complete JSON: {error}") from None
    if not isinstance(record, dict) or record.get("format") != format_name:
        raise InputError(f"{path} is not a {format_name} file")
    version = record.get("format_version")
    if type(version) is not int or version < 1:
        raise InputError(f"{path} is damaged: its format version is {version!r}")
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, but this hybridopt reads up to {newest}; "
            "upgrade hybridopt"
        )
    return record


@contextmanager
def decoding(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report a missing or ill-typed field as damage to the file."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path} is damaged: it has no field {error}") from None
    except (AttributeError, OverflowError, TypeError, ValueError) as error:
        if isinstance(error, InputError) and not isinstance(error, MalformedFit):
            raise
        raise InputError(f"{path} is damaged: {error}") from None

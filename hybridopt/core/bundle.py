"""A record with arrays in it, as one gzip stream: a line of JSON, then the arrays' bytes."""

import gzip
import io
import json
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hybridopt.core import storage
from hybridopt.core.errors import InputError


def packed(format_name: str, version: int, record: dict[str, Any]) -> Iterator[bytes]:
    """An array that occurs several times is stored once."""
    arrays: dict[int, tuple[Any, dict[str, Any]]] = {}
    size = 0

    def described(value: Any) -> Any:
        nonlocal size
        if isinstance(value, np.generic):
            return value.item()
        if id(value) not in arrays:
            arrays[id(value)] = value, {"dtype": value.dtype.str, "shape": value.shape, "at": size}
            size += value.nbytes
        return arrays[id(value)][1]

    line = json.dumps(storage.stamped(format_name, version, {}) | record, default=described)
    packer = zlib.compressobj(1, wbits=31)
    yield packer.compress(line.encode() + b"\n")
    for array, _ in arrays.values():
        yield packer.compress(array.tobytes())
    yield packer.flush()


def read(path: Path, format_name: str, newest: int) -> dict[str, Any]:
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(storage.read_bytes(path))) as stream:
            line, _, content = storage.read_stream(stream, str(path)).partition(b"\n")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}") from None

    def filled(entry: dict[str, Any]) -> Any:
        if entry.keys() != {"dtype", "shape", "at"}:
            return entry
        values = np.frombuffer(content, entry["dtype"], math.prod(entry["shape"]), entry["at"])
        return values.reshape(entry["shape"]).astype(values.dtype.newbyteorder("="))

    storage.parse(line, str(path), format_name, newest)
    with storage.decoding(path):
        return dict(json.loads(line, object_hook=filled))

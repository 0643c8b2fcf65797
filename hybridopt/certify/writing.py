"""Writing the file that `checker/stream.py` reads."""

import hashlib
import json
import math
import os
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from hybridopt.checker.claim import Array, Statement, require
from hybridopt.checker.duals import Terms
from hybridopt.checker.stream import FORMAT, MOST_RECORD, VERSION
from hybridopt.checker.tree import STEP
from hybridopt.core import storage


class Draft:
    """The records of one tree, in a nameless file beside the certificate."""

    def __init__(self, path: str | os.PathLike[str], files: ExitStack) -> None:
        folder = Path(path).resolve().parent
        self._file = files.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115

    def add(self, steps: Array, lines: list[bytes]) -> None:
        columns = (steps[name].tobytes() for name in STEP.names or ())
        content = b"".join([_count(len(steps)), *columns, *lines])
        require(len(content) < MOST_RECORD, "a record is too long")
        record = zlib.compress(content, 4)
        self._file.write(_count(len(record)) + record)

    def parts(self) -> Iterator[bytes]:
        self._file.seek(0)
        return iter(lambda: self._file.read(1 << 20), b"")


def line_of(terms: Terms) -> bytes:
    words = (
        f"{row} {which} {factor.digits(16)}" for row, which, factor in zip(*terms, strict=True)
    )
    return " ".join(words).replace("0x", "").encode() + b"\n"


def publish(
    path: str | os.PathLike[str],
    statement: Statement,
    bound: float,
    header: dict[str, Any],
    draft: Draft | None,
) -> None:
    claim = {"of": statement.identity(), "bound": bound if bound < math.inf else None}
    first = json.dumps(storage.stamped(FORMAT, VERSION, claim | header)).encode() + b"\n"

    def parts() -> Iterator[bytes]:
        digest = hashlib.sha256()
        for section in ([first], draft.parts() if draft else [], [_count(0)]):
            for part in section:
                digest.update(part)
                yield part
        yield digest.digest()

    storage.write_parts(path, parts())


def _count(number: int) -> bytes:
    return number.to_bytes(4, "little")

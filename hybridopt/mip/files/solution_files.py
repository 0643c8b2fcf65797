"""Reading the values of variables from a solver's solution file.

The solvers' formats differ in everything but this: a variable's value is the first number after
its name, on the same line. CPLEX's XML is the exception, and names the value.
"""

import gzip
import io
import math
import os
import re
import zlib

import numpy as np

from hybridopt.core import Floats, InputError, storage

_XML_VARIABLE = re.compile(r'<variable\b(?=[^>]*\bname="([^"]*)")(?=[^>]*\bvalue="([^"]*)")')
# GLPK continues on the next line after a name that does not fit its column.
_AFTER_LONG_NAME = re.compile(r"^( *\d+ \w{13,})\r?\n {10,}", re.MULTILINE)


def read(path: str | os.PathLike[str], names: list[str]) -> Floats:
    """A variable that the file leaves out is 0. Later mentions, such as duals, are ignored."""
    text = _AFTER_LONG_NAME.sub(r"\1 ", _text(path))
    column_of = {name: column for column, name in enumerate(names)}
    values: dict[int, float] = {}
    lines = _XML_VARIABLE.findall(text) or (re.split(r"[\s,;=]+", s) for s in text.splitlines())
    for words in lines:
        at = next((at for at, word in enumerate(words) if word in column_of), None)
        if at is not None and column_of[words[at]] not in values:
            value = next((v for v in map(_number, words[at + 1 :]) if v is not None), math.nan)
            if not math.isfinite(value):
                raise InputError(f"{path} gives no finite value for {words[at]}")
            values[column_of[words[at]]] = value
    if not values:
        raise InputError(
            f"{path} names none of this model's variables, such as {names[0]}: "
            "the solver found no solution, or the file belongs to another model"
        )
    x = np.zeros(len(names))
    x[list(values)] = list(values.values())
    return x


def _text(path: str | os.PathLike[str]) -> str:
    content = storage.read_bytes(path)
    if content.startswith(b"\x1f\x8b"):
        try:
            with gzip.open(io.BytesIO(content)) as stream:
                content = storage.read_stream(stream, os.fspath(path))
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise InputError(f"{path} is a damaged gzip file") from None
    return content.decode("utf-8-sig", errors="replace")


def _number(word: str) -> float | None:
    try:
        return float(word)
    except ValueError:
        return None

"""A column of text as numbers, and which decimal mark it uses."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np

from hybridopt.core import Bools, Floats, InputError
from hybridopt.io.cells import is_number, mark_shown, number

Texts: TypeAlias = "np.ndarray[Any, np.dtypes.StringDType]"

_SAMPLE_CELLS = 2000


def marks_in(texts: Texts, most: int = _SAMPLE_CELLS) -> set[str]:
    """The decimal marks that some cell shows beyond doubt."""
    return {mark for cell in _with_marks(texts[: 50 * most], most) if (mark := mark_shown(cell))}


def decimal_mark(
    texts: Texts, delimiter: str, marks_of_table: Callable[[], set[str]], column: str
) -> str:
    """1,234 and 1.234 can be read both ways. The column settles that, or else the table."""
    doubtful = []
    for cell in _with_marks(texts, _SAMPLE_CELLS):
        if mark := mark_shown(cell):
            return mark
        doubtful += [cell] * is_number(cell)
    if not doubtful:
        return "."
    if len(marks := marks_of_table()) == 1:
        return marks.pop()
    mark = "," if "," in doubtful[0] else "."
    if mark == "." and delimiter != ";":
        return mark
    # Numbers with three decimals each are common. Beside small whole ones, they may be thousands.
    if delimiter == ";" and not any(cell.lstrip("-").isdigit() for cell in texts[:_SAMPLE_CELLS]):
        return mark
    raise InputError(
        f"{doubtful[0]!r} in {column} could have a decimal mark or a thousands separator; "
        "pass --decimal point or --decimal comma"
    )


def as_numbers(texts: Texts, is_missing: Bools, mark: str) -> Floats:
    """NaN where a cell is missing or no number."""
    values, present = np.full(len(texts), np.nan), texts[~is_missing]
    # NumPy is quick, but reads 1_0 as 10 and knows no thousands.
    if not any((np.strings.find(present, sign) >= 0).any() for sign in "_" + "." * (mark == ",")):
        with suppress(ValueError):
            plain = present if mark == "." else np.strings.replace(present, ",", ".")
            values[~is_missing] = plain.astype(np.float64)
            return values
    values[~is_missing] = [number(cell, mark) for cell in present.tolist()]  # None becomes NaN
    return values


def _with_marks(texts: Texts, most: int) -> list[str]:
    has_mark = (np.strings.find(texts, ".") >= 0) | (np.strings.find(texts, ",") >= 0)
    return [str(cell) for cell in texts[has_mark][:most]]

"""Reading a table of numbers from delimited text with a header. Nothing is dropped or guessed."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hybridopt.core.errors import InputError, unknown
from hybridopt.core.types import Floats
from hybridopt.core.validation import LARGEST_VALUE, describe_unusable

_DELIMITERS = ("\t", ";", ",")


@dataclass(frozen=True, eq=False)
class Table:
    """Cells stay text until their column is used, so other columns may hold anything."""

    source: str
    names: tuple[str, ...]
    rows: list[list[str]]
    lines: list[int]  # where each row is in the file

    def numbers(self, names: Sequence[str]) -> Floats:
        """The named columns, one a column of the result."""
        return np.column_stack([self._column(name) for name in names])

    def _column(self, name: str) -> Floats:
        if name not in self.names:
            raise unknown("column", name, self.names)
        if self.names.count(name) > 1:
            raise InputError(f"{self.source} has several columns named {name!r}")
        index = self.names.index(name)
        values = np.empty(len(self.rows))
        for row, cells in enumerate(self.rows):
            cell = cells[index].strip()
            value = _number(cell)
            if value is None or not abs(value) <= LARGEST_VALUE:
                where = f"row {row + 1} (line {self.lines[row]}), column {name!r}"
                raise InputError(f"{self.source} has {_describe(cell, value)} at {where}")
            values[row] = value
        return values


def parse_table(content: bytes, source: str) -> Table:
    """Comma, semicolon or tab separated UTF-8, whose first row names the columns."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{source} is not UTF-8 text (byte {error.start}); save it as CSV UTF-8"
        ) from None
    if "\0" in text:
        raise InputError(f"{source} is not UTF-8 text; save it as CSV UTF-8")
    records = _records(text, source)
    if not records:
        raise InputError(f"{source} is empty")
    (header_line, header), body = records[0], records[1:]
    names = tuple(name.strip() for name in header)
    if not body:
        raise InputError(f"{source} is empty: it has a header but no rows")
    if all(_number(name) is not None for name in names if name):
        raise InputError(f"{source} has no header: line {header_line} must name the columns")
    for row, (line, cells) in enumerate(body, 1):
        if len(cells) != len(names):
            raise InputError(
                f"{source} has rows of unequal lengths: row {row} (line {line}) has "
                f"{len(cells)} cells, but the header (line {header_line}) has {len(names)}"
            )
    return Table(source, names, [cells for _, cells in body], [line for line, _ in body])


def _records(text: str, source: str) -> list[tuple[int, list[str]]]:
    """The rows that are not blank, with their line numbers."""

    def reader(delimiter: str) -> "csv._reader":  # type: ignore[name-defined]
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    def splits_top_rows(delimiter: str) -> bool:
        top = (cells for cells in reader(delimiter) if "".join(cells).strip())
        return all(len(next(top, ["", ""])) > 1 for _ in range(2))

    try:
        rows = reader(next(filter(splits_top_rows, _DELIMITERS), ","))
        return [(rows.line_num, cells) for cells in rows if "".join(cells).strip()]
    except csv.Error as error:
        raise InputError(f"{source} cannot be read as a table: {error}") from None


def _number(cell: str) -> float | None:
    try:
        return None if "_" in cell else float(cell)  # Python alone reads 1_0 as 10
    except ValueError:
        return None


def _describe(cell: str, value: float | None) -> str:
    if value is not None:
        return describe_unusable(value)
    return f"{cell!r}, which is not a number," if cell else "a missing value"

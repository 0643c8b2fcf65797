"""From the bytes of a text file to its records."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from hybridopt.core import InputError
from hybridopt.io.cells import is_number
from hybridopt.io.layout import SPACES, Layout, RawRow

_NARROW, _WIDE = ["utf_8", "cp1252"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_DELIMITERS = ("\t", ";", "|", ",", SPACES)
_NO_DELIMITER = "\x1f"
_SAMPLE_LINES = 200
_EXCEL_HINT = re.compile(r'"?sep=(.)"?(?=[\r\n])')


def read_text(content: bytes, source: str, layout: Layout) -> tuple[Iterator[RawRow], str]:
    """The records that are not blank, and their delimiter."""
    text = _decoded(content, source, layout.encoding).removeprefix("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise InputError(f"{source} has zero bytes, so is not plain text; try --encoding")
    delimiter = layout.delimiter
    if hint := _EXCEL_HINT.match(text):
        text, delimiter = text[hint.end() :], delimiter or hint[1]
    delimiter = delimiter or _likeliest_delimiter(text, layout)
    return _records(text, delimiter, source), delimiter


def _decoded(content: bytes, source: str, encoding: str | None) -> str:
    if encoding is None:
        import charset_normalizer  # slow to import, and a stored instance needs no guess

        # Every table has digits, and only the wide encodings write those with zero bytes.
        known = _WIDE if 10 * content.count(0) > len(content) else _NARROW
        guesses = charset_normalizer.from_bytes(content, cp_isolation=known, threshold=100)
        fitting = [name for guess in guesses for name in guess.could_be_from_charset]
        encoding = "utf_8" if "utf_8" in fitting or not fitting else fitting[0]
    try:
        return content.decode(encoding)
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}; try utf-8, utf-16 or cp1252") from None
    except UnicodeError:
        raise InputError(f"{source} is not {encoding} text; name its --encoding") from None


def _records(text: str, delimiter: str, source: str) -> Iterator[RawRow]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=None):
            taken.append(line.replace("\t", " ").strip() + "\n" if delimiter == SPACES else line)
            yield taken[-1]

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            line, cells = reader.line_num - len(taken) + 1, [*map(str.strip, cells)]
            if len(taken) > 1 and _holds_a_row(cells, delimiter):
                raise InputError(f"{source} has a quote in line {line} that is not closed there")
            if any(cells):
                yield RawRow(line, cells, taken[0].lstrip().startswith('"'))
            taken.clear()
    except csv.Error as error:
        raise InputError(f"{source} cannot be read at line {reader.line_num}: {error}") from None


def _holds_a_row(cells: list[str], delimiter: str) -> bool:
    """A cell may have several lines, but a stray quote would swallow rows of the table."""
    inner = (line.split(delimiter) for cell in cells for line in cell.split("\n")[1:])
    return any(
        len(parts) >= max(len(cells), 2) and any(is_number(part.strip()) for part in parts)
        for parts in inner
    )


def _likeliest_delimiter(text: str, layout: Layout) -> str:
    """Of those that give most rows one width, the one that puts most digits into numbers."""
    skipped = (layout.first_line or layout.header or 1) - 1
    lines = itertools.islice(io.StringIO(text[: 1 << 24], newline=None), skipped, None)
    sample = "".join(itertools.islice(lines, _SAMPLE_LINES))

    def rating(delimiter: str) -> tuple[int, bool]:
        rows = []
        with suppress(InputError):  # a fault is reported when the whole file is read
            for record in _records(sample, delimiter, ""):
                rows.append(record.cells)
        digits: Counter[int] = Counter()
        for cells in rows:
            digits[len(cells)] += sum(sum(map(str.isdigit, c)) for c in cells if is_number(c))
        del digits[1]
        are_most_split = 2 * sum(len(cells) > 1 for cells in rows) >= len(rows)
        return max(digits.values(), default=0), are_most_split

    candidates = [d for d in _DELIMITERS if d != layout.decimal or '"' in sample]
    best = max(candidates, key=rating)
    return best if any(rating(best)) else _NO_DELIMITER

"""Checks on the tables of a study file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from hybridopt.core import InputError, unknown


@contextmanager
def within(place: str) -> Iterator[None]:
    """Say where in the study an error arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.filename}: {error.strerror}") from None


def check_keys(table: dict[str, Any], known: Iterable[str]) -> None:
    for key in sorted(table.keys() - set(known)):
        raise unknown("key", key, known)


def as_list(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list) or not value:
        raise InputError(f"{name} must be a list with at least one entry, not {value!r}")
    return value


def as_text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{name} must be text, not {value!r}")
    return value


def as_table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{name} must be a table, such as {{key = 1}}, not {value!r}")
    return value

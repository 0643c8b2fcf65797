"""Instance files, and the library of them that ships with the package."""

import difflib
import functools
import hashlib
import json
import os
from collections.abc import Callable
from importlib import resources
from pathlib import Path
from typing import Any

from hybridopt.core import InputError, storage, validation
from hybridopt.instances import _records
from hybridopt.instances._instance import Instance, status_of
from hybridopt.io.layout import PLAIN_CSV
from hybridopt.io.table import Table, parse_table
from hybridopt.problems import PROBLEM_CLASSES

SUITES = ("smoke", "partition", "thesis-switching", "thesis-pwa", "real", "open")


def names(
    suite: str | None = None,
    *,
    problem: str | None = None,
    status: str | None = None,
    min_rows: int | None = None,
    max_rows: int | None = None,
    max_columns: int | None = None,
) -> list[str]:
    """The names in the library, or those that pass every filter given.

    Args:
        suite: One of `SUITES`.
        problem: A kind of problem, such as "pwa".
        status: "optimal" if the optimum is known, and otherwise "open".
    """
    tests: list[Callable[[dict[str, Any]], bool]] = []
    if suite is not None:
        validation.as_choice("suite", suite, SUITES)
        tests.append(lambda record: suite in record["suites"])
    if problem is not None:
        kind = validation.as_choice("problem", str(problem).replace("-", "_"), [*PROBLEM_CLASSES])
        tests.append(lambda record: record["problem"] == kind)
    if status is not None:
        validation.as_choice("status", status, ("optimal", "open"))
        tests.append(lambda record: status_of(record["optimum"]) == status)
    if min_rows is not None:
        least = validation.as_integer("min_rows", min_rows, 0)
        tests.append(lambda record: record["rows"] >= least)
    if max_rows is not None:
        most = validation.as_integer("max_rows", max_rows, 0)
        tests.append(lambda record: record["rows"] <= most)
    if max_columns is not None:
        widest = validation.as_integer("max_columns", max_columns, 0)
        tests.append(lambda record: len(record["features"]) <= widest)
    every = sorted(f"{path.parent.name}/{path.stem}" for path in library().glob("*/*.json"))
    return [name for name in every if all(test(summary(name)) for test in tests)]


def load(name: str | os.PathLike[str]) -> Instance:
    """An instance by its name in the library, such as "real/nile", or from its JSON file."""
    record, table = read(name)
    with storage.decoding(name):
        return _records.decode(record, table)


def save(instance: Instance, path: str | os.PathLike[str]) -> None:
    """Write the JSON file `path`, and the data beside it as CSV with the same name."""
    if not isinstance(instance, Instance):
        raise InputError(f"instance must be an Instance, not {type(instance).__name__}")
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"cannot save to {path}: an instance file's name ends in .json")
    record, content = _records.encode(instance)
    data_path = Path(path).with_suffix(".csv")
    if data_path.exists() and data_path.read_bytes() != content and not _is_intact(path):
        raise InputError(f"cannot save to {path}: that would replace the table {data_path}")
    compact = functools.partial(json.dumps, separators=(",", ":"))
    fields = ",\n".join(f"  {compact(key)}: {compact(value)}" for key, value in record.items())
    storage.write_bytes(data_path, content)
    storage.write_bytes(path, f"{{\n{fields}\n}}\n".encode())


def read(name: str | os.PathLike[str]) -> tuple[dict[str, Any], Table]:
    """An instance's record, in the newest version, and its table."""
    record, content = _record_and_data(_path_of(name))
    return record, parse_table(content, os.fspath(name), PLAIN_CSV)


@functools.cache
def summary(name: str) -> dict[str, Any]:
    """The record of an instance in the library, without its long parts."""
    record = storage.read(library() / f"{name}.json", _records.FORMAT, _records.FORMAT_VERSION)
    return {key: value for key, value in _records.upgraded(record).items() if key != "truth"}


def nearest_names(name: str) -> str:
    """Advice for a name that the library does not have."""
    every = names()
    closest = [other for other in every if name.lower() in other][:3]
    closest = closest or difflib.get_close_matches(name, every, n=3, cutoff=0.5)
    hint = f"did you mean {' or '.join(map(repr, closest))}? " if closest else ""
    return f"{hint}`hybridopt instances list` shows all {len(every)}"


@functools.cache
def library() -> Path:
    return Path(str(resources.files("hybridopt._library")))


def _path_of(name: str | os.PathLike[str]) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise InputError(f"name must be an instance's name or path, not {name!r}")
    if os.fspath(name) in names():
        return library() / f"{name}.json"
    if Path(name).suffix.lower() != ".json":
        raise InputError(f"unknown instance {os.fspath(name)!r}; {nearest_names(os.fspath(name))}")
    return Path(name)


def _record_and_data(path: Path) -> tuple[dict[str, Any], bytes]:
    record = storage.read(path, _records.FORMAT, _records.FORMAT_VERSION)
    data_path = path.with_suffix(".csv")
    content = storage.read_bytes(data_path)
    with storage.decoding(path):
        if hashlib.sha256(content).hexdigest() != record["data_sha256"]:
            raise InputError(f"{data_path} does not match the hash in {path.name}")
        return _records.upgraded(record), content


def _is_intact(path: str | os.PathLike[str]) -> bool:
    try:
        _record_and_data(Path(path))
    except (InputError, OSError):
        return False
    return True

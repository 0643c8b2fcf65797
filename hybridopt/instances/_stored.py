"""Stored instances: NAME.json describes the problem, and NAME.csv beside it holds the data."""

import hashlib
import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from hybridopt.core import storage
from hybridopt.core.errors import InputError, unknown
from hybridopt.core.problems import Problem
from hybridopt.io.recipe import Recipe
from hybridopt.io.table import Table, parse_table

_FORMAT = "hybridopt-instance"
_FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Instance:
    name: str
    problem: Problem
    optimum: float | None  # None if it is not known
    description: str
    source: str
    licence: str


def names() -> list[str]:
    """The names of the instances in the library."""
    return sorted(
        path.relative_to(_library()).as_posix()[:-5] for path in _library().glob("*/*.json")
    )


def load(name: str | os.PathLike[str]) -> Instance:
    """An instance by its name in the library, or from the path of its JSON file."""
    record, table, recipe = read(name)
    with storage.decoding(name):
        return Instance(
            problem=recipe.problem(table),
            **{key: record[key] for key in ("name", "optimum", "description", "source", "licence")},
        )


def read(name: str | os.PathLike[str]) -> tuple[dict[str, Any], Table, Recipe]:
    """An instance's record, its table, and the recipe that makes its problem from the table."""
    path = Path(name)
    if os.fspath(name) in names():
        path = _library() / f"{name}.json"
    elif path.suffix.lower() != ".json":
        raise unknown("instance", os.fspath(name), names())
    record = storage.read(path, _FORMAT, _FORMAT_VERSION)
    data_path = path.with_suffix(".csv")
    content = data_path.read_bytes()
    with storage.decoding(path):
        if hashlib.sha256(content).hexdigest() != record["data_sha256"]:
            raise InputError(f"{data_path} does not match the hash in {path.name}")
        recipe = Recipe(
            record["problem"],
            dict(record["arguments"]),
            record["target"],
            tuple(record["features"]),
        )
    return record, parse_table(content, os.fspath(name)), recipe


def _library() -> Path:
    return Path(str(resources.files("hybridopt._library")))

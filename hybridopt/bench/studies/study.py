"""Reading a study file."""

import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybridopt.bench.studies.entrants import LIMITS, Entrant, checked_limits, entrants_of
from hybridopt.bench.studies.fields import as_list, as_table, as_text, check_keys, within
from hybridopt.bench.studies.sources import InstanceSource, sources_of
from hybridopt.core import InputError, validation

_READY = Path(__file__).with_name("ready")
_KEYS = ("title", "instances", "methods", "seeds", *LIMITS)


@dataclass(frozen=True)
class Study:
    title: str
    sources: list[InstanceSource]
    entrants: list[Entrant]
    seeds: list[int]


def ready_made() -> dict[str, Path]:
    return {path.name.removesuffix(".toml"): path for path in sorted(_READY.glob("*.toml"))}


def read_study(name: str, *, quick: bool = False) -> Study:
    """`name` is a path or a ready-made study's. `quick` applies the file's table of that name."""
    path = Path(name)
    if not path.is_file():
        if name not in ready_made():
            raise InputError(f"{name} is neither a file nor one of {', '.join(ready_made())}")
        path = ready_made()[name]
    with within(name):
        try:
            table = tomllib.loads(path.read_bytes().decode("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise InputError(f"it is not TOML in UTF-8: {error}") from None
        check_keys(table, (*_KEYS, "quick"))
        if quick and "quick" not in table:
            raise InputError("it has no table [quick]")
        check_keys(as_table("quick", table.get("quick", {})), _KEYS)
        sized = table | (table["quick"] if quick else {})
        return study_of({"title": path.stem} | sized, path.resolve().parent)


def study_of(table: dict[str, Any], folder: Path) -> Study:
    limits = checked_limits({name: table.get(name, default) for name, default in LIMITS.items()})
    sources: dict[str, InstanceSource] = {}
    for entry in as_list("instances", table.get("instances")):
        with within(f"instance {entry!r}"):
            for source in sources_of(entry, folder):
                # Suites and patterns may overlap, but one file can make several problems.
                is_file = isinstance(entry, dict) and "file" in entry
                if is_file and source.name in sources:
                    raise InputError(
                        f"another is called {source.name!r}; give it a name of its own"
                    )
                sources.setdefault(source.name, source)
    entrants = []
    for entry in as_list("methods", table.get("methods")):
        with within(f"method {entry.get('name', entry) if isinstance(entry, dict) else entry!r}"):
            entrants += entrants_of(entry, limits, folder)
    for name, count in Counter(entrant.name for entrant in entrants).items():
        if count > 1:
            raise InputError(f"{count} methods are called {name!r}; give each a name of its own")
    seeds = table.get("seeds", [0])
    if not isinstance(seeds, list):
        seeds = list(range(validation.as_integer("seeds, if it is a count,", seeds, 1)))
    seeds = [validation.as_integer("each seed", seed, 0) for seed in as_list("seeds", seeds)]
    return Study(
        as_text("title", table["title"]), [*sources.values()], entrants, [*dict.fromkeys(seeds)]
    )

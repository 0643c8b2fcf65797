"""Finding problem kinds, methods, formulations and solvers by their file names."""

import functools
import importlib
import pkgutil
from types import ModuleType


@functools.cache
def names_in(package: str, first: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The modules of `hybridopt.<package>` with no leading underscore; after `first`, by name."""
    path = importlib.import_module(f"hybridopt.{package}").__path__
    found = (m.name for m in pkgutil.iter_modules(path) if not m.name.startswith("_"))
    return tuple(dict.fromkeys([*first, *found]))


def load(package: str, name: str) -> ModuleType:
    return importlib.import_module(f"hybridopt.{package}.{name}")

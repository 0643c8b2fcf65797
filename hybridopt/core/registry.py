"""Finding methods, formulations and back ends by their file names, and importing them on demand."""

import functools
import importlib
import pkgutil
from types import ModuleType


@functools.cache
def names_in(package: str) -> tuple[str, ...]:
    """The modules of `hybridopt.<package>`, other than those starting with an underscore."""
    path = importlib.import_module(f"hybridopt.{package}").__path__
    return tuple(m.name for m in pkgutil.iter_modules(path) if not m.name.startswith("_"))


def load(package: str, name: str) -> ModuleType:
    return importlib.import_module(f"hybridopt.{package}.{name}")

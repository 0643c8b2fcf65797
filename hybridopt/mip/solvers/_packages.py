"""Whether a solver's Python package is there."""

import importlib
import importlib.metadata

from hybridopt.core.errors import InputError


def missing(title: str, package: str) -> str | None:
    try:
        importlib.import_module(package)
    except ImportError:
        return f"{title} is not installed (pip install {package})"
    return None


def version(package: str) -> str:
    return f"{package} {importlib.metadata.version(package)}"


def rejected_option(title: str, name: str, value: object) -> InputError:
    return InputError(
        f"{title} has no option {name!r}, or does not take the value {value!r} for it"
    )

"""A pickle names the module of each class and function in it. These have moved since a release.

Each old module has a stand-in here, which imports nothing until a pickle asks for a name. A public
name is looked up by its public address, so it may move again with no change here.
"""

import pkgutil
import sys
from functools import partial
from types import ModuleType
from typing import Any

from hybridopt import api


def _public(*names: str) -> dict[str, str]:
    return {name: f"hybridopt:{name}" for name in names}


_KINDS = ("Switching", "PWA", "Hinge", "Saturated", "BoundedError")
_ADDRESSES = {
    "api": _public("method_names", "solve", "why_not"),
    "arx": _public("ARX", "Scores"),
    "checking": _public("Check", "check"),
    "core.problems": _public("Problem", *(f"{kind}Problem" for kind in _KINDS)),
    "core.result": _public("FitWarning", "Result", "load_result"),
    "modelling": _public("Model", "build_model", "formulation_names"),
    "reading": {},
    "reading.standard_errors": {
        "StandardErrors": "hybridopt.results.standard_errors:StandardErrors"
    },
    "reading.summary": _public("Summary") | {"_Part": "hybridopt.results.summary:_Part"},
    "sweeping": _public("Sweep", "sweep"),
}


def _find(module: str, name: str) -> Any:
    if name not in _ADDRESSES[module]:
        raise AttributeError(f"module 'hybridopt.{module}' has no attribute {name!r}")
    return pkgutil.resolve_name(_ADDRESSES[module][name])


for _old in _ADDRESSES:
    # The name `api` is now a package's, which keeps its place.
    _module = api if _old == "api" else ModuleType(f"hybridopt.{_old}")
    vars(_module)["__getattr__"] = partial(_find, _old)
    sys.modules[_module.__name__] = _module

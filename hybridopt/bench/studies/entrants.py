"""The methods of a study: ours, a user's function, or a command."""

import importlib.metadata
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hybridopt.api.lasting import Lasting
from hybridopt.bench.compare import on_each_solver
from hybridopt.bench.studies.fields import as_list, as_table, as_text, check_keys
from hybridopt.core import VERSION, InputError, unknown, validation
from hybridopt.core.settings import make_settings, with_defaults
from hybridopt.methods import _catalogue

# Each may stand at the top of a study, or in one method's table.
LIMITS = {
    "time_limit": None,
    "gap": 1e-6,
    "threads": 1,
    "box": None,
    "node_limit": None,
    "memory_limit": None,
    "grace": 5.0,
}
PLACEHOLDERS = ("model", "solution", "time_limit", "gap", "threads", "seed")

_KEYS = {
    "method": ("options", "certificate", "checkpoint", "checkpoint_interval"),
    "function": ("options", "version"),
    "command": ("formulation", "format", "bound_pattern", "optimal_pattern", "version"),
}
_SOLVER_PACKAGES = {"highs": "highspy", "scip": "pyscipopt", "gurobi": "gurobipy"}


@dataclass(frozen=True)
class Entrant:
    name: str
    how: dict[str, Any]  # one of the keys method, function and command, and what goes with it
    limits: dict[str, Any]
    folder: str  # the study's, in which a function or a command is looked for

    @property
    def hard_limit(self) -> float:
        """After this many seconds, a run is killed. A certificate also has to be checked."""
        rounds = 2 if self.how.get("certificate") else 1
        return float(rounds * self.limits["time_limit"] + self.limits["grace"])

    def versions(self) -> dict[str, str]:
        """Of the packages that decide its results."""
        packages = ["numpy", "scipy", "llvmlite"]
        solver = self.how.get("method", "").partition(":")[2].lower()
        if solver or "command" in self.how:
            packages += ["pyomo", "cvxpy", _SOLVER_PACKAGES.get(solver, solver)]
        found = {"hybridopt": VERSION}
        for package in filter(None, packages):
            with suppress(importlib.metadata.PackageNotFoundError):
                found[package] = importlib.metadata.version(package)
        return found


def entrants_of(entry: Any, limits: dict[str, Any], folder: Path) -> list[Entrant]:
    if isinstance(entry, str):
        return [_entrant({"method": name}, limits, folder) for name in on_each_solver(entry)]
    return [_entrant(as_table("a method that is not a name", entry), limits, folder)]


def checked_limits(limits: dict[str, Any]) -> dict[str, Any]:
    if limits["time_limit"] is None:
        raise InputError("time_limit is missing; give the seconds that one run may take")
    checked = dict(limits)
    for name in ("time_limit", "grace", "memory_limit", "box"):
        if limits[name] is not None:
            checked[name] = validation.as_number(name, limits[name], positive=True)
    make_settings(**{name: limits[name] for name in ("gap", "threads", "node_limit")})
    return checked


def _entrant(table: dict[str, Any], limits: dict[str, Any], folder: Path) -> Entrant:
    if len(kinds := [kind for kind in _KEYS if kind in table]) != 1:
        raise InputError("a method's table needs exactly one of the keys method, function, command")
    kind = kinds[0]
    check_keys(table, (kind, "name", "problem", *_KEYS[kind], *LIMITS))
    how = {key: value for key, value in table.items() if key != "name" and key not in LIMITS}
    for key in ("options", "problem"):
        as_table(key, how.get(key, {}))
    if kind == "method":
        _check_own(as_text("method", how["method"]), how.get("options", {}))
        validation.as_flag("certificate", how.get("certificate", False))
        if validation.as_flag("checkpoint", how.get("checkpoint", False)):
            lasting = Lasting.of(".", how.get("checkpoint_interval", 60), None)
            if lasting and (reason := lasting.why_not(how["method"], make_settings())):
                raise InputError(reason)
    elif kind == "function":
        if not re.fullmatch(r".+:\w+", as_text("function", how["function"])):
            raise InputError(f"function must be MODULE:NAME or FILE.py:NAME, not {how[kind]!r}")
    else:
        _check_command(how, folder)
    name = as_text("name", table.get("name", how[kind][0] if kind == "command" else how[kind]))
    own_limits = checked_limits(limits | {key: table[key] for key in LIMITS if key in table})
    return Entrant(name, how, own_limits, str(folder))


def _check_own(name: str, options: dict[str, Any]) -> None:
    defaults = _catalogue.load(name).OPTIONS
    with_defaults(name, options, defaults, raw=":" in name)
    if ":" in name and not _catalogue.missing_solver(name):
        raw = {option: value for option, value in options.items() if option not in defaults}
        _catalogue.backend(name.partition(":")[2]).check_options(raw)


def _check_command(how: dict[str, Any], folder: Path) -> None:
    words = [as_text("each word of command", word) for word in as_list("command", how["command"])]
    if not shutil.which(words[0]) and not shutil.which(str(folder / words[0])):
        raise InputError(f"there is no program {words[0]!r}")
    for needed in PLACEHOLDERS[:2]:
        if f"{{{needed}}}" not in " ".join(words):
            raise InputError(f"command must contain {{{needed}}}, the path of that file")
    if (formulation := how.get("formulation", "bigm")) not in list(_catalogue.formulations()):
        raise unknown("formulation", formulation, _catalogue.formulations())
    validation.as_choice("format", how.get("format", "mps"), ("mps", "lp"))
    for key in how.keys() & {"bound_pattern", "optimal_pattern"}:
        try:
            groups = re.compile(as_text(key, how[key])).groups
        except re.error as error:
            raise InputError(f"{key} is no regular expression: {error}") from None
        if key == "bound_pattern" and groups != 1:
            raise InputError("bound_pattern needs one group, in parentheses, around the number")

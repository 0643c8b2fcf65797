"""Gurobi, through gurobipy, which is optional. The licence that pip installs limits model size."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pyomo.common.tee import capture_output

from hybridopt.backends import _packages
from hybridopt.core.errors import RefusedError
from hybridopt.core.formulation import ModelSize
from hybridopt.core.settings import Settings

TITLE = "Gurobi"
PYOMO_NAME = "gurobi_persistent"
NODE_COUNT = "NodeCount"
SOLVES_MIQP = True
MOST_WARM_STARTS = float("inf")

_LINEAR_LIMIT, _QUADRATIC_LIMIT = 2000, 200
_SIZE_LIMIT_EXCEEDED = 10010


def missing() -> str | None:
    if reason := _packages.missing(TITLE, "gurobipy"):
        return reason
    failure = _licence()[0]
    return f"Gurobi has no valid licence: {failure}" if failure else None


def describe() -> str:
    limits = (
        f"; the licence allows {_LINEAR_LIMIT} variables and {_LINEAR_LIMIT} constraints, "
        f"and {_QUADRATIC_LIMIT} variables with squared loss"
    )
    return _packages.version("gurobipy") + (limits if _licence()[1] else "")


def too_large(size: ModelSize) -> str | None:
    if not _licence()[1]:
        return None
    most = _QUADRATIC_LIMIT if size.is_quadratic else _LINEAR_LIMIT
    if size.variables > most:
        excess = f"{size.variables} variables"
    elif size.constraints > _LINEAR_LIMIT:
        excess, most = f"{size.constraints} constraints", _LINEAR_LIMIT
    else:
        return None
    return f"the model has {excess}, over the limit of {most} in Gurobi's size-limited licence"


def check_options(raw: dict[str, Any]) -> None:
    import gurobipy

    for name, value in raw.items():
        try:
            with capture_output(capture_fd=True), gurobipy.Env(empty=True) as probe:
                probe.setParam(name, value)
        except (gurobipy.GurobiError, TypeError, ValueError):
            raise _packages.rejected_option(TITLE, name, value) from None


def options(settings: Settings, nodes: float) -> dict[str, Any]:
    return {
        "OutputFlag": 0,
        "Seed": settings.seed % 2_000_000_000,
        "NodeLimit": float(nodes),
        "IntFeasTol": 1e-9,
        "FeasibilityTol": 1e-9,
    }


@contextmanager
def running(solver: Any, on_interrupt: Callable[[], None]) -> Iterator[None]:
    import gurobipy

    try:
        with capture_output(capture_fd=True):  # it prints a line on Ctrl-C
            yield
    except gurobipy.GurobiError as error:
        if error.errno != _SIZE_LIMIT_EXCEEDED:
            raise
        raise RefusedError("cuts took the model over the limit of Gurobi's licence") from None


@functools.cache
def _licence() -> tuple[str, bool]:
    """Why Gurobi cannot run, if it cannot, and whether its licence limits model size."""
    import gurobipy

    try:
        with gurobipy.Env(params={"OutputFlag": 0}) as env, gurobipy.Model(env=env) as model:
            model.addVars(_LINEAR_LIMIT + 1)
            model.optimize()
    except gurobipy.GurobiError as error:
        is_limited = error.errno == _SIZE_LIMIT_EXCEEDED
        return ("" if is_limited else " ".join(str(error).split())), is_limited
    return "", False

"""SCIP, through PySCIPOpt."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from hybridopt.backends import _packages
from hybridopt.core.formulation import ModelSize
from hybridopt.core.settings import Settings

TITLE = "SCIP"
PYOMO_NAME = "scip_persistent"
NODE_COUNT = "NNodes"
SOLVES_MIQP = True
# SCIP keeps every partial solution it is given, and fails on the eleventh.
MOST_WARM_STARTS = 5


def missing() -> str | None:
    return _packages.missing(TITLE, "pyscipopt")


def describe() -> str:
    return _packages.version("pyscipopt")


def too_large(size: ModelSize) -> str | None:
    return None


def check_options(raw: dict[str, Any]) -> None:
    import pyscipopt
    from pyomo.common.tee import capture_output

    for name, value in raw.items():
        try:
            with capture_output(capture_fd=True):
                pyscipopt.Model().setParam(name, value)
        except (LookupError, TypeError, ValueError, OverflowError):
            raise _packages.rejected_option(TITLE, name, value) from None
    if raw.get("display/verblevel", 0) != 0:
        raise _packages.rejected_option(TITLE, "display/verblevel", raw["display/verblevel"])


def options(settings: Settings, nodes: float) -> dict[str, Any]:
    return {
        # Pyomo does not drain SCIP's log during a solve, and a full pipe would block it for ever.
        "display/verblevel": 0,
        # These cuts can stall the root node of a big-M model.
        "separating/aggregation/freq": -1,
        # A start names the binaries only, which may be few of the variables.
        "heuristics/completesol/maxunknownrate": 1.0,
        "numerics/feastol": 1e-8,
        "randomization/randomseedshift": settings.seed % 2**31,
        "limits/totalnodes": int(min(nodes, 2**62)),
    }


def running(solver: Any, on_interrupt: Callable[[], None]) -> AbstractContextManager[None]:
    return nullcontext()

"""HiGHS. It has no MIQP solver, so squared loss reaches it by outer approximation."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pyomo.common.log import LoggingIntercept

from hybridopt.backends import _packages
from hybridopt.core.formulation import ModelSize
from hybridopt.core.settings import Settings

TITLE = "HiGHS"
PYOMO_NAME = "highs"
NODE_COUNT = "mip_node_count"
SOLVES_MIQP = False
MOST_WARM_STARTS = float("inf")


def missing() -> str | None:
    return _packages.missing(TITLE, "highspy")


def describe() -> str:
    return f"{_packages.version('highspy')}; squared loss by outer approximation"


def too_large(size: ModelSize) -> str | None:
    return None


def check_options(raw: dict[str, Any]) -> None:
    """Under Pyomo, HiGHS ignores an option that it does not know."""
    import highspy

    probe = highspy.Highs()
    probe.setOptionValue("output_flag", False)
    for name, value in raw.items():
        try:
            is_taken = probe.setOptionValue(name, value) == highspy.HighsStatus.kOk
        except TypeError:
            is_taken = False
        if not is_taken:
            raise _packages.rejected_option(TITLE, name, value)


def options(settings: Settings, nodes: float) -> dict[str, Any]:
    return {
        "random_seed": settings.seed % 2**31,
        "mip_max_nodes": int(min(nodes, 2**31 - 1)),
        "mip_feasibility_tolerance": 1e-9,
        "primal_feasibility_tolerance": 1e-9,
        "small_matrix_value": 1e-12,
    }


@contextmanager
def running(solver: Any, on_interrupt: Callable[[], None]) -> Iterator[None]:
    import highspy

    # Python's own handler would raise inside a callback, and HiGHS would drop its fit and bound.
    def cancel(*_: object) -> None:
        on_interrupt()
        solver._solver_model.cancelSolve()

    takes_ctrl_c = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    # The first solve in a process fixes the thread count, and another count would then fail.
    highspy.Highs.resetGlobalScheduler(True)
    try:
        if takes_ctrl_c:
            signal.signal(signal.SIGINT, cancel)
        with LoggingIntercept(module="pyomo.contrib.solver"):  # it warns of a cancelled solve
            yield
    finally:
        if takes_ctrl_c:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        highspy.Highs.resetGlobalScheduler(True)

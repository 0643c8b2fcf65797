"""One Pyomo model on one persistent solver, solved again as constraints are added."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import pyomo.environ as pyo
from pyomo.common.tee import capture_output
from pyomo.contrib.solver.common.factory import SolverFactory
from pyomo.contrib.solver.common.results import TerminationCondition

from hybridopt.core.errors import RefusedError
from hybridopt.core.search import Search
from hybridopt.core.status import Status

# Pyomo redirects the process's output while a solver runs, and HiGHS has one thread pool.
_ONE_AT_A_TIME = threading.Lock()

_CONSTRAINTS_PER_STEP = 500

_LIMITS = {
    TerminationCondition.maxTimeLimit: Status.TIME_LIMIT,
    TerminationCondition.iterationLimit: Status.NODE_LIMIT,
    TerminationCondition.interrupted: Status.INTERRUPTED,
}
# Every variable is bounded below and so is the cost, so "or unbounded" cannot be.
_INFEASIBLE = (TerminationCondition.provenInfeasible, TerminationCondition.infeasibleOrUnbounded)


@dataclass(frozen=True)
class Answer:
    """A solver's claim. If `has_solution`, the model's variables hold it."""

    bound: float = 0.0
    has_solution: bool = False
    limit: Status | None = None
    failure: str = ""


@contextmanager
def solver_lock(search: Search) -> Iterator[None]:
    while not _ONE_AT_A_TIME.acquire(timeout=0.05):
        search.check_time()
    try:
        yield
    finally:
        _ONE_AT_A_TIME.release()


class Session:
    def __init__(
        self, backend: ModuleType, model: Any, search: Search, raw: dict[str, Any]
    ) -> None:
        self._backend, self._model, self._search, self._raw = backend, model, search, raw
        self._solver = SolverFactory(backend.PYOMO_NAME)
        self._solves = 0
        self._interrupted = threading.Event()  # for a Ctrl-C that Pyomo has no status for
        # We announce every change, which spares Pyomo a scan of the model before each solve.
        for check in self._solver.config.auto_updates:
            self._solver.config.auto_updates[check] = False
        # Handing over a large model takes longer than building it, so it goes in timed steps.
        constraints = list(model.component_data_objects(pyo.Constraint, active=True))
        for constraint in constraints:
            constraint.deactivate()
        search.check_time()
        self._solver.set_instance(model)
        self.add(constraints)

    def add(self, constraints: list[Any]) -> None:
        for start in range(0, len(constraints), _CONSTRAINTS_PER_STEP):
            self._search.check_time()
            step = constraints[start : start + _CONSTRAINTS_PER_STEP]
            for constraint in step:
                constraint.activate()
            with capture_output(capture_fd=True):  # HiGHS warns about small coefficients
                self._solver.add_constraints(step)

    def solve(self, *, warm: bool) -> Answer:
        search, backend = self._search, self._backend
        search.check_time()
        self._solves += 1
        options = backend.options(search.settings, search.nodes_left) | self._raw
        try:
            with backend.running(self._solver, self._interrupted.set):
                results = self._solver.solve(
                    self._model,
                    time_limit=max(search.seconds_left, 0.0) if search.seconds_left < 1e9 else None,
                    threads=search.settings.threads,
                    rel_gap=search.settings.gap / 4,  # the rest is left for its tolerances
                    abs_gap=0.0,
                    solver_options=options,
                    warmstart_discrete_vars=warm and self._solves <= backend.MOST_WARM_STARTS,
                    load_solutions=False,
                    raise_exception_on_nonoptimal_result=False,
                )
        except RefusedError:
            raise
        except Exception as error:  # SCIP reports numerical trouble as a bare Exception
            return Answer(failure=f"{backend.TITLE} failed: {error}")
        nodes = results.extra_info.get(backend.NODE_COUNT)
        search.nodes += max(int(nodes.value()), 0) if nodes is not None else 0
        return self._answer(results)

    def _answer(self, results: Any) -> Answer:
        ending = results.termination_condition
        if ending in _INFEASIBLE:
            return Answer(bound=math.inf)
        has_solution = results.incumbent_objective is not None
        if has_solution:
            results.solution_loader.load_vars()
        limit = Status.INTERRUPTED if self._interrupted.is_set() else _LIMITS.get(ending)
        if limit is None and ending != TerminationCondition.convergenceCriteriaSatisfied:
            failure = f"{self._backend.TITLE} stopped with the status {ending.name!r}"
            return Answer(has_solution=has_solution, failure=failure)
        bound = results.objective_bound
        is_usable = bound is not None and math.isfinite(bound)
        return Answer(bound if is_usable else 0.0, has_solution, limit)

"""Running a `Program` on a solver through Pyomo's general interface."""

import math
import time
from typing import Any

import numpy as np
import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept
from pyomo.common.tee import capture_output
from pyomo.opt import TerminationCondition as Ending

from hybridopt.core import Status
from hybridopt.mip.program import Program
from hybridopt.mip.solvers._dialects import Dialect
from hybridopt.mip.solvers._session import Answer, Request, stopped_with

_LIMITS = (
    Ending.maxTimeLimit,
    Ending.maxIterations,
    Ending.maxEvaluations,
    Ending.feasible,
    Ending.intermediateNonInteger,
    Ending.userInterrupt,
)


def knows(name: str) -> bool:
    """For any other name, Pyomo would run the program of that name on the path."""
    return not name.startswith("_") and name in pyo.SolverFactory


def is_available(name: str) -> bool:
    with LoggingIntercept(module="pyomo"), capture_output(capture_fd=True):
        try:
            return bool(pyo.SolverFactory(name).available(exception_flag=False))
        except Exception:  # each interface has its own way to say no
            return False


def run(name: str, program: Program, request: Request, dialect: Dialect) -> Answer:
    model, solver = _model(program, request), pyo.SolverFactory(name)
    extra = {}
    if request.start is not None and getattr(solver, "warm_start_capable", bool)():
        extra["warmstart"] = True
        for column, value in zip(*request.start, strict=True):
            model.x[int(column)].set_value(int(value), skip_validation=True)
    with LoggingIntercept(module="pyomo"), capture_output(capture_fd=True) as output:
        if name.endswith("_persistent") and hasattr(solver, "set_instance"):
            solver.set_instance(model)
        options = dialect.options(request, request.begin())
        solver.options.update(options)
        results = solver.solve(model, tee=request.log is not None, load_solutions=False, **extra)
        ending, x = results.solver.termination_condition, None
        if len(results.solution) and ending in (Ending.optimal, *_LIMITS):
            model.solutions.load_from(results)
            x = np.array([variable.value or 0.0 for variable in model.x.values()])
    if request.log is not None:
        request.log.write_text(output.getvalue(), errors="replace")
    nodes = _number(results.solver.statistics.branch_and_bound.number_of_created_subproblems, 0)
    bound = _number(results.problem.lower_bound, -math.inf)
    if ending in (Ending.infeasible, Ending.infeasibleOrUnbounded):
        return Answer(bound=math.inf, nodes=int(nodes))
    if ending == Ending.optimal and x is not None:
        allowed = dialect.bound_at_optimum(program.objective(x), options)
        # A bound that was read from a log may have lost digits, so the gap alone decides.
        return Answer(x, allowed, nodes=int(nodes))
    is_late = time.perf_counter() >= request.deadline - 0.1 or ending == Ending.maxTimeLimit
    if ending not in _LIMITS and not is_late and math.isinf(request.nodes):
        return Answer(x, nodes=int(nodes), failure=stopped_with(name, ending))
    if x is not None and bound >= program.objective(x) * (1 - 1e-6):
        bound = -math.inf  # the objective again, which at a limit is no bound
    limit = Status.TIME_LIMIT if is_late or math.isinf(request.nodes) else Status.NODE_LIMIT
    return Answer(x, bound - 1e-4 * abs(bound), nodes=int(nodes), limit=limit)


def _number(value: Any, otherwise: float) -> float:
    try:
        return float(value) if math.isfinite(float(value)) else otherwise
    except (TypeError, ValueError):
        return otherwise


def _model(program: Program, request: Request) -> Any:
    model = pyo.ConcreteModel()
    lower, upper = program.lower.tolist(), program.upper.tolist()
    model.x = pyo.Var(
        range(program.width),
        domain=lambda _, j: pyo.Integers if program.is_integer[j] else pyo.Reals,
        bounds=lambda _, j: (lower[j], upper[j]),
    )
    x = list(model.x.values())
    model.rows = pyo.ConstraintList()
    for row in program.rows:
        request.check()
        terms = zip(row.columns or [0], row.values or [0.0], strict=True)
        left = pyo.quicksum(value * x[j] for j, value in terms)
        model.rows.add((row.bound if row.is_equality else None, left, row.bound))
    for number, (level, columns) in enumerate(program.sets):
        members = ([x[j] for j in columns], list(range(1, len(columns) + 1)))
        ordered = pyo.SOSConstraint(rule=lambda _, m=members: m, sos=level)
        model.add_component(f"set{number}", ordered)
    costs = (float(program.costs[j]) * x[j] for j in np.flatnonzero(program.costs))
    squares = (float(program.squares[j]) * x[j] ** 2 for j in np.flatnonzero(program.squares))
    model.cost = pyo.Objective(expr=program.constant + pyo.quicksum(costs) + pyo.quicksum(squares))
    return model

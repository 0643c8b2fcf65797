"""Running a linear `Program` on a solver through cvxpy, which reports no bound at a limit."""

import math
import time
import warnings

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solvers.defines import MI_SOLVERS
from pyomo.common.tee import capture_output

from hybridopt.core import Status
from hybridopt.mip.program import Program
from hybridopt.mip.solvers._dialects import Dialect
from hybridopt.mip.solvers._session import Answer, Request, stopped_with

# At a limit with no solution, cvxpy may return zeros as if they were one.
_LARGEST_VIOLATION = 1e-4


def knows(name: str) -> bool:
    return name.upper() in MI_SOLVERS


def is_available(name: str) -> bool:
    return knows(name) and name.upper() in cp.installed_solvers()


def _columns(program: Program) -> cp.Expression:
    # Two variables, because cvxpy 1.9 and 1.10 read a list of integer entries differently.
    counts = np.bincount(program.is_integer, minlength=2)
    parts = [cp.Variable(int(n), integer=bool(kind)) for kind, n in enumerate(counts) if n]
    return cp.hstack(parts)[np.argsort(np.argsort(program.is_integer, kind="stable"))]


def run(name: str, program: Program, request: Request, dialect: Dialect) -> Answer:
    x = _columns(program)
    rows, matrix = program.rows, program.rows.matrix(program.width)
    equal, floored, capped = rows.is_equality, program.lower > -np.inf, program.upper < np.inf
    constraints = [
        matrix[equal] @ x == rows.bounds[equal],
        matrix[~equal] @ x <= rows.bounds[~equal],
        x[floored] >= program.lower[floored],
        x[capped] <= program.upper[capped],
    ]
    problem = cp.Problem(cp.Minimize(program.costs @ x), [c for c in constraints if c.size])
    options = dialect.options(request, request.begin())
    keywords = {dialect.within: dict(options)} if dialect.within else options
    with warnings.catch_warnings(action="ignore"), capture_output(capture_fd=True) as output:
        try:
            problem.solve(name.upper(), verbose=request.log is not None, **keywords)
            ending = problem.status
        except cp.error.SolverError:
            ending = cp.SOLVER_ERROR
    if request.log is not None:
        request.log.write_text(output.getvalue(), errors="replace")
    values = x.value
    is_doubtful = values is not None and ending != cp.OPTIMAL
    if is_doubtful and program.violation(values, 1e-6) > _LARGEST_VIOLATION:
        values = None
    statistics = getattr(problem.solver_stats, "extra_stats", None)
    nodes = statistics.get("mip_node_count", 0) if isinstance(statistics, dict) else 0
    # Some interfaces call a stop at a limit optimal, and others call it infeasible.
    if time.perf_counter() >= request.deadline - 0.1:
        return Answer(values, nodes=nodes, limit=Status.TIME_LIMIT)
    if ending == cp.INFEASIBLE:
        return Answer(bound=math.inf, nodes=nodes)
    if ending == cp.OPTIMAL and values is not None:
        # The gap was relative to the objective without its constant.
        bound = dialect.bound_at_optimum(float(program.costs @ values), options)
        return Answer(values, bound + program.constant, nodes=nodes)
    if math.isfinite(request.nodes):
        return Answer(values, nodes=nodes, limit=Status.NODE_LIMIT)
    return Answer(values, nodes=nodes, failure=stopped_with(name, ending))

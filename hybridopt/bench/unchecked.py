"""What a MIP solver itself claims, before any check of ours. A study can name it as a function."""

from typing import Any

from hybridopt.api.modelling import build_model
from hybridopt.core import RefusedError
from hybridopt.core.box import clipped
from hybridopt.core.settings import make_settings
from hybridopt.methods import _catalogue
from hybridopt.mip.solvers import _session
from hybridopt.problems import Problem
from hybridopt.results.result import Result
from hybridopt.tracking import Search

# What each solver uses unless we tighten it.
OWN_TOLERANCES = {
    "highs": {"mip_feasibility_tolerance": 1e-6, "primal_feasibility_tolerance": 1e-7},
    "scip": {"numerics/feastol": 1e-6},
    "gurobi": {"IntFeasTol": 1e-5, "FeasibilityTol": 1e-6},
}


def claim(
    problem: Problem,
    *,
    solver: str,
    box: float,
    time_limit: float,
    tolerances: dict[str, float] | None = None,
    start: Result | None = None,
) -> dict[str, Any]:
    """For the `bigm` model of a switching problem, by default with the solver's own tolerances."""
    backend = _catalogue.backend(solver)
    if problem.kind != "switching" or (problem.loss == "l2" and not backend.TAKES):
        raise RefusedError("this model would need our cuts, so the claim would not be its own")
    if reason := backend.missing():
        raise RefusedError(reason)
    statement = build_model(problem, box=box, start=start, break_symmetry=True)._live.statement
    search = Search(problem, make_settings(time_limit, threads=1), {})
    raw = OWN_TOLERANCES[solver] if tolerances is None else tolerances
    answer = _session.solve(backend, statement.program, search, raw=raw)
    said: dict[str, Any] = {"lower_bound": answer.bound * statement.design.cost_scale}
    if answer.x is not None:
        said |= vars(clipped(statement.design.to_data(statement.point(answer.x).theta), box))
        if answer.limit is None and not answer.failure:
            said |= {"status": "optimal", "objective": said["lower_bound"]}
    return said | {"nodes": answer.nodes}

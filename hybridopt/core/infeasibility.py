"""Problems that have no fit, for a reason that takes no search."""

import numpy as np

from hybridopt.problems import BoundedErrorProblem, Problem, PWAProblem

NO_GATE = "no gate gives every mode min_size rows"


def why_infeasible(problem: Problem, radius: float | None) -> str | None:
    """`radius` is that of the caller's box, if there is one."""
    if isinstance(problem, PWAProblem):
        return NO_GATE if problem.min_size * problem.modes > len(problem.y) else None
    if not isinstance(problem, BoundedErrorProblem):
        return None
    # Each row may have a mode of its own, so only a row that no mode can reach is an obstacle.
    length = np.abs(problem.X).sum(axis=1) + problem.intercept
    reach = np.where(length > 0, np.inf, 0.0) if radius is None else radius * length
    beyond = np.flatnonzero(np.abs(problem.y) > reach + problem.epsilon + problem.edge_tolerance)
    if len(beyond) == 0:
        return None
    row = int(beyond[0])
    cause = "its columns are all 0 and there is no intercept"
    if length[row] > 0:
        cause = f"no mode in the box gives it more than {reach[row]:g} in size"
    others = f"; {len(beyond)} rows are out of reach in all" if len(beyond) > 1 else ""
    return (
        f"no mode comes within epsilon of row {row} (counting from 0): "
        f"its target is {problem.y[row]:g}, but {cause}{others}"
    )

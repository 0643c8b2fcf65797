"""The convex problem that is left once a solution's integers are fixed, solved accurately."""

import clarabel
import numpy as np
from scipy import sparse

from hybridopt.core import Floats
from hybridopt.mip.program import ALWAYS, Program, as_perspective, beyond_support

_TOLERANCE = 1e-11


def polished(program: Program, x: Floats, seconds: float) -> Floats:
    """The best point with the integers of x, which are whole. The caller checks it.

    Quadratic rows other than perspectives are left out, and the method may stop short.
    """
    x, is_free = x.copy(), ~program.is_integer & (program.lower < program.upper)
    costs, squares = program.costs.copy(), program.squares.copy()
    zeros = [column for one in program.sets for column in beyond_support(one, x)]
    cones = [c for row in program.quadratic_rows if (c := as_perspective(program, row))]
    for e, t, z in cones:
        squares[e] += costs[t]
        zeros += [t] if x[z] else [t, e]
    x[zeros], is_free[zeros] = 0.0, False

    rows = program.rows
    matrix = rows.matrix(program.width)
    bounds = rows.bounds - matrix @ np.where(is_free, 0.0, x)
    matrix = matrix[:, is_free]
    applies = ((rows.switches == ALWAYS) | (x[rows.switches] > 0.5)) & (np.diff(matrix.indptr) > 0)
    equal, unequal = applies & rows.is_equality, applies & ~rows.is_equality
    identity = sparse.eye_array(int(is_free.sum()), format="csr")
    limits = np.r_[program.upper[is_free], -program.lower[is_free]]
    limited = sparse.vstack([identity, -identity], format="csr")[np.isfinite(limits)]
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit, settings.max_threads = False, max(seconds, 1.0), 1
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = _TOLERANCE
    solution = clarabel.DefaultSolver(
        sparse.csc_matrix(sparse.diags_array(2 * squares[is_free])),
        costs[is_free],
        sparse.csc_matrix(sparse.vstack([matrix[equal], matrix[unequal], limited])),
        np.r_[bounds[equal], bounds[unequal], limits[np.isfinite(limits)]],
        [
            clarabel.ZeroConeT(int(equal.sum())),
            clarabel.NonnegativeConeT(int(unequal.sum()) + limited.shape[0]),
        ],
        settings,
    ).solve()
    x[is_free] = np.nan_to_num(solution.x).clip(program.lower[is_free], program.upper[is_free])
    for e, t, _ in cones:
        x[t] = x[e] ** 2
    return x

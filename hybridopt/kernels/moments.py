"""Lower bounds on least-squares costs from sums of products of columns.

A moment vector packs the lower triangle, row by row, of the Gram matrix of the columns and y.
"""

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import kernel


@kernel
def cost_at_least(moments: Floats, slack: Floats, factor: Floats2D) -> float:
    """A lower bound on the least-squares cost of the rows that were summed into `moments`.

    The cost is the least v' G v over v = (theta, -1). `slack` is chosen so that the computed
    matrix less diag(slack) lies below the true G whatever the rounding, and the minimum for that
    matrix is the last pivot of its LDL' factorisation. If an earlier pivot fails, 0 is left.
    """
    at, pivot = 0, 0.0
    for j in range(len(slack)):
        pivot = moments[at + j] - slack[j]
        for k in range(j):
            entry = moments[at + k]
            for m in range(k):
                entry -= factor[m, j] * factor[k, m]
            factor[k, j] = entry
            factor[j, k] = entry * factor[k, k]
            pivot -= entry * factor[j, k]
        if pivot <= 0.0:
            return 0.0
        factor[j, j] = 1.0 / pivot
        at += j + 1
    return pivot

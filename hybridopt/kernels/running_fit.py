"""The least-squares cost of a set of rows that changes a row at a time. It is no bound."""

from hybridopt.core.types import Floats2D
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.data import Data


@kernel
def add_row(data: Data, row: int, sign: int, gram: Floats2D, scratch: Floats2D) -> None:
    """Add a row of the columns and y to the lower triangle of their Gram matrix, or take it out."""
    p, point = len(data.A), scratch[0]
    for j in range(p + 1):
        point[j] = data.A[j, row] if j < p else data.y[row]
        factor = sign * data.w[row] * point[j]
        for k in range(j + 1):
            gram[j, k] += factor * point[k]


@kernel
def least_cost(gram: Floats2D, factor: Floats2D) -> float:
    """The last pivot of an LDL' factorisation, whose L goes above the diagonal of `factor`."""
    pivot = 0.0
    for j in range(len(gram)):
        pivot = gram[j, j] + 1e-9
        for k in range(j):
            entry = gram[j, k]
            for m in range(k):
                entry -= factor[j, m] * factor[m, k]
            factor[j, k], factor[k, j] = entry, entry * factor[k, k]
            pivot -= entry * factor[k, j]
        factor[j, j] = 1.0 / max(pivot, 1e-9)
    return max(pivot, 0.0)

"""Small triangular matrices, for which a call of LAPACK costs more than the arithmetic."""

import math

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import entry, kernel


@kernel
def cholesky(matrix: Floats2D, root: Floats2D) -> bool:
    """The lower triangular `root` with root root' = matrix; False unless that is definite."""
    root[:] = 0.0
    for j in range(len(matrix)):
        for k in range(j + 1):
            rest = matrix[j, k]
            for m in range(k):
                rest -= root[j, m] * root[k, m]
            if k == j and not rest > 0.0:
                return False
            root[j, k] = math.sqrt(rest) if k == j else rest / root[k, k]
    return True


@kernel
def _divide_row(row: Floats, lower: Floats2D) -> None:
    for j in range(len(row) - 1, -1, -1):
        row[j] /= lower[j, j]
        for m in range(j):
            row[m] -= row[j] * lower[j, m]


@entry
def divide(rows: Floats2D, lower: Floats2D) -> None:
    """Replace `rows` by rows lower^-1, for a lower triangular matrix."""
    for row in rows:
        _divide_row(row, lower)


@kernel
def invert(lower: Floats2D, inverse: Floats2D) -> None:
    inverse[:] = 0.0
    for j in range(len(lower)):
        inverse[j, j] = 1.0
        _divide_row(inverse[j, : j + 1], lower)

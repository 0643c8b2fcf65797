"""Gaussian elimination that carries an error bound for every entry.

An entry within its error of zero is set to zero. This one rule decides every tie in the package:
which columns are dependent, and which rows lie on a hyperplane.
"""

import numpy as np

from hybridopt.core.types import Bools, Floats, Floats2D
from hybridopt.kernels.compiler import entry, hot_loop, kernel
from hybridopt.kernels.data import EPS


@hot_loop
def eliminate(
    column: Floats,
    column_error: Floats,
    pivots: Floats,
    pivots_error: Floats,
    at: int,
    out: Floats,
    out_error: Floats,
) -> None:
    """Subtract from `column` the multiple of `pivots` that zeroes its entry `at`."""
    factor = column[at] / pivots[at]
    factor_error = (column_error[at] + abs(factor) * pivots_error[at]) / abs(pivots[at])
    factor_error += EPS * abs(factor)
    for i in range(len(column)):
        value = column[i] - factor * pivots[i]
        error = column_error[i] + abs(factor) * pivots_error[i] + factor_error * abs(pivots[i])
        out[i] = value if abs(value) > error else 0.0
        out_error[i] = error + EPS * abs(value)


@entry
def mark_independent(columns: Floats2D, errors: Floats2D, independent: Bools) -> None:
    """Mark each column that is no combination of those before it. Overwrites both inputs."""
    for j in range(len(columns)):
        at, largest = 0, 0.0
        for i in range(columns.shape[1]):
            size = abs(columns[j, i])
            if size > largest and size > errors[j, i]:
                at, largest = i, size
        independent[j] = largest > 0.0
        if independent[j]:
            for k in range(j + 1, len(columns)):
                eliminate(columns[k], errors[k], columns[j], errors[j], at, columns[k], errors[k])


@kernel
def independent_columns(A: Floats2D, offset: Floats, noise: float) -> Bools:
    columns, errors = A.copy(), np.empty(A.shape)
    for j in range(len(A)):
        for i in range(A.shape[1]):
            errors[j, i] = noise * (abs(A[j, i]) + offset[j])
    independent = np.empty(len(A), np.bool_)
    mark_independent(columns, errors, independent)
    return independent

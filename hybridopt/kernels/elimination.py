"""Gaussian elimination that carries an error bound for every entry.

An entry within its error of zero is set to zero. This one rule decides every tie in the package:
which columns are dependent, and which rows lie on a hyperplane. Its error bounds grow by a factor
with each column, so among many columns those that are clearly independent are found another way.
"""

import math

import numpy as np

from hybridopt.core.types import Bools, Floats, Floats2D
from hybridopt.kernels.compiler import entry, hot_loop, kernel
from hybridopt.kernels.data import EPS
from hybridopt.kernels.vectors import add_scaled, dot

_FEW_COLUMNS = 24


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


@kernel
def _mark_clear(columns: Floats2D, errors: Floats2D, stride: int, is_clear: Bools) -> bool:
    """Mark the columns that lie too far from the span of earlier ones for errors to explain it.

    It reads every `stride`-th row, and returns whether it marked all. What Gram-Schmidt leaves of a
    column is a known combination of columns, so its error is at most that combination of theirs.
    """
    p, count = len(columns), (columns.shape[1] + stride - 1) // stride
    rest, shares, slack = np.empty((p, count)), np.zeros((p, p)), np.zeros(p)
    for j in range(p):
        for i in range(count):
            rest[j, i] = columns[j, i * stride]
            slack[j] += (errors[j, i * stride] + (p + count) * EPS * abs(rest[j, i])) ** 2
        shares[j, j] = 1.0
    are_all_clear = True
    for j in range(p):
        square, doubt = dot(rest[j], rest[j]), 0.0
        for k in range(j + 1):
            doubt += abs(shares[j, k]) * math.sqrt(slack[k])
        is_clear[j] = math.sqrt(square) > 4.0 * doubt
        are_all_clear &= is_clear[j]
        for k in range(j + 1, p if is_clear[j] else 0):
            share = dot(rest[j], rest[k]) / square
            add_scaled(rest[k], -share, rest[j])
            add_scaled(shares[k], -share, shares[j])
    return are_all_clear


@entry
def mark_independent(columns: Floats2D, errors: Floats2D, independent: Bools) -> None:
    """Mark each column that is no combination of those before it. Overwrites both inputs."""
    independent[:] = False
    stride = columns.shape[1] // (2 * len(columns) + 1) + 1
    while len(columns) > _FEW_COLUMNS and stride > 0:  # a few rows usually settle it
        if _mark_clear(columns, errors, stride, independent):
            return
        stride = 1 if stride > 1 else 0
    for j in range(len(columns)):
        at, largest = 0, 0.0
        for i in range(columns.shape[1]):
            size = abs(columns[j, i])
            if size > largest and size > errors[j, i]:
                at, largest = i, size
        if largest > 0.0:
            independent[j] = True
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

"""Whether some fit holds a set of rows in its tube, and if not, a few rows that show it.

For multipliers u with A u = 0, every fit has u . y = u . residuals <= |u|_1 max |residual|. The
simplex method raises u . y / |u|_1 with at most p + 1 rows in u. Once that passes epsilon, one of
those rows is an outlier of every fit; if it never does, the method ends at the minimax fit.
"""

import numpy as np

from hybridopt.core.types import Bools, Floats, Floats2D, Ints
from hybridopt.kernels.balance import balanced_product
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.data import EPS, Data
from hybridopt.kernels.elimination import independent_columns
from hybridopt.kernels.random import uniform
from hybridopt.kernels.vectors import add_scaled, gather, residuals


@kernel
def _in_basis(inverse: Floats2D, A: Floats2D, row: int, sign: float, column: Floats) -> None:
    p = len(A)
    for k in range(p + 1):
        column[k] = inverse[k, p]
        for j in range(p):
            column[k] += sign * inverse[k, j] * A[j, row]


@kernel
def _pivot(inverse: Floats2D, column: Floats, slot: int) -> None:
    for j in range(inverse.shape[1]):
        inverse[slot, j] /= column[slot]
    for k in range(len(inverse)):
        if k != slot:
            add_scaled(inverse[k], -column[k], inverse[slot])


@kernel
def find_conflict(data: Data, rows: Ints, theta: Floats, conflict: Ints) -> int:
    """List in `conflict` indices into `rows` that no tube holds together; return their number.

    With 0, nothing is proved, and `theta` is the fit of least largest residual that was reached.
    """
    p, count, epsilon = len(theta), len(rows), data.epsilon
    A, y, residual = gather(data.A, rows), np.empty(count), np.empty(count)
    independent = independent_columns(A, data.offset, data.noise)
    for i in range(count):
        y[i] = data.y[rows[i]]
    # A slot holds a row and a sign, or at first -1: "theta[k] is 0", and "max |residual| >= 0".
    basis, signs, column = np.empty(p + 1, np.int64), np.zeros(p + 1), np.empty(p + 1)
    # The last column holds the multipliers, nudged so that ties cannot make the method cycle.
    inverse, state = np.zeros((p + 1, p + 2)), np.zeros(1, np.uint64)
    for k in range(p + 1):
        basis[k], inverse[k, k] = -1, 1.0
    for slot in range(p):
        if independent[slot]:
            residuals(A, np.zeros(count), inverse[slot, :p], residual)
            basis[slot], signs[slot] = _largest(residual), 1.0
            _in_basis(inverse, A, basis[slot], 1.0, column)
            _pivot(inverse, column, slot)
    for k in range(p + 1):
        inverse[k, p + 1] = inverse[k, p] + 1e-11 * (1.0 + uniform(state))
    for _ in range(50 * (p + 1)):
        level = 0.0
        theta[:] = 0.0
        for k in range(p + 1):
            if basis[k] >= 0:
                add_scaled(theta, signs[k] * y[basis[k]], inverse[k])
                level += signs[k] * y[basis[k]] * inverse[k, p]
        if level > epsilon:
            # A tiny multiplier is mostly the rounding of 0. If it is not, its row is needed.
            for least in (1e-14, -1.0):
                u, size = np.empty(p + 1), 0
                for k in range(p + 1):
                    if basis[k] >= 0 and abs(inverse[k, p]) > least:
                        conflict[size], u[size] = basis[k], signs[k] * inverse[k, p]
                        size += 1
                if _width(data, A, y, independent, theta, conflict[:size], u[:size]) > epsilon:
                    return size
        residuals(A, y, theta, residual)
        worst = _largest(residual)
        if count == 0 or abs(residual[worst]) <= level + 8 * EPS * (abs(y[worst]) + level):
            break
        sign = 1.0 if residual[worst] > 0.0 else -1.0
        _in_basis(inverse, A, worst, sign, column)
        leaving, shortest, floor = -1, np.inf, 1e-11 * abs(column[_largest(column)])
        for k in range(p + 1):
            is_free = k == p or independent[k]
            if is_free and column[k] > floor and inverse[k, p + 1] / column[k] < shortest:
                leaving, shortest = k, inverse[k, p + 1] / column[k]
        if leaving < 0:
            break
        _pivot(inverse, column, leaving)
        basis[leaving], signs[leaving] = worst, sign
    return 0


@kernel
def _largest(values: Floats) -> int:
    at, largest = 0, 0.0
    for i in range(len(values)):
        if abs(values[i]) > largest:
            at, largest = i, abs(values[i])
    return at


@kernel
def _width(
    data: Data, A: Floats2D, y: Floats, independent: Bools, theta: Floats, some: Ints, u: Floats
) -> float:
    """A lower bound on these rows' largest residual: v . y / |v|_1 for a balanced v near u.

    It is lowered for the rounding of the norm, of the division and of epsilon's scaling.
    """
    size, columns, rank = len(some), gather(A, some), 0
    for j in range(len(A)):
        rank += independent[j]
        if not independent[j]:
            columns[j, :] = 0.0
    if size <= rank:  # so few rows can balance only if they have further ties
        independent = independent_columns(columns, data.offset, data.noise)
    targets, sizes, norm = np.empty(size), np.zeros(size), 0.0
    for k in range(size):
        targets[k] = y[some[k]]
    product = balanced_product(columns, independent, targets, theta, u, np.ones(size), sizes)
    for k in range(size):
        norm += sizes[k]
    return product / norm * (1.0 - (size + 2) * EPS) if product > 0.0 else 0.0

"""Whether some fit holds a set of rows in its tube, and if not, a few rows that show it.

For multipliers u with A u = 0, every fit has u . y = u . residuals <= |u|_1 max |residual|. The
simplex method raises u . y / |u|_1 with at most p + 1 rows in u. Once that passes epsilon, one of
those rows is an outlier of every fit; if it never does, the method ends at the minimax fit.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.data import EPS, Data
from hybridopt.kernels.elimination import independent_columns
from hybridopt.kernels.random import uniform
from hybridopt.kernels.vectors import add_scaled, dot, gather, residuals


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
    p, count = len(theta), len(rows)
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
        if level > data.epsilon:
            size = _certify(A, y, data.epsilon, theta, basis, signs, inverse, conflict)
            if size > 0:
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
def _certify(
    A: Floats2D,
    y: Floats,
    epsilon: float,
    theta: Floats,
    basis: Ints,
    signs: Floats,
    inverse: Floats2D,
    conflict: Ints,
) -> int:
    """Check the multipliers afresh. A u = 0 must hold to rounding, like any other tie."""
    p, size = len(A), 0
    u, row = np.empty(p + 1), np.empty(p + 1)
    excess, terms = 0.0, 0.0
    for k in range(p + 1):
        if basis[k] >= 0 and abs(inverse[k, p]) > 1e-14:
            conflict[size], u[size] = basis[k], signs[k] * inverse[k, p]
            excess += u[size] * y[basis[k]] - epsilon * abs(u[size])
            terms += abs(u[size]) * (abs(y[basis[k]]) + epsilon)
            size += 1
    for j in range(p):
        mass = 0.0
        for k in range(size):
            row[k] = A[j, conflict[k]]
            mass += abs(u[k]) * (abs(row[k]) + 1.0)
        imbalance = abs(dot(u[:size], row))
        if imbalance > 1e-9 * mass:
            return 0
        excess -= 2.0 * imbalance * abs(theta[j])
        terms += mass * abs(theta[j])
    return size if excess > (p + 2) * EPS * terms else 0

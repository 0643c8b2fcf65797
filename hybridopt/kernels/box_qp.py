"""Least squares over a box, from a Gram matrix, with a lower bound that needs no convergence.

`gram` is the (p+1, p+1) matrix of weighted products of the columns and, last, the residuals at a
reference point. The cost of a step t from that point is f(t) = v' gram v with v = (t, -1).
"""

import math

import numpy as np

from hybridopt.core.types import Bools, Floats, Floats2D
from hybridopt.kernels.compiler import inlined, kernel
from hybridopt.kernels.data import EPS

# Relative to the diagonal. It lets a singular matrix factor, and only shortens a step.
RIDGE = 1e-13


@inlined
def _half_gradient(gram: Floats2D, t: Floats, j: int) -> float:
    total = -float(gram[j, len(t)])
    for k in range(len(t)):
        total += gram[j, k] * t[k]
    return total


@kernel
def _newton_step(gram: Floats2D, t: Floats, free: Bools, factor: Floats2D, step: Floats) -> None:
    """The step to the minimum over the free coordinates, by Cholesky's method."""
    p = len(t)
    step[:], factor[:] = 0.0, 0.0
    for j in range(p):
        if not free[j]:
            continue
        step[j] = -_half_gradient(gram, t, j)
        pivot = gram[j, j] * (1.0 + RIDGE)
        for k in range(j):
            if free[k]:
                entry = gram[j, k]
                for m in range(k):
                    entry -= factor[j, m] * factor[k, m]
                factor[j, k] = entry / factor[k, k]
                pivot -= factor[j, k] ** 2
                step[j] -= factor[j, k] * step[k]
        factor[j, j] = math.sqrt(max(pivot, RIDGE * gram[j, j]))
        step[j] /= factor[j, j]
    for j in range(p - 1, -1, -1):
        if free[j]:
            for k in range(j + 1, p):
                step[j] -= factor[k, j] * step[k]
            step[j] /= factor[j, j]


@kernel
def minimise_in_box(gram: Floats2D, lower: Floats, upper: Floats, t: Floats) -> None:
    """An active-set method. `t` starts inside [lower, upper], which may be infinite."""
    p = len(t)
    free = np.empty(p, np.bool_)
    factor, step = np.empty((p, p)), np.empty(p)
    for j in range(p):  # one coordinate sweep guesses the active set
        if gram[j, j] > 0.0 and upper[j] < np.inf:
            t[j] = min(max(t[j] - _half_gradient(gram, t, j) / gram[j, j], lower[j]), upper[j])
        free[j] = gram[j, j] > 0.0 and lower[j] < t[j] < upper[j]
    for _ in range(6 * p + 6):
        _newton_step(gram, t, free, factor, step)
        length, blocker = 1.0, -1
        for j in range(p):
            room = (upper[j] if step[j] > 0.0 else lower[j]) - t[j]
            if step[j] != 0.0 and room / step[j] < length:
                length, blocker = room / step[j], j
        for j in range(p):
            t[j] = min(max(t[j] + length * step[j], lower[j]), upper[j])
        if blocker >= 0:
            t[blocker] = upper[blocker] if step[blocker] > 0.0 else lower[blocker]
            free[blocker] = False
            continue
        best_gain, released = EPS * EPS * gram[p, p], -1
        for j in range(p):
            if not free[j] and gram[j, j] > 0.0:
                slope = _half_gradient(gram, t, j)
                can_move = t[j] > lower[j] if slope > 0.0 else t[j] < upper[j]
                if can_move and slope * slope / gram[j, j] > best_gain:
                    best_gain, released = slope * slope / gram[j, j], j
        if released < 0:
            return
        free[released] = True


@kernel
def bound_in_box(gram: Floats2D, rows: int, lower: Floats, upper: Floats, t: Floats) -> float:
    """A lower bound on f over a finite box, from any point t; it is tight at the minimiser.

    f is convex, so it lies above its tangent plane at t, whose minimum over the box is taken
    coordinate by coordinate. Entry (j, k) of a Gram matrix summed over `rows` rows is off by at
    most rows * EPS * sqrt(gram[j, j] * gram[k, k]), and the margin covers what that can move.
    """
    p = len(t)
    bound = float(gram[p, p])
    size, reach = math.sqrt(gram[p, p]), 0.0
    for j in range(p):
        slope = _half_gradient(gram, t, j)
        bound += t[j] * (slope - gram[j, p])
        bound += 2.0 * min(slope * (lower[j] - t[j]), slope * (upper[j] - t[j]))
        size += math.sqrt(gram[j, j]) * abs(t[j])
        reach += math.sqrt(gram[j, j]) * (upper[j] - lower[j])
    return max(bound - (rows + 2 * p + 4) * EPS * size * (size + 2.0 * reach), 0.0)

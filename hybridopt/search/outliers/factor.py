"""The least-squares fit of a run's inliers, and how far rounding can have moved it.

A row is (x, y) times the root of its weight. The factor is U' diag(d) U, with U unit upper
triangular and d on its diagonal, so the last d is the cost. Its extra line holds the totals.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import fused_loop, inlined, kernel
from hybridopt.kernels.data import EPS

# Positions in the last line: the number of rows, and their sums of |x|^2 and of y^2.
COUNT, TRACE, TARGET = range(3)

# The last two lines of `work`. Before them it has one for each column and for y.
LEVERAGES, ROOMS = -2, -1

LARGEST_DOUBT = 1e-3

# The doubt and the drift: a relative and an absolute error in the norm of the residuals.
Blur = tuple[float, float]


@inlined
def widened(norm: float, blur: Blur) -> float:
    """The most that the factor can make of residuals whose true norm is `norm`."""
    doubt, drift = blur
    return (norm + drift) * (1.0 + 2.0 * doubt)


@kernel
def add_row(factor: Floats2D, row: Floats, rest: Floats) -> None:
    """Givens rotations without square roots (Gentleman, 1973). `rest` is scratch."""
    size, weight = len(row), 1.0
    rest[:size] = row
    for j in range(size):
        line, lead = factor[j], rest[j]
        grown = line[j] + weight * lead * lead
        if grown > 1e-200:
            keep, take = line[j] / grown, weight * lead / grown
            line[j], weight = grown, weight * keep
            for k in range(j + 1, size):
                at = np.uint64(k)
                old = line[at]
                line[at] = keep * old + take * rest[at]
                rest[at] -= lead * old
            if weight == 0.0:
                return


@fused_loop
def eliminate(factor: Floats2D, rank: int, rows: Floats2D, at: int, work: Floats2D) -> None:
    """Eliminate the first `rank` columns of four rows from `at` on, into those columns of `work`.

    Its line LEVERAGES gets each row's h there: with the other coefficients fixed, the row adds its
    residual squared over 1 + h to the cost. One row at a time would wait on each subtraction.
    """
    h0 = h1 = h2 = h3 = 0.0
    row0, row1, row2, row3 = rows[at], rows[at + 1], rows[at + 2], rows[at + 3]
    for j in range(len(row0)):
        x0, x1, x2, x3 = row0[j], row1[j], row2[j], row3[j]
        for m in range(min(j, rank)):
            entry, leads = factor[m, j], work[m][at:]
            x0, x1 = x0 - entry * leads[0], x1 - entry * leads[1]
            x2, x3 = x2 - entry * leads[2], x3 - entry * leads[3]
        out = work[j][at:]
        out[0], out[1], out[2], out[3] = x0, x1, x2, x3
        if j < rank:
            share = 1.0 / factor[j, j]
            h0, h1 = h0 + share * x0 * x0, h1 + share * x1 * x1
            h2, h3 = h2 + share * x2 * x2, h3 + share * x3 * x3
    out = work[LEVERAGES][at:]
    out[0], out[1], out[2], out[3] = h0, h1, h2, h3


@kernel
def blur_of(factor: Floats2D, rank: int, ahead: float, entry_error: float, work: Floats2D) -> Blur:
    """For the factor's rows and any more whose |x|^2 add up to `ahead`.

    The factor, and an elimination by it, are exact for rows whose columns are off by a small
    multiple e of their norms F and Y. That moves the residuals by e (F + F |theta| + Y). If the
    factor's first `rank` columns have the least singular value s, then |theta| there is at most
    (Y + the norm of the residuals) / s. Each further coefficient t adds 2 doubt F |t|.

    The eigenvalues multiply to the product of d and add up to at most the trace, which bounds the
    least. Where that is too coarse, the trace of the inverse bounds its reciprocal.
    """
    size, totals = len(factor) - 1, factor[-1]
    error = 4.0 * entry_error * math.sqrt(size) + 16.0 * (totals[COUNT] + size) * EPS
    mean, squares = totals[TRACE] / rank, totals[TRACE] + ahead
    least, per_mean = mean / 3.0, 1.0 / mean
    for j in range(rank):
        least *= factor[j, j] * per_mean
    doubt = error * math.sqrt(squares / least)
    if doubt > 1e-6 and least > 0.0:
        spread, units = 0.0, np.zeros((rank + 4, size))
        for j in range(rank):
            units[j, j] = 1.0
        for j in range(rank):
            if j % 4 == 0:
                eliminate(factor, rank, units, j, work)
            spread += work[LEVERAGES, j]
        doubt = error * math.sqrt(squares * spread)
    return doubt, 2.0 * doubt * math.sqrt(totals[TARGET]) + error * math.sqrt(squares)


@fused_loop
def stays_within(factor: Floats2D, limit: float, radius: float, work: Floats2D) -> bool:
    """Whether each theta that costs at most `limit` in the factor has a norm below `radius`.

    That holds if cost(theta) - limit - m (|theta|^2 - radius^2) is positive everywhere for some
    m >= 0, which a Cholesky factorisation decides. Its rounding is taken off the diagonal.
    """
    size, theta, length = len(factor) - 1, work[0], 0.0
    p, smallest = size - 1, np.inf
    for j in range(p - 1, -1, -1):
        total = factor[j, p]
        for k in range(j + 1, p):
            total -= factor[j, np.uint64(k)] * theta[np.uint64(k)]
        theta[j], length, smallest = total, length + total * total, min(smallest, factor[j, j])
    # The best m if the ellipsoid of those fits were a ball that just fits.
    multiplier = (limit - factor[p, p]) / (radius * (radius - math.sqrt(length)))
    if not 0.0 < multiplier < 0.5 * smallest:
        return False
    shrink = 1.0 - 8.0 * size * size * EPS
    for j in range(size):
        line = work[j][j:size]
        for k in range(len(line)):
            line[k] = factor[j, j] * factor[j][j:][k]
        line[0] = factor[j, j]
        for m in range(j):
            above, scale = factor[m][j:], factor[m, m] * factor[m, j]
            for k in range(len(line)):
                line[k] += scale * above[k]
        line[0] += multiplier * radius * radius if j == p else 0.0
        line[0] = shrink * line[0] - (limit if j == p else multiplier)
        for m in range(j):
            above, scale = work[m][j:], work[m, j] / work[m, m]
            for k in range(len(line)):
                line[k] -= scale * above[k]
        if not line[0] > 0.0:
            return False
    return True

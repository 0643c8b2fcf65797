"""One mode's least-squares fit as a triangular factor, which takes a row at a time and is accurate.

The factor is U' diag(d) U for the columns and y, with U unit upper triangular and d stored on its
diagonal. The last d is the cost. Givens rotations without square roots (Gentleman, 1973) update it.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import fused_loop, kernel
from hybridopt.kernels.data import EPS

# Positions in a mode's record, counted from its end.
COUNT, TRACE, TARGET, STATE, COST, DOUBT, DRIFT, SLIP = range(-8, 0)
# A FIRM mode has full rank beyond doubt; a FREE one might fit any further row at no cost.
STALE, FIRM, FREE = 0.0, 1.0, 2.0

_LARGEST_DOUBT = 1e-4


@kernel
def add_row(record: Floats, values: Floats2D, at: int, row: Floats) -> None:
    size = len(row)
    weight = values[size, at]
    for j in range(size):
        row[j] = values[j, at]
        record[TRACE if j < size - 1 else TARGET] += weight * row[j] * row[j]
    record[COUNT] += 1.0
    record[STATE] = STALE
    for j in range(size):
        line = np.uint64(j * size)
        pivot = record[line + np.uint64(j)]
        grown = pivot + weight * row[j] * row[j]
        if grown > 1e-200:
            keep, take = pivot / grown, weight * row[j] / grown
            record[line + np.uint64(j)] = grown
            weight *= keep
            for k in range(j + 1, size):
                old = record[line + np.uint64(k)]
                record[line + np.uint64(k)] = keep * old + take * row[k]
                row[k] -= row[j] * old
            if weight == 0.0:
                return


@kernel
def refresh(record: Floats, inverse: Floats, size: int, entry_error: float) -> None:
    """Invert U, one column a row of `inverse`, and size the rounding errors.

    The factor is exact for rows (Z, y) that are off by at most `error` times their norms. So the
    true norm of the residuals at any theta is at least (1 - DOUBT) times the factor's, less DRIFT.
    A further row's residual is off by DOUBT times itself, plus SLIP times its root leverage.
    The last column is (-theta, 1).
    """
    p = size - 1
    record[STATE] = FREE
    for j in range(p):
        if record[j * size + j] == 0.0:
            return
    spread, length = 0.0, 0.0
    for j in range(size):
        column = inverse[j * size :]
        column[j], length = 1.0, 1.0
        for k in range(j - 1, -1, -1):
            total = 0.0
            for m in range(k + 1, j + 1):
                total -= record[np.uint64(k * size + m)] * column[np.uint64(m)]
            column[k] = total
            length += total * total
        spread += length / record[j * size + j] if j < p else 0.0
    error = entry_error * math.sqrt(size) + 4.0 * (record[COUNT] + size) * EPS
    doubt = error * math.sqrt(record[TRACE] * spread)
    if doubt < _LARGEST_DOUBT:
        terms = 2.0 * math.sqrt(record[TRACE] * length)
        record[STATE], record[COST], record[DOUBT] = FIRM, record[p * size + p], doubt
        record[DRIFT] = error * (terms + math.sqrt(record[TARGET]))
        record[SLIP] = 2.0 * doubt * terms


@kernel
def has_dependent_rows(record: Floats, size: int) -> bool:
    """Whether the mode seems to have more rows than rank, and so may have a cost worth proving."""
    rank = 0
    for j in range(size - 1):
        rank += record[j * size + j] > 1e-18 * record[TRACE]
    return bool(record[COUNT] > rank)


@fused_loop
def _combine(values: Floats2D, start: int, factors: Floats, out: Floats) -> None:
    last = len(factors) - 1
    for j in range(0, last + 1, 4):  # four columns a pass, the missing ones with factor 0
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        x0, x1 = values[j][start:], values[j1][start:]
        x2, x3 = values[j2][start:], values[j3][start:]
        c0, c1 = factors[j], factors[j1] * (j1 > j)
        c2, c3 = factors[j2] * (j2 > j1), factors[j3] * (j3 > j2)
        for i in range(len(out)):
            total = c0 * x0[i] + c1 * x1[i] + c2 * x2[i] + c3 * x3[i]
            out[i] = total + out[i] if j > 0 else total


@fused_loop
def residuals_and_leverages(
    record: Floats,
    inverse: Floats,
    size: int,
    values: Floats2D,
    start: int,
    residual: Floats,
    leverage: Floats,
) -> None:
    """For a FIRM mode, and the rows from `start` on."""
    for j in range(size):
        _combine(values, start, inverse[j * size : j * size + j + 1], residual)
        if j < size - 1:
            share = 1.0 / record[j * size + j]
            for i in range(len(residual)):
                term = share * residual[i] * residual[i]
                leverage[i] = term + leverage[i] if j > 0 else term

"""From multipliers that nearly balance some columns, to ones that balance them exactly.

Coefficients have no limit, so a dual point that is nearly feasible proves nothing. We show that an
exactly feasible one lies close by. Only the rule for ties can excuse a column from that.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import kernel, summing_loop
from hybridopt.kernels.data import EPS
from hybridopt.search.cones.ties import find_pivots


@kernel
def balance(columns: Floats2D, errors: Floats2D, u: Floats, room: Floats, moves: Floats) -> bool:
    """Whether moving each u[i] by at most moves[i] can make its product with every column 0.

    The columns are the true ones, within `errors` of those given. Lines with more `room` are moved
    first. Ties are decided without regard to it, so that no weight can make one.
    """
    q, count = columns.shape
    pivots = np.empty(q, np.int64)
    rank = find_pivots(columns, errors, pivots)
    lines, size, usual = np.empty(count, np.int64), 0, np.inf
    moves[:] = 0.0
    for line in pivots:
        if line >= 0:
            moves[line], usual = 1.0, min(usual, room[line])
    for i in range(count):
        if moves[i] > 0.0 or room[i] > 8.0 * usual:
            lines[size], size, moves[i] = i, size + 1, 0.0
    # A dependent column is balanced once the others are. Their imbalances go last in each row.
    kept, doubts, at = np.empty((rank, size + 1)), np.empty((rank, size + 1)), 0
    for j in range(q):
        if pivots[j] >= 0:
            for i in range(size):
                kept[at, i], doubts[at, i] = columns[j, lines[i]], 2.0 * errors[j, lines[i]]
            kept[at, size], doubts[at, size] = _imbalance(columns[j], errors[j], u)
            at += 1
    return _bound_moves(kept, doubts, lines[:size], room, moves)


@summing_loop
def _imbalance(column: Floats, errors: Floats, u: Floats) -> tuple[float, float]:
    """The product and its error. `errors` count twice: once for the rounding of their scaling."""
    total = doubt = 0.0
    for i in range(len(u)):
        total += u[i] * column[i]
        doubt += abs(u[i]) * (2.0 * errors[i] + len(u) * EPS * abs(column[i]))
    return total, doubt


@kernel
def _bound_moves(
    columns: Floats2D, errors: Floats2D, lines: Ints, room: Floats, moves: Floats
) -> bool:
    """Elimination on intervals, with no ties, and then back substitution on sizes."""
    rank, size = len(columns), len(lines)
    pivots = np.empty(rank, np.int64)
    for j in range(rank):
        at, best = -1, 0.0
        for i in range(size):
            merit = abs(columns[j, i]) * room[lines[i]]
            if merit > best and abs(columns[j, i]) > 4.0 * errors[j, i]:
                at, best = i, merit
        if at < 0:
            return False
        pivots[j] = at
        for k in range(j + 1, rank):
            factor = columns[k, at] / columns[j, at]
            doubt = errors[k, at] + abs(factor) * errors[j, at]
            doubt = doubt / (abs(columns[j, at]) - errors[j, at]) + EPS * abs(factor)
            for i in range(size + 1):
                columns[k, i] -= factor * columns[j, i]
                errors[k, i] += (abs(factor) + doubt) * errors[j, i] + doubt * abs(columns[j, i])
                errors[k, i] += EPS * (abs(columns[k, i]) + abs(factor * columns[j, i]))
                errors[k, i] *= 1.0 + 8.0 * EPS
            columns[k, at] = errors[k, at] = 0.0  # exactly, with the true factor
    for j in range(rank - 1, -1, -1):
        total, at = abs(columns[j, size]) + errors[j, size], pivots[j]
        for i in pivots[j + 1 :]:
            total += moves[lines[i]] * (abs(columns[j, i]) + errors[j, i])
        moves[lines[at]] = total / (abs(columns[j, at]) - errors[j, at]) * (1 + (rank + 4) * EPS)
    return True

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
    rank = find_pivots(columns, errors, pivots, np.empty((q, q)))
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
    """Choose one line to move for each column, and bound the solution of that square system.

    Elimination gives combinations of the equations that are nearly diagonal. If each has others'
    entries of at most `worst` < 1 times its own, no move exceeds `largest` / (1 - `worst`).
    """
    rank, size, most = len(columns), len(lines), 0.0
    scaled = np.empty((rank, size))
    for line in lines:
        most = max(most, room[line])
    for i, line in enumerate(lines):
        for j in range(rank):
            scaled[j, i] = max(room[line] / most, 1e-6) * columns[j, i]
    pivots, mixing = np.empty(rank, np.int64), np.empty((rank, rank))
    if find_pivots(scaled, np.zeros((rank, size)), pivots, mixing) < rank:
        return False
    others, worst, largest, up = np.zeros(rank), 0.0, 0.0, 1.0 + (2 * rank + 8) * EPS
    for j in range(rank):
        own, needed = 0.0, 0.0
        for k in range(rank + 1):
            i, entry, doubt = pivots[k] if k < rank else size, 0.0, 0.0
            for m in range(rank):
                entry += mixing[j, m] * columns[m, i]
                doubt += abs(mixing[j, m]) * (errors[m, i] + rank * EPS * abs(columns[m, i]))
            if k == j:
                own = abs(entry) - up * doubt
            elif k == rank:
                needed = abs(entry) + doubt
            else:
                others[j] += abs(entry) + doubt
        if not own > 2.0 * others[j]:
            return False
        others[j], moves[lines[pivots[j]]] = up * others[j] / own, up * needed / own
        worst, largest = max(worst, others[j]), max(largest, up * needed / own)
    for j in range(rank):
        moves[lines[pivots[j]]] += up * others[j] * largest / (1.0 - worst)
    return True

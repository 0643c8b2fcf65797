"""The running sums of each mode's rows in a tree search, and the bounds that they give."""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import entry, inlined, kernel
from hybridopt.kernels.moments import cost_at_least
from hybridopt.search.engine.row_table import first_mode

BLOCK = 1024


@kernel
def add_rows(values: Floats2D, masks: Ints, picked: Ints, work: Floats2D, sums: Floats2D) -> None:
    """Add to each mode's sums the picked rows that have it.

    `sums` has a moment vector a mode, one spare entry, and the number of rows. `work` is scratch
    with a row more. Adding in blocks keeps the chains of additions, and so their error, short.
    """
    modes, width = sums.shape
    size, row = columns_in(width), work[modes]
    for first in range(0, len(picked), BLOCK):
        work[:modes] = 0.0
        for i in picked[first : first + BLOCK]:
            k = first_mode(masks[i])
            if k < modes:
                target, at, weight = work[k], 0, values[size, np.uint64(i)]
                for j in range(size):
                    row[j] = values[j, np.uint64(i)]
                    weighted = weight * row[j]
                    for m in range(j + 1):
                        target[np.uint64(at + m)] += weighted * row[m]
                    at += j + 1
                target[width - 1] += 1.0
        for k in range(modes):
            for slot in range(width):
                sums[k, slot] += work[k, slot]


@entry
def sum_runs(values: Floats2D, edges: Ints, sums: Floats2D) -> None:
    masks, picked = np.empty(values.shape[1], np.int64), np.empty(values.shape[1], np.int64)
    for i in range(len(masks)):
        masks[i], picked[i] = 1, i
    work = np.empty((2, sums.shape[1]))
    for run in range(len(sums)):
        rows = picked[edges[run] : edges[run + 1]]
        add_rows(values, masks, rows, work, sums[run : run + 1])


@inlined
def columns_in(width: int) -> int:
    return int(math.sqrt(2.0 * (width - 2)))


@kernel
def set_slack(moments: Floats, error: float, slack: Floats) -> None:
    """The slack for rows in a `Frame`, whose `moment_error` says why this much is enough."""
    last, trace = len(slack) - 1, 0.0
    for j in range(last):
        trace += moments[j * (j + 3) // 2]
    for j in range(last):
        slack[j] = error * trace
    slack[last] = error * (trace + moments[last * (last + 3) // 2])


@kernel
def least_in_cell(moments: Floats, error: float, cell: Floats, work: Floats2D) -> float:
    """A lower bound on the cost v' G v / v[-1]^2 of the summed rows, over a cell.

    With c at most their least cost anywhere, H = G - c e e' is positive semidefinite, where e
    picks v[-1], and the cost is c + v' H v / v[-1]^2. By Cauchy-Schwarz v' H v is at least
    (u' H v)^2 / u' H u for any u, and u' H v is linear in v. Coordinate descent only chooses u.
    """
    size = len(cell) // 2
    last = size - 1
    slack, u, slope = work[size, :size], work[size + 1], work[size + 2]
    set_slack(moments, error, slack)
    least = cost_at_least(moments, slack, work)
    is_inside = least > 0.0 and cell[last] == cell[size + last]
    for j in range(last, -1, -1):
        u[j] = 0.5 * (cell[j] + cell[size + j])
        if least > 0.0 and j < last:  # the best v[j] given the later ones
            best = 0.0
            for m in range(j + 1, size):
                best -= work[m, j] * u[m]
            u[j] = min(max(best, cell[j]), cell[size + j])
            is_inside &= u[j] == best
    if is_inside:
        return least
    at = 0
    for j in range(size):
        for m in range(j + 1):
            work[j, m] = work[m, j] = moments[at + m]
        at += j + 1
    work[last, last] -= least
    for j in range(size):
        total = 0.0
        for m in range(size):
            total += work[j, m] * u[m]
        slope[j] = total
    for _ in range(2):
        for j in range(size):
            if work[j, j] > 0.0 and cell[j] < cell[size + j]:
                step = min(max(u[j] - slope[j] / work[j, j], cell[j]), cell[size + j]) - u[j]
                if step != 0.0:
                    u[j] += step
                    for m in range(size):
                        slope[m] += step * work[j, m]
    cross, square, margin = 0.0, 0.0, 0.0
    for j in range(size):
        cross += min(slope[j] * cell[j], slope[j] * cell[size + j])
        square += slope[j] * u[j]
        margin += 2.0 * slack[j] * max(cell[j] ** 2, cell[size + j] ** 2)
    if cross <= margin:
        return least
    scale = max(cell[last] ** 2, cell[size + last] ** 2)
    return float(least + (cross - margin) ** 2 / ((square + margin) * scale))

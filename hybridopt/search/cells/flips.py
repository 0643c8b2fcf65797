"""The penalty of a stored cell under absolute loss.

A row counts with its size |a| at the cell's centre. If the minimiser gives its residual the other
sign, it should have counted with -|a|, so twice its size is owed. No one mode flips all the rows
that the cell could flip. So the cell is halved a few more times, and the penalty is the most that
the rows owe in any one part.

A row's margin is its least value in a part, measured towards its sign at the centre. It can flip
only where that is at most 0. MOST_HALVINGS additions to it are off by at most 8 times SINGLE_EPS
times the row's size, and the blur has more than that to spare.
"""

import numpy as np

from hybridopt.core.types import Floats, Singles, Singles2D
from hybridopt.kernels.compiler import hot_loop, kernel, summing_loop
from hybridopt.search.cells.row_losses import IS_NEAR, SIZE, SWING
from hybridopt.search.cells.rows import BLUR, SINGLE_EPS, ShortRows

MOST_HALVINGS = 10
_MOST_ENTRIES = 1 << 20  # that the passes over the rows may read for one cell
# Rows of the scratch `lanes`, after the measured cell's. The margins follow, one row a depth.
_SIGN, _OWED, _MARGINS = range(IS_NEAR, IS_NEAR + 3)
SCRATCH_ROWS = _MARGINS + MOST_HALVINGS + 1


@kernel
def halvings_for(rows: ShortRows) -> int:
    """Beyond two or three for each side, the penalty hardly falls."""
    halvings = min(5 * (len(rows.spread) - 1) // 2, MOST_HALVINGS)
    while halvings > 1 and rows.table.shape[1] << halvings > _MOST_ENTRIES:
        halvings -= 1
    return halvings


@kernel
def most_owed(
    rows: ShortRows, centre: Floats, radii: Floats, enough: float, lanes: Singles2D
) -> float:
    """The penalty of the cell that is measured in `lanes`; infinity if over `enough`."""
    halvings = halvings_for(rows)
    axes, steps = np.empty(halvings, np.int64), np.empty(halvings)
    halves = radii.copy()
    for depth in range(halvings):
        axis = 0
        for j in range(len(halves)):
            axis = j if halves[j] * rows.pull[j] > halves[axis] * rows.pull[axis] else axis
        axes[depth], steps[depth] = axis, halves[axis]
        halves[axis] *= 0.5
    _begin(rows.table, centre, lanes)

    # Depth first, the half that owes more first. A part never owes less than its own parts.
    waiting, taken = np.zeros(halvings), np.zeros(halvings + 1)
    most, depth = 0.0, 0
    while depth >= 0:
        before = max(depth - 1, 0)
        step = np.float32(taken[before] if depth > 0 else 0.0)
        columns = rows.table[axes[before]], rows.table[axes[depth]]
        upper, lower = _halve(lanes, depth, step, np.float32(steps[depth]), columns)
        if not upper + lower < np.inf:
            return np.inf
        if depth + 1 == halvings:
            most = max(most, upper, lower)
            if most > enough:
                return np.inf
        elif max(upper, lower) > most:
            waiting[depth] = min(upper, lower)
            taken[depth] = steps[depth] if upper > lower else -steps[depth]
            depth += 1
            continue
        while depth >= 0 and not waiting[depth] > most:
            waiting[depth], depth = 0.0, depth - 1
        if depth >= 0:
            waiting[depth], taken[depth], depth = 0.0, -taken[depth], depth + 1
    return most * (1.0 + (len(lanes[0]) + 4) * SINGLE_EPS)


@hot_loop
def _begin(table: Singles2D, centre: Floats, lanes: Singles2D) -> None:
    """A row of size 0 has no known sign. It gets the sign 0, and so flips in every part."""
    signs, owed, margins, blur = lanes[_SIGN], lanes[_OWED], lanes[_MARGINS], table[BLUR]
    sizes, swing, signs[:] = lanes[SIZE], lanes[SWING], 0
    for j in range(len(centre)):
        column, factor = table[j], np.float32(centre[j])
        for i in range(len(signs)):
            signs[i] += factor * column[i]
    for i in range(len(signs)):
        signs[i] = np.float32(1.0 if signs[i] > 0 else -1.0) if sizes[i] > 0 else 0
        owed[i], margins[i] = 2 * (sizes[i] + blur[i]), sizes[i] - swing[i]


@summing_loop
def _halve(
    lanes: Singles2D,
    depth: int,
    taken: np.float32,
    step: np.float32,
    columns: tuple[Singles, Singles],
) -> tuple[float, float]:
    """Enter the half `taken` along one column; return what its halves along the other owe."""
    signs, owed, (entered, halved) = lanes[_SIGN], lanes[_OWED], columns
    before, margins = lanes[_MARGINS + depth], lanes[_MARGINS + depth + 1]
    upper = lower = np.float32(0.0)
    for i in range(len(owed)):
        margin = before[i] + max(taken * signs[i] * entered[i], 0)
        margins[i], move, due = margin, step * signs[i] * halved[i], owed[i]
        upper += 0 if margin + max(move, 0) > 0 else due
        lower += 0 if margin + max(-move, 0) > 0 else due
    return float(upper), float(lower)

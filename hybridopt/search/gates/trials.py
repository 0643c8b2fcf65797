"""For two modes and squared loss: gates in a cell that the search can price from its sums."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import inlined, kernel
from hybridopt.kernels.moments import cost_at_least
from hybridopt.search.engine.cell_state import Rules, Scratch
from hybridopt.search.engine.cells import middle, side
from hybridopt.search.engine.mode_sums import add_rows, columns_in, set_slack
from hybridopt.search.engine.row_table import RowTable

_EITHER_MODE = 3


@inlined
def _lead(points: Floats2D, at: int, duel: Floats, entry_error: float) -> float:
    """The duel's value on a row, or 0 if rounding could change its sign."""
    value, norm = 0.0, 0.0
    for j in range(len(duel)):
        value += duel[j] * points[j, at]
        norm += abs(points[j, at])
    return value if abs(value) > 16.0 * len(duel) * entry_error * norm else 0.0


@kernel
def add_by_centre(
    points: Floats2D,
    table: RowTable,
    active: int,
    known: int,
    duel: Floats,
    entry_error: float,
    work: Scratch,
) -> bool:
    """Add the undecided rows to `work.sums` as `duel` labels them; False if it leaves a tie."""
    masks, doubtful, count, is_clear = table.masks, table.picked[known:], 0, True
    for i in range(active):
        if masks[i] == _EITHER_MODE:
            lead = _lead(points, i, duel, entry_error)
            is_clear &= lead != 0.0
            masks[i], doubtful[count], count = 2 if lead > 0.0 else 1, i, count + 1
    add_rows(table.values, masks, doubtful[:count], 0, work.blocks, work.sums)
    for i in doubtful[:count]:
        masks[i] = _EITHER_MODE
    return is_clear


@kernel
def move_to_labels(
    points: Floats2D, table: RowTable, rows: int, cell: Floats, duel: Floats, entry_error: float
) -> bool:
    """Try to move `duel` within the cell until it gives the first `rows` rows their labels."""
    size = len(duel)
    for _ in range(30):
        wrong = 0
        for i in range(rows):
            sign = 1.0 if table.masks[i] == 2 else -1.0
            lead = sign * _lead(points, i, duel, entry_error)
            if lead <= 0.0:
                wrong, swing = wrong + 1, 0.0
                for j in range(size):
                    swing += side(cell, j) * abs(points[j, i])
                for j in range(size):
                    step = (0.02 - 1.5 * lead / swing) * side(cell, j) * np.sign(points[j, i])
                    duel[j] = min(max(duel[j] + sign * step, cell[j]), cell[size + j])
        if wrong == 0:
            return True
    return False


@kernel
def cost_at_most(rules: Rules, error: float, scratch: Scratch) -> float:
    """At least the cost of the labeling that is in `scratch.sums`; inf if it is not allowed."""
    sums, work = scratch.sums, scratch.work
    size, total = columns_in(sums.shape[1]), 0.0
    slack = work[size, :size]
    for mode in range(2):
        set_slack(sums[mode], -error, slack)  # added, so the matrix lies above the true one
        if sums[mode, -1] < rules.min_size:
            return np.inf
        total += cost_at_least(sums[mode], slack, work)
    return total


@inlined
def centre_of(cell: Floats, duel: Floats) -> None:
    for j in range(len(duel)):
        duel[j] = middle(cell, j)

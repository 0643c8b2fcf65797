"""A store of cells, as a tree of halves, each with its integers and penalty by `row_losses.py`.

Those do not depend on the other modes, so they are computed once for all nodes that share a cell.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints, Ints2D, Shorts2D, Singles2D
from hybridopt.kernels.compiler import hot_loop, inlined, kernel, summing_loop
from hybridopt.kernels.data import L2
from hybridopt.kernels.intrinsics import LARGEST_SHORT
from hybridopt.search.cells import row_losses as rules
from hybridopt.search.cells.bounds import scale_range
from hybridopt.search.cells.flips import SCRATCH_ROWS, most_owed
from hybridopt.search.cells.row_losses import SIZE, SWING
from hybridopt.search.cells.rows import SHARE, ShortRows, aligned
from hybridopt.search.engine.cells import dependent_on, halve, middle, side

# Positions in `Store.facts`. The upper half follows the lower one. NEED estimates how much of the
# bound the cell's width costs. POSSIBLE counts the rows that a cell at infinity can have.
LOWER_HALF, AXIS, PENALTY, NEED, POSSIBLE = range(5)
UNSPLIT, TOO_SMALL = 0, -1
# The first places in the store hold no cell: one is never any row's least, and one is scratch.
NO_CELL, SPARE, FIRST_FACE = range(3)

# A cell that touches infinity may be stuck on a near tie, which only the full bounds can resolve.
_SHORTEST_SIDE, _SHORTEST_SIDE_AT_INFINITY = 2.0**-16, 2.0**-11
LARGEST_SCALE = 1e30  # single precision holds it, and a smaller scale only lowers the bound


class Store(NamedTuple):
    losses: Shorts2D  # (cell, row)
    facts: Floats2D  # (cell, field)
    cells: Floats2D
    used: Ints  # one entry: how many places are taken
    cost: Floats  # one entry: the cost that `ShortRows.units` stands for
    # Scratch:
    lanes: Singles2D
    centre: Floats
    radii: Floats
    path: Ints2D


def new_store(rows: ShortRows, modes: int, size_in_bytes: int) -> Store:
    """Memory is only taken as it is used."""
    size, padded = len(rows.spread), rows.table.shape[1]
    levels = modes * round(np.log2(4 * rows.extent / _SHORTEST_SIDE).sum())
    places = max(size_in_bytes // (2 * padded + 16 * size + 40), 4 * levels + size)
    return Store(
        losses=aligned((places, padded), np.uint16),
        facts=np.empty((places, 5)),
        cells=np.empty((places, 2 * size)),
        used=np.array([places]),
        cost=np.zeros(1),
        lanes=aligned((SCRATCH_ROWS, padded), np.float32),
        centre=np.empty(size),
        radii=np.empty(size),
        path=np.empty((levels, 6 + 2 * modes), np.int64),
    )


@kernel
def clear(rows: ShortRows, store: Store, cost: float) -> None:
    size = len(rows.spread)
    store.losses[NO_CELL], store.used[0], store.cost[0] = LARGEST_SHORT, FIRST_FACE + size, cost
    for face in range(size):
        cell = store.cells[FIRST_FACE + face]
        for j in range(size):
            cell[j], cell[size + j] = -rows.extent[j], rows.extent[j]
        cell[face] = cell[size + face] = 1.0
        store.facts[FIRST_FACE + face, POSSIBLE] = 0
        _evaluate(rows, store, FIRST_FACE + face)


@kernel
def add_halves(rows: ShortRows, store: Store, whole: int) -> int:
    lower = store.used[0]
    store.used[0], store.facts[whole, LOWER_HALF] = lower + 2, lower
    for at in (lower, lower + 1):
        store.cells[at], store.facts[at] = store.cells[whole], store.facts[whole]
        halve(store.cells[at], int(store.facts[whole, AXIS]), at > lower)
        _evaluate(rows, store, at)
    return int(lower)


@kernel
def _evaluate(rows: ShortRows, store: Store, at: int) -> None:
    """How a cell is halved does not depend on the cutoff, so that the tree is always the same."""
    cell, facts, radii, long = store.cells[at], store.facts[at], store.radii, rows.long
    width, axis, unknown = 0.0, 0, 0.0
    for j in range(len(radii)):
        store.centre[j], radii[j] = middle(cell, j), 0.5 * side(cell, j)
        width += rows.spread[j] * radii[j] ** 2
    # A long side matters only to the rows off the hyperplane, so it need not be halved early.
    if rows.extent[long] > 1.0 and rows.spread[long] * radii[long] ** 2 > 0.8 * width:
        unknown, radii[long], width = radii[long], 0.0, width - rows.spread[long] * radii[long] ** 2
    for j in range(len(radii)):
        axis = j if radii[j] * rows.pull[j] > radii[axis] * rows.pull[axis] else axis
    rules.measure(rows, store.centre, radii, unknown, store.lanes)
    smallest, largest = scale_range(cell)
    in_doubt = _share_in_doubt(rows, store.lanes, np.float32(unknown)) if unknown > 0.0 else 0.0
    if in_doubt * rows.typical * largest**2 > 0.3 * rows.units * width:
        axis = long
    is_wide = width > (16.0 * rows.noise) ** 2
    is_wide &= side(cell, axis) > (_SHORTEST_SIDE if smallest > 0.0 else _SHORTEST_SIDE_AT_INFINITY)
    facts[AXIS], facts[LOWER_HALF] = axis, UNSPLIT if is_wide else TOO_SMALL
    facts[PENALTY], need = _apply_a_rule(rows, store, at, width, unknown)
    facts[NEED] = max(need, in_doubt)


@kernel
def _apply_a_rule(
    rows: ShortRows, store: Store, at: int, width: float, unknown: float
) -> tuple[float, float]:
    """Returns the penalty and the need. The choice of the rule is a matter of speed alone."""
    out, lanes, loss = store.losses[at], store.lanes, rows.data.loss
    unit = store.cost[0] / rows.units
    smallest, largest = scale_range(store.cells[at])
    at_centre = min(1.0 / ((0.5 * (smallest + largest)) ** loss * unit), LARGEST_SCALE)
    at_worst = min(1.0 / (largest**loss * unit), LARGEST_SCALE)
    if loss == L2 and width * at_centre < (4.0 if smallest == 1.0 else 1.0) * rows.units:
        rules.stationary_squares(rows.table, lanes, np.float32(at_centre), out)
        penalty = at_centre * rules.largest_squares(rows, store.radii, lanes)
        return penalty, 1.3 * penalty
    ratio = np.float32(min(largest / smallest, 1e6))
    whole, lost = rules.worst_case(rows, lanes, at_centre, at_worst, ratio, out)
    if loss != L2 and smallest > 0.0 and unknown == 0.0:
        if width < rows.handover * (0.5 * (smallest + largest)) ** 2:
            return 0.0, 0.0
        owed = most_owed(rows, store.centre, store.radii, 2.0 * lost / at_centre, lanes)
        if owed < np.inf:
            rules.stationary_sizes(lanes, np.float32(at_centre), out)
            return at_centre * owed, at_centre * owed
    # A row is impossible if it alone would cost more than the cutoff.
    is_redundant = smallest == 0.0 and _is_redundant(
        rows, store, at, np.float32((1.01 * rows.units / at_worst) ** (1.0 / loss))
    )
    # What is lost levels off in a large cell, whose need for halving does not.
    return -np.inf if is_redundant else 0.0, -0.75 * whole * math.log(1.0 - 0.999 * lost / whole)


@summing_loop
def _share_in_doubt(rows: ShortRows, lanes: Singles2D, unknown: np.float32) -> float:
    """The part of the rows that may have no loss, mainly because of the long side."""
    sizes, swing, long, share = lanes[SIZE], lanes[SWING], rows.table[rows.long], rows.table[SHARE]
    total = np.float32(0.0)
    for i in range(len(sizes)):
        total += share[i] * ((sizes[i] <= swing[i]) & (unknown * abs(long[i]) > swing[i]))
    return float(total)


@inlined
def _is_possible(size: np.float32, swing: np.float32, limit: np.float32) -> bool:
    return not size - swing > limit


@hot_loop
def _is_redundant(rows: ShortRows, store: Store, at: int, limit: np.float32) -> bool:
    """Whether the search can do without a cell whose possible rows all lie on a hyperplane.

    If a column is a combination of earlier ones on a mode's rows, its coefficient can be made 0 at
    no cost. So some minimiser has all such coefficients at 0, and the search looks for that one.
    """
    data, sizes, swing, count = rows.data, store.lanes[SIZE], store.lanes[SWING], 0
    for i in range(len(data.y)):
        count += _is_possible(sizes[i], swing[i], limit)
    before, store.facts[at, POSSIBLE] = store.facts[at, POSSIBLE], count
    if count != before or count == len(data.y):  # halving still helps, or has not begun to
        return False
    possible, count = np.empty(len(data.y), np.int64), 0
    for i in range(len(data.y)):
        possible[count] = i
        count += _is_possible(sizes[i], swing[i], limit)
    dependent = dependent_on(data.A, data.offset, data.noise, possible[:count])
    cell, size = store.cells[at], len(rows.spread)
    nonzero = 0
    for j in range(size - 1):
        nonzero |= int(cell[j] * cell[size + j] > 0.0) << j
    return dependent & nonzero != 0

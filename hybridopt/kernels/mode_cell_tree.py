"""Depth-first search over a cell for each mode, for switching and saturated problems.

A node stands for the fits whose modes lie in its cells and give each retired row its label. Its
bound adds the retired rows' least cost in the cells to each other row's own least loss. The
children of a node cover it, up to changes that keep the cost.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Ints

from . import cell_state as cs
from . import cells as cl
from . import stack as st
from ._jit import lean, lean_entry
from .cell_state import Rules, Scratch
from .chords import share_rows
from .data import EPS, L0, L1, L2, Data, row_loss
from .mode_cell_bounds import absorb, classify, cost_at_centres, least_cost
from .row_branching import branch_on_conflict, branch_on_row, exact_bound, worst_fitted
from .row_table import Table, ban_impossible, move_to, pick_known, retire
from .stack import Stack, add_child, next_child
from .sweep import sweep


@lean_entry
def search_mode_cells(
    data: Data,
    rules: Rules,
    table: Table,
    stack: Stack,
    scratch: Scratch,
    cutoff: float,
    to_beat: float,
    work: int,
    nodes: int,
) -> int:
    """Discard nodes that reach `cutoff`, until there is news or the work or nodes are used up."""
    cursor, price = stack.cursor, row_loss(np.inf, rules.loss, rules.epsilon)
    cursor[st.WORK] = cursor[st.NODES] = 0
    while cursor[st.WORK] < work and cursor[st.NODES] < nodes:
        option = next_child(stack, cutoff)
        if option < 0:
            return -option
        depth = cursor[st.DEPTH] + 1
        node, costs = stack.marks[depth], stack.costs[depth]
        units, cells, sums = stack.units[depth], stack.cells[depth], stack.sums[depth]
        by_rows = node[st.KIND] >= st.ROW or rules.few_rows >= len(data.y)
        if node[st.KIND] >= st.ROW:
            weight = _assign(table, node, option, cells, sums, rules, scratch)
            costs[st.SPENT] += weight * price if weight > 0.0 else 0.0
            costs[st.SETTLED] += weight * price if weight > 0.0 else 0.0
        else:
            _narrow(node, option, cells, units)

        active, room = node[st.ACTIVE], cutoff - costs[st.SETTLED]
        swept = _swept_axis(rules, units[0], cells[0]) if not by_rows else -1
        if swept >= 0:
            cursor[st.WORK] += 150 + active * 3
            if not sweep(table.values, active, cells[0], swept, rules, room / price, scratch):
                continue
        scanned = classify(table, active, node[st.LEVEL], cells, units, rules, room, scratch)
        cursor[st.WORK] += 150 * len(units) + abs(scanned) * (1 + len(units) * cells.shape[1] // 8)
        if scanned < 0:
            continue
        report, known = scratch.report, pick_known(table.masks, active, table.picked)
        cursor[st.WORK] += known * (8 + sums.shape[1])
        absorb(table, table.picked[:known], cells, sums, rules, not by_rows, scratch)
        costs[st.SPENT] += report[cs.OUTLIERS] * price if report[cs.OUTLIERS] > 0.0 else 0.0
        error = rules.moment_error + depth * EPS
        room = cutoff - costs[st.SPENT] - report[cs.DOUBTFUL_LEAST]
        summed = scratch.sums if rules.loss == L1 else sums
        least = least_cost(cells, summed, rules.loss, error, room, scratch.work)
        if least >= room:
            continue
        bound = costs[st.SPENT] + least + report[cs.DOUBTFUL_LEAST]
        # The bound of a watched row may not be added to its own least loss in a child.
        costs[st.SETTLED] = costs[st.SPENT] + (0.0 if rules.loss == L1 else least)
        costs[st.BOUND] = max(costs[st.BOUND], bound)

        ambiguous = active - known
        node[st.STALL] *= ambiguous == node[st.AMBIGUOUS]
        node[st.AMBIGUOUS] = ambiguous
        outcome, row = st.PAUSED, -1
        is_finite = not by_rows and node[st.LEVEL] == 0 and _centres(cells, scratch.theta)
        if is_finite:
            at_centre = cost_at_centres(cells, sums, rules.loss, error, scratch.work)
            if costs[st.SPENT] + at_centre + report[cs.DOUBTFUL_AT_CENTRE] < to_beat:
                outcome = st.FOUND
        length = cl.widest_side(cells, units, rules.reach, swept, 0, node)
        if not by_rows and length > 8 * rules.blur and _keeps_halving(node, rules, len(data.y)):
            _branch_on_cell(data, table, node, cells, units, rules.guide, length)
        elif rules.loss != L0:
            if ambiguous == 0 or rules.loss == L1:
                cursor[st.WORK] += len(data.y) * cells.shape[1] * (30 if rules.loss == L1 else 4)
                report[cs.REPORTED] = costs[st.SPENT] + exact_bound(data, table, scratch.theta)
                bound = report[cs.REPORTED] + report[cs.DOUBTFUL_LEAST]
                costs[st.BOUND], outcome = max(costs[st.BOUND], bound), st.PAUSED
                if costs[st.BOUND] >= cutoff:
                    continue
                if ambiguous == 0:
                    return st.LEAF
            at = worst_fitted(data, table, active, scratch.theta, rules.loss == L1)
            row = branch_on_row(table, at, node, units, sums)
        else:
            node[st.KIND] = st.CONFLICT
        node[st.ACTIVE] = retire(table, known, active)
        within_reach = bound + report[cs.DOUBTFUL_AT_CENTRE] - report[cs.DOUBTFUL_LEAST]
        if is_finite and rules.loss == L2 and within_reach >= cutoff:
            cursor[st.WORK] += (150 + ambiguous * cells.shape[1] // 2) * len(units)
            rest = costs[st.SPENT] + report[cs.DOUBTFUL_LEAST]
            rest += share_rows(table, ambiguous, cells, sums, rules, scratch)
            rest += least_cost(cells, scratch.sums, L2, 5 * error, cutoff - rest, scratch.work)
            costs[st.BOUND] = max(costs[st.BOUND], rest)
        if row >= 0:
            move_to(table, row, node[st.ACTIVE] - 1)
        if node[st.KIND] == st.CONFLICT:
            outcome, report[cs.REPORTED] = st.PAUSED, costs[st.SPENT]
            if branch_on_conflict(
                data, table, node, cutoff - costs[st.SPENT], scratch.theta, cursor
            ):
                return st.LEAF
        cursor[st.DEPTH] = depth
        if outcome != st.PAUSED:
            return outcome
    return st.PAUSED


@lean
def _narrow(node: Ints, option: int, cells: Floats, units: Ints) -> None:
    unit = node[st.UNIT]
    if node[st.KIND] == st.FACES:
        cl.open_face(cells[unit], units[unit], option, 1.0)
    elif node[st.KIND] == st.HALVES:
        for k in range(node[st.GROUP]):
            cl.halve(cells[unit + k], node[st.AXIS], k >= node[st.GROUP] - option)


@lean
def _swept_axis(rules: Rules, unit: Ints, cell: Floats) -> int:
    axis = int(unit[cl.FACE] == 0)
    if unit[cl.FACE] == cl.WHOLE or rules.epsilon == np.inf or axis == len(rules.reach) - 1:
        return -1
    # Once a cell is about as narrow as the tube, the inliers' own cost matters more than a count.
    shortest = 0.0 if rules.loss == L0 else 8.0 * rules.epsilon / rules.reach[axis]
    return axis if cl.side(cell, axis) > max(shortest, 1e3 * rules.blur) else -1


@lean
def _assign(
    table: Table, node: Ints, option: int, cells: Floats, sums: Floats, rules: Rules, work: Scratch
) -> float:
    """Retire the rows that this child decides; return the weight of its outlier, if it has one."""
    label = option
    if node[st.KIND] == st.CONFLICT:  # the first `option` rows are inliers, and the next is not
        for _ in range(option):
            node[st.ACTIVE] -= 1
            table.masks[node[st.ACTIVE]] = 1
        label = 1
    node[st.ACTIVE] -= 1
    at = table.picked[0] = node[st.ACTIVE]
    table.masks[at] = 1 << label
    absorb(table, table.picked[:1], cells, sums, rules, False, work)
    return float(table.values[cells.shape[1] // 2, at]) if label == len(sums) else 0.0


@lean
def _centres(cells: Floats, theta: Floats) -> bool:
    """The coefficients at the cells' centres; False if a cell reaches infinity."""
    p = theta.shape[1]
    for k in range(len(theta)):
        if cells[k, p] * cells[k, -1] <= 0.0:
            return False
        for j in range(p):
            theta[k, j] = -cl.middle(cells[k], j) / cl.middle(cells[k], p)
    return True


@lean
def _keeps_halving(node: Ints, rules: Rules, rows: int) -> bool:
    """Halving never ends at a tie, so it stops once it has cost about as much as rows would."""
    if node[st.AMBIGUOUS] == 0:
        return False
    if rules.loss == L0:
        return bool(node[st.STALL] < len(rules.reach) + math.log2(rows / node[st.AMBIGUOUS]))
    return bool(node[st.AMBIGUOUS] > rules.few_rows + node[st.STALL])


@lean
def _branch_on_cell(
    data: Data, table: Table, node: Ints, cells: Floats, units: Ints, guide: Floats, length: float
) -> None:
    k, size = node[st.UNIT], cells.shape[1] // 2
    unit, cell = units[k], cells[k]
    # Near infinity a mode can hold only rows on one hyperplane, and halving decides none of them.
    # Only its restriction to that hyperplane matters, so that is searched afresh.
    is_stuck = unit[cl.IDLE] >= size - 1 and cell[size - 1] * cell[-1] <= 0.0
    if is_stuck and length <= cl.SMALL_SIDE:
        pins = cl.pins_for(data.A, data.offset, data.noise, table, len(table.ids), 1 << k)
        unit[cl.IDLE] = 0
        if pins & ~unit[cl.PINS]:
            node[st.LEVEL] += 1
            ban_impossible(table, node[st.ACTIVE], node[st.LEVEL])
            unit[cl.PINS], length = pins, np.inf
    if length == np.inf:
        # Modes can be renumbered, so fresh ones take their faces in order.
        is_ordered = k > 0 and unit[cl.PINS] == 0 and node[st.LEVEL] == 0
        node[st.KIND], first = st.FACES, cl.face_of(guide[k])
        for face in range(size - 1, max(units[k - 1, cl.FACE], 0) - 1 if is_ordered else -1, -1):
            if not (unit[cl.PINS] >> face) & 1:
                add_child(node, face, face == first)
        return
    # For the same reason, of modes with equal cells only the number in each half matters.
    group = 1
    while k + group < len(units) and _are_alike(cells, units, k, k + group):
        group += 1
    for member in range(k, k + group):
        units[member, cl.IDLE] += 1
    node[st.GROUP] = group
    node[st.STALL] += length <= cl.SMALL_SIDE
    cl.branch_on_halves(node, cell, unit[cl.FACE], guide[k], group)


@lean
def _are_alike(cells: Floats, units: Ints, first: int, second: int) -> bool:
    """Unpinned modes with equal cells have always had equal cells, and so hold no row yet."""
    alike = units[first, cl.PINS] == 0 and units[second, cl.PINS] == 0
    for entry in range(cells.shape[1]):
        alike &= cells[first, entry] == cells[second, entry]
    return bool(alike)

"""Depth-first search over a cell for each duel of a PWA gate.

A node stands for the gates whose duels lie in its cells and give each retired row its label. Its
bound fits each mode to the rows that are known to be its own. The duels vary freely, so a leaf may
have no gate, and the caller must check.
"""

import numpy as np

from hybridopt.core.types import Floats2D
from hybridopt.kernels.compiler import entry
from hybridopt.kernels.data import EPS, L1, L2, Data
from hybridopt.search.engine import cell_state as cs
from hybridopt.search.engine import cells as cl
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import Rules, Scratch
from hybridopt.search.engine.row_branching import branch_on_row, exact_bound, worst_fitted
from hybridopt.search.engine.row_table import WATCHED, RowTable, move_to, pick_known, retire
from hybridopt.search.engine.stack import Stack, next_child
from hybridopt.search.gates.bounds import absorb, can_fill, classify, least_cost
from hybridopt.search.gates.branching import (
    branch_on_cell,
    first_by_rows,
    halve_instead,
    narrow,
    pick_twins,
    pin_if_flat,
)
from hybridopt.search.gates.doubtful_rows import cost_with_doubtful
from hybridopt.search.gates.trials import add_by_centre, centre_of, cost_at_most, move_to_labels


@entry
def search_gate_cells(
    data: Data,
    gate: Data,
    rules: Rules,
    table: RowTable,
    points: Floats2D,
    stack: Stack,
    scratch: Scratch,
    cutoff: float,
    to_beat: float,
    work: int,
    nodes: int,
) -> int:
    """Discard nodes that reach `cutoff`, until a leaf or until the work or nodes are used up.

    `points` is the gate's part of the table. A gate that costs less than `to_beat` becomes the
    guide, and lowers the cutoff to the report's OWN_CUTOFF.
    """
    cursor, report, n = stack.cursor, scratch.report, len(data.y)
    duel = scratch.lanes[-1][: len(points)]
    cursor[st.WORK] = cursor[st.NODES] = 0
    report[cs.OWN_CUTOFF] = np.inf
    is_plain = len(scratch.sums) == 2 and data.loss == L2 and data.upper[0] == np.inf
    while cursor[st.WORK] < work and cursor[st.NODES] < nodes:
        option = next_child(stack, cutoff)
        if option < 0:
            return -option
        depth = cursor[st.DEPTH] + 1
        node, costs = stack.marks[depth], stack.costs[depth]
        units, cells, sums = stack.units[depth], stack.cells[depth], stack.sums[depth]
        by_rows = node[st.KIND] == st.ROW or rules.few_rows >= n
        if node[st.KIND] == st.ROW:
            count = pick_twins(gate.A, table, node[st.ACTIVE], option)
            absorb(table, table.picked[:count], sums, scratch)
            node[st.ACTIVE] = retire(table, count, node[st.ACTIVE])
        else:
            narrow(node, option, cells, units)

        active, level = node[st.ACTIVE], node[st.LEVEL]
        cursor[st.WORK] += 300 * len(sums) + active * (1 + len(units) * len(points) // 3)
        watched = 0 if by_rows else WATCHED
        if not classify(
            points, table, active, level, cells, units, rules.entry_error, watched, scratch
        ):
            continue
        if rules.min_size > 0 and not can_fill(table.masks[:active], sums, rules.min_size):
            continue
        known = pick_known(table.masks, active, table.picked)
        absorb(table, table.picked[:known], sums, scratch)
        ambiguous, error = active - known, rules.moment_error + depth * EPS
        if ambiguous < node[st.AMBIGUOUS] or node[st.KIND] == st.ROW:
            bound, fits = least_cost(data, table, sums, error, cutoff, scratch)
            # Not worth trying unless the undecided rows, at thrice the mean cost, would be enough.
            if (
                data.loss == L2
                and ambiguous > 0
                and 0 < cutoff - bound < 3 * cutoff * ambiguous / n
            ):
                cursor[st.WORK] += (200 + active * 2) * len(sums)
                bound = max(bound, cost_with_doubtful(table, active, sums, rules, error, scratch))
            costs[st.BOUND], node[st.STALL] = max(costs[st.BOUND], bound), 0
            cursor[st.WORK] += fits * (2000 + n * len(data.A) * (30 if data.loss == L1 else 4))
        cursor[st.WORK] += known * (8 + sums.shape[1])
        if costs[st.BOUND] >= cutoff:
            continue
        is_tried = is_plain and level == 0 and units[0, cl.FACE] != cl.WHOLE
        # Worth trying only if the undecided rows, at the others' mean cost, would not spoil it.
        if is_tried and (sums[0, -2] + sums[1, -2]) * n < to_beat * (n - ambiguous):
            cursor[st.WORK] += 100 + ambiguous * (8 + sums.shape[1])
            centre_of(cells[0], duel)
            if not by_rows:
                has_gate = add_by_centre(
                    points, table, active, known, duel, rules.entry_error, scratch
                )
            else:
                rows = stack.marks[first_by_rows(stack), st.ACTIVE]
                has_gate = ambiguous == 0 and move_to_labels(
                    points, table, rows, cells[0], duel, rules.entry_error
                )
            cost = cost_at_most(rules, error, scratch) if has_gate else np.inf
            # Half the gap's leeway takes in the leaves that only rounding keeps below the cutoff.
            if cost * (1.0 + rules.closing) < 2.0 * to_beat:
                to_beat = report[cs.OWN_CUTOFF] = cost * rules.closing
                cutoff = min(cutoff, to_beat)
                scratch.found[:] = rules.guide[0] = duel
        if ambiguous == 0:
            if costs[st.BOUND] >= cutoff or (
                is_tried and by_rows and halve_instead(stack, rules, n)
            ):
                continue
            cursor[st.WORK] += n * len(data.A) * 8
            report[cs.REPORTED] = exact_bound(data, table, scratch.theta)
            if report[cs.REPORTED] < cutoff:
                return st.LEAF
            continue

        node[st.AMBIGUOUS], row = ambiguous, -1
        length = cl.widest_side(cells, units, rules.reach, -1, len(points), node)
        if not by_rows and ambiguous > rules.few_rows:
            length = pin_if_flat(gate, table, node, units, length)
        if (
            by_rows
            or length <= 8 * rules.entry_error
            or ambiguous <= rules.few_rows + node[st.STALL] // 2
        ):
            at = worst_fitted(data, table, active, scratch.theta, False)
            row = branch_on_row(table, at, node, units, sums)
        else:
            branch_on_cell(node, cells, units, rules.guide, length)
        node[st.ACTIVE] = retire(table, known, active)
        if row >= 0:
            move_to(table, row, node[st.ACTIVE] - 1)
        cursor[st.DEPTH] = depth
    return st.PAUSED

"""Depth-first search for modes that hold every row in their tubes.

A node gives some rows to modes, and keeps for each mode a fit that holds its rows. If those fits
hold all the other rows too, they are a solution. If not, a row that they miss goes to each mode in
turn, or opens the next one. A child is dropped only when `find_conflict` proves that no tube holds
the mode's rows, so every solution lies below some node, which has opened no more modes than it
has. That count is the node's bound. The depth grows with the coefficients, hardly with the rows.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints2D
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.consensus import find_conflict
from hybridopt.kernels.data import Data
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cell_state import REPORTED, Scratch
from hybridopt.search.engine.stack import Stack, add_child, next_child

# In `marks`: the row that a node branches on, and the mode that its parent's row got.
BRANCH_ROW, MODE = st.AXIS, st.GROUP

# Most nodes miss one of the first few rows, which the caller has shuffled.
_FIRST_ROWS = 48


@entry
def search_covers(
    data: Data, stack: Stack, scratch: Scratch, cutoff: float, work: int, nodes: int
) -> int:
    """Search until there is a LEAF or the work is done. `Stack.cells` holds the modes' fits."""
    cursor, marks, costs, _, cells, _ = stack
    p = len(data.A)
    members, conflict = np.empty(len(marks), np.int64), np.empty(p + 1, np.int64)
    cursor[st.NODES] = cursor[st.WORK] = 0
    while cursor[st.WORK] < work and cursor[st.NODES] < nodes:
        mode = next_child(stack, cutoff)
        if mode < 0:
            return -mode
        depth = cursor[st.DEPTH] + 1
        node, theta = marks[depth], cells[depth]
        node[MODE] = mode
        opened = max(int(costs[depth, st.BOUND]), mode + 1)
        costs[depth, st.BOUND] = opened
        if opened >= cutoff:
            continue
        count = 0
        for level in range(depth):
            members[count] = marks[level, BRANCH_ROW]
            count += marks[level + 1, MODE] == mode
        cursor[st.WORK] += 1500 + 30 * p * p * (p + count)
        if find_conflict(data, members[:count], theta[mode], conflict) > 0:
            continue
        row, scanned = _missed_row(data, theta[:opened], marks[:depth])
        cursor[st.WORK] += scanned * opened * p
        if row < 0:
            scratch.theta[:opened] = theta[:opened]
            scratch.report[REPORTED] = opened
            return st.LEAF
        node[st.KIND], node[BRANCH_ROW], closest = st.ROW, row, np.inf
        if opened + 1 < cutoff:
            add_child(node, opened, False)
            closest = 3.0 * data.epsilon
        for k in range(opened):
            size = _distance(data, theta[k], row)
            add_child(node, k, size < closest)
            closest = min(closest, size)
        cursor[st.DEPTH] = depth
    return st.PAUSED


@kernel
def _distance(data: Data, theta: Floats, row: int) -> float:
    residual = data.y[row]
    for j in range(len(theta)):
        residual -= theta[j] * data.A[j, row]
    return float(abs(residual))


@kernel
def _missed_row(data: Data, theta: Floats2D, path: Ints2D) -> tuple[int, int]:
    """A row far from every mode and not yet given to one, or -1; and how many were scanned."""
    farthest, most, stop = -1, data.epsilon, _FIRST_ROWS
    for row in range(len(data.y)):
        if row == stop:
            if farthest >= 0:
                return farthest, row
            stop *= 4
        least = np.inf
        for k in range(len(theta)):
            least = min(least, _distance(data, theta[k], row))
            if least <= most:
                break
        if least > most:
            is_new = True
            for node in path:
                is_new &= node[BRANCH_ROW] != row
            if is_new:
                farthest, most = row, least
    return farthest, len(data.y)

"""The path from the root to the current node of a depth-first search, one entry a depth.

All tree searches share this layout, so that one driver can pause, split and bound any of them.
"""

from typing import NamedTuple

from hybridopt.core.types import Floats2D, Floats3D, Ints, Ints2D, Ints3D
from hybridopt.kernels.compiler import inlined, kernel

# Why a search returned. A LEAF has its modes and bound in the report; FOUND has a better fit.
PAUSED, FINISHED, FULL, LEAF, FOUND, ESCAPED = range(6)

# Positions in `cursor`. WORK is an estimate in nanoseconds.
DEPTH, NODES, WORK = range(3)

# Positions in `marks`. A node's children are OPTIONS + TAKEN .. OPTIONS + CHILDREN - 1.
TAKEN, CHILDREN, KIND, ACTIVE, AMBIGUOUS, UNIT, AXIS, GROUP, LEVEL, STALL, NEED, OPTIONS = range(12)

# How a node branches: into the roots, a unit's faces or halves, one row's modes, or a conflict.
ROOTS, FACES, HALVES, ROW, CONFLICT = range(5)

# Positions in `costs`: the node's bound, its outliers' cost, and a bound on all retired rows.
BOUND, SPENT, SETTLED = range(3)


class Stack(NamedTuple):
    cursor: Ints
    marks: Ints2D  # (depth, field)
    costs: Floats2D  # (depth, field)
    units: Ints3D  # (depth, unit, field); a unit is what has a cell: a mode, or a pair of modes
    cells: Floats3D  # (depth, unit, entry)
    sums: Floats3D  # (depth, mode, entry)


@kernel
def next_child(stack: Stack, cutoff: float) -> int:
    """Backtrack to a node with a child left, and copy it one level down; return the option.

    A negative value is minus the reason why there is no child. The caller raises DEPTH to keep it.
    """
    cursor, marks, costs, units, cells, sums = stack
    at = cursor[DEPTH]
    while at >= 0 and (marks[at, TAKEN] >= marks[at, CHILDREN] or costs[at, BOUND] >= cutoff):
        at -= 1
    cursor[DEPTH] = at
    if at < 0:
        return -FINISHED
    if at + 1 == len(marks):
        return -FULL
    marks[at + 1, :OPTIONS] = marks[at, :OPTIONS]
    marks[at + 1, TAKEN] = marks[at + 1, CHILDREN] = 0
    costs[at + 1], units[at + 1] = costs[at], units[at]
    cells[at + 1], sums[at + 1] = cells[at], sums[at]
    cursor[NODES] += 1
    taken = marks[at, TAKEN]
    marks[at, TAKEN] += 1
    return int(taken if marks[at, KIND] == ROOTS else marks[at, OPTIONS + taken])


@inlined
def add_child(node: Ints, option: int, is_first: bool) -> None:
    at = OPTIONS + node[CHILDREN]
    node[at] = option
    if is_first:
        node[at], node[OPTIONS] = node[OPTIONS], option
    node[CHILDREN] += 1

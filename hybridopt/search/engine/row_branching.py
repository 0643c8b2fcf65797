"""Finishing a cell by branching on rows, which ends whatever ties the data have."""

import numpy as np

from hybridopt.core.types import Floats2D, Ints, Ints2D
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.consensus import find_conflict
from hybridopt.kernels.data import Data
from hybridopt.search.engine import stack as st
from hybridopt.search.engine.cells import FACE, PINS, WHOLE
from hybridopt.search.engine.row_table import WATCHED, RowTable, fit_known, is_single, move_to
from hybridopt.search.engine.stack import add_child

# Looking for further conflicts stops after about this many rows, so that limits stay prompt.
_MOST_ROWS_SCANNED = 100_000


@kernel
def exact_bound(data: Data, table: RowTable, theta: Floats2D) -> float:
    """Fit every mode to its known rows; leaving out the others cannot raise the cost."""
    total = 0.0
    for mode in range(len(theta)):
        total += fit_known(data, table.ids, table.masks, mode, theta[mode])
    return total


@kernel
def worst_fitted(data: Data, table: RowTable, active: int, theta: Floats2D, has_fit: bool) -> int:
    """The position of the undecided row farthest from `theta`, or with no fit, of the last one."""
    worst, largest = -1, -1.0
    for i in range(active):
        if not is_single(table.masks[i] & ~WATCHED):
            row, nearest = table.ids[i], np.inf
            for mode in range(len(theta) if has_fit else 0):
                residual = data.y[row]
                for j in range(theta.shape[1]):
                    residual -= theta[mode, j] * data.A[j, row]
                nearest = min(nearest, abs(residual))
            if not nearest < largest:
                worst, largest = i, nearest
    return worst


@kernel
def branch_on_row(table: RowTable, at: int, node: Ints, units: Ints2D, sums: Floats2D) -> int:
    """Give the node a child for each label that the row at `at` can have; return the row's id.

    If no unit has a cell, empty modes are alike, and only the first is tried.
    """
    is_symmetric = True
    for unit in range(len(units)):
        is_symmetric &= units[unit, FACE] == WHOLE and units[unit, PINS] == 0
    node[st.KIND] = st.ROW
    for label in range(len(sums) + 1):
        is_spare = 0 < label < len(sums) and sums[label - 1, -1] == 0.0
        if (table.masks[at] >> label) & 1 and not (is_symmetric and is_spare):
            add_child(node, label, False)
    return int(table.ids[at])


@kernel
def branch_on_conflict(
    data: Data, table: RowTable, node: Ints, room: float, theta: Floats2D, cursor: Ints
) -> bool:
    """For the loss l0. True if no conflict shows, and `theta` should then hold all possible rows.

    One undecided row of a conflict is an outlier, and each child names the first that is. Conflicts
    that share no such row cost an outlier each, so the node has no child once they fill `room`.
    """
    ids, active = table.ids, node[st.ACTIVE]
    rows, conflict = np.empty(len(ids), np.int64), np.empty(theta.shape[1] + 1, np.int64)
    first, count = np.empty(len(conflict), np.int64), 0
    for i in range(len(ids) - 1, -1, -1):  # the sure inliers, and then the undecided rows
        rows[count] = ids[i]
        count += table.masks[i] & 1
    sure, children = count - active, 0
    for _ in range(1 + _MOST_ROWS_SCANNED // (count + 1)):
        cursor[st.WORK] += 2000 + 6 * count * len(conflict)
        size = find_conflict(data, rows[:count], theta[0], conflict)
        if size == 0:
            break
        lightest, is_first = np.inf, children == 0
        for k in range(size):
            if conflict[k] >= sure and rows[conflict[k]] >= 0:
                lightest = min(lightest, data.w[rows[conflict[k]]])
                if is_first:
                    first[children] = rows[conflict[k]]
                    children += 1
                rows[conflict[k]] = -1
        room -= lightest
        if room <= 0.0:
            return False
        kept = sure
        for i in range(sure, count):
            rows[kept] = rows[i]
            kept += rows[i] >= 0
        count = kept
    # A child permutes the positions below its outlier, so the lowest outlier goes first.
    for child in range(children):
        move_to(table, first[child], active - 1 - child)
        add_child(node, children - 1 - child, False)
    return children == 0

"""Cells: boxes on the faces of a cube, which cover every direction with no limit on size.

A hyperplane is the same at any positive scale, so its normal v can be scaled to max |v_j| = 1.
Coefficients theta are such a normal too: v = (-theta, 1), and a residual is v . (z, y) / v[-1].
A cell is stored as the lower ends of its sides, then the upper ends.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints, Ints2D
from hybridopt.kernels.compiler import fused_loop, inlined, kernel
from hybridopt.kernels.elimination import independent_columns
from hybridopt.kernels.vectors import gather
from hybridopt.search.engine.row_table import RowTable
from hybridopt.search.engine.stack import AXIS, HALVES, KIND, UNIT, add_child

# Positions in `Stack.units`: the fixed coordinate, or WHOLE if none is chosen yet; a bit for each
# coordinate that is pinned to 0; the undecided rows that depend on the unit; and how often it was
# halved since they last became fewer.
FACE, PINS, CLAIMS, IDLE = range(4)
WHOLE = -1
MOST_COORDINATES = 60

# Rows are scanned this many at a time, so that the scratch stays in the first cache.
CHUNK = 256

# Larger cells decide few rows whatever the data, so a lack of progress there means nothing.
SMALL_SIDE = 0.25


@kernel
def open_face(cell: Floats, unit: Ints, face: int, sign: float) -> None:
    size = len(cell) // 2
    for j in range(size):
        cell[size + j] = 0.0 if (unit[PINS] >> j) & 1 else 1.0
        cell[j] = -cell[size + j]
    cell[face] = cell[size + face] = sign
    unit[FACE], unit[IDLE] = face, 0


@inlined
def halve(cell: Floats, axis: int, keep_upper: bool) -> None:
    size = len(cell) // 2
    cell[axis if keep_upper else size + axis] = 0.5 * (cell[axis] + cell[size + axis])


@inlined
def side(cell: Floats, axis: int) -> float:
    return float(cell[len(cell) // 2 + axis] - cell[axis])


@inlined
def middle(cell: Floats, axis: int) -> float:
    return float(0.5 * (cell[axis] + cell[len(cell) // 2 + axis]))


@inlined
def note_claims(unit: Ints, claims: int) -> None:
    unit[IDLE] = 0 if claims < unit[CLAIMS] else unit[IDLE]
    unit[CLAIMS] = claims


@kernel
def widest_side(cells: Floats2D, units: Ints2D, reach: Floats, swept: int, node: Ints) -> float:
    """Note the unit and axis that leave most rows in doubt; return that side, inf if WHOLE.

    A side that is swept shrinks without halving, until it is about as long as all the others.
    """
    best, length = 0.0, 0.0
    for k in range(len(units)):
        if units[k, CLAIMS] > 0 and units[k, FACE] == WHOLE:
            node[UNIT] = k
            return np.inf
        for j in range(len(reach)):
            doubt = side(cells[k], j) * reach[j] * units[k, CLAIMS]
            doubt /= 2.0 * len(reach) if j == swept else 1.0
            if doubt > best:
                best, length = doubt, side(cells[k], j)
                node[UNIT], node[AXIS] = k, j
    return length


@kernel
def branch_on_halves(node: Ints, cell: Floats, face: int, guide: Floats, group: int) -> None:
    """Child c has c of `group` equal cells in the upper half. The guide's half comes first."""
    node[KIND] = HALVES
    is_above = guide[node[AXIS]] * cell[face] * guide[face] > middle(cell, node[AXIS]) * (
        guide[face] * guide[face]
    )
    for child in range(group + 1):
        add_child(node, group - child if is_above else child, False)


@kernel
def centre_and_radii(cell: Floats, entry_error: float, centre: Floats, radii: Floats) -> None:
    """An entry is off by at most `entry_error` times its row's norm, which the radii absorb."""
    size, largest = len(cell) // 2, 0.0
    for j in range(size):
        largest += max(abs(cell[j]), abs(cell[size + j]))
    for j in range(size):
        centre[j] = middle(cell, j)
        radii[j] = 0.5 * side(cell, j) + 2.0 * entry_error * largest


@fused_loop
def spans(
    values: Floats2D, start: int, centre: Floats, radii: Floats, mid: Floats, swing: Floats
) -> None:
    """Over the cell, v . row lies within `swing` of `mid`, for the rows from `start` on."""
    last = len(centre) - 1
    for j in range(0, last + 1, 4):  # four columns a pass, the missing ones with factor 0
        j1, j2, j3 = min(j + 1, last), min(j + 2, last), min(j + 3, last)
        x0, x1 = values[j][start:], values[j1][start:]
        x2, x3 = values[j2][start:], values[j3][start:]
        c0, c1, c2, c3 = centre[j], centre[j1] * (j1 > j), centre[j2] * (j2 > j1), centre[j3]
        r0, r1, r2, r3 = radii[j], radii[j1] * (j1 > j), radii[j2] * (j2 > j1), radii[j3]
        c3, r3 = c3 * (j3 > j2), r3 * (j3 > j2)
        for i in range(len(mid)):
            at = c0 * x0[i] + c1 * x1[i] + c2 * x2[i] + c3 * x3[i]
            moved = r0 * abs(x0[i]) + r1 * abs(x1[i]) + r2 * abs(x2[i]) + r3 * abs(x3[i])
            mid[i] = at + mid[i] if j > 0 else at
            swing[i] = moved + swing[i] if j > 0 else moved


@inlined
def face_of(v: Floats) -> int:
    face = 0
    for j in range(len(v)):
        face = j if abs(v[j]) > abs(v[face]) else face
    return face


@kernel
def pins_for(
    A: Floats2D, offset: Floats, noise: float, table: RowTable, stop: int, modes: int
) -> int:
    """A bit for each column that is a combination of those before it, on some rows.

    Those are the rows before `stop` that can have all of `modes`. Whatever a linear function does
    on them, one with these coefficients at 0 does too. Whitening is triangular, so the same
    columns are dependent after it.
    """
    rows, count = np.empty(stop, np.int64), 0
    for i in range(stop):
        rows[count] = table.ids[i]
        count += table.masks[i] & modes == modes
    return dependent_on(A, offset, noise, rows[:count])


@kernel
def dependent_on(A: Floats2D, offset: Floats, noise: float, rows: Ints) -> int:
    """The same bits for a list of rows."""
    pins, tried = -1, 0
    while pins != 0 and tried < len(rows):
        tried = min(max(8 * tried, 2 * len(A)), len(rows))  # a few rows usually show full rank
        independent = independent_columns(gather(A, rows[:tried]), offset, noise)
        pins = 0
        for j in range(len(A)):
            pins |= int(not independent[j]) << j
    return pins

"""A node of the search for hinges: each hinge's coefficients lie in a cone, and its sign is known.

A cone is all combinations, with shares >= 0, of its p generators. If no generator is negative on
a row, the hinge is on there throughout the cone, and if none is positive, it is off. On the rows
that are decided in this way for every hinge, the fit is linear in the affine part and the shares.
Their least cost is a bound for the node, since the other rows cost at least 0. With no other
rows, it is the node's optimum.

A hinge's entry in `Stack.cells` is its generators, one after the other, and then its sign.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import inlined, kernel
from hybridopt.kernels.data import EPS, L2
from hybridopt.search.cones.nonnegative import independence, nonnegative_squares

# A direction this many times its error is known well enough to tell which way it pulls.
_CLEARLY_SEEN = 30.0


class HingeRows(NamedTuple):
    table: Floats2D  # (n, p + 3): a row's columns, y, its weight, and the norm of its columns
    loss: int
    entry_error: float  # the error of y, relative to itself and to the row's norm
    tie: float  # that of the row's product with a unit vector, with the data's own noise


@inlined
def lean_of(rows: HingeRows, row: int, cone: Floats, generator: int) -> float:
    """A generator's value on a row; 0 if the row is on its hyperplane to within rounding."""
    table, p, value = rows.table, rows.table.shape[1] - 3, 0.0
    for k in range(p):
        value += cone[generator * p + k] * table[row, k]
    return value if abs(value) > rows.tie * table[row, p + 2] else 0.0


@inlined
def sides_of(rows: HingeRows, row: int, cone: Floats) -> int:
    """Bit 0 is set if a generator is positive on the row, and bit 1 if one is negative."""
    sides = 0
    for generator in range(rows.table.shape[1] - 3):
        value = lean_of(rows, row, cone, generator)
        sides |= (value > 0.0) + 2 * (value < 0.0)
    return sides


@kernel
def retire_decided(rows: HingeRows, cones: Floats2D, ids: Ints, active: int, factor: Floats) -> int:
    """Move the decided rows behind the first `active` ids, and return how many are left.

    For squared loss the row also joins `factor`, the triangular factor of the columns, a copy of
    them for each hinge that is on, and y. If there is room after it, a second factor gets the row
    without its weight.
    """
    table, p = rows.table, rows.table.shape[1] - 3
    size = (len(cones) + 1) * p + 1
    line, at = np.empty(size), 0
    while at < active:
        row, mask, sides = ids[at], 0, 0
        for hinge in range(len(cones)):
            sides = sides_of(rows, row, cones[hinge])
            if sides == 3:
                break
            mask |= (sides & 1) << hinge
        if sides == 3:
            at += 1
            continue
        active -= 1
        ids[at], ids[active] = ids[active], row
        for copy in range(len(factor) // size**2 if rows.loss == L2 else 0):
            root = math.sqrt(table[row, p + 1]) if copy == 0 else 1.0
            for part in range(len(cones) + 1):
                scale = root if part == 0 or (mask >> (part - 1)) & 1 else 0.0
                for k in range(p):
                    line[part * p + k] = scale * table[row, k]
            line[size - 1] = root * table[row, p]
            _rotate_into(factor[copy * size**2 :], line)
    return active


@kernel
def _rotate_into(factor: Floats, line: Floats) -> None:
    size = len(line)
    for j in range(size):
        if line[j] != 0.0:
            length = math.sqrt(factor[j * size + j] ** 2 + line[j] ** 2)
            if length > 0.0:
                cos, sin = factor[j * size + j] / length, line[j] / length
                for k in range(j, size):
                    kept = factor[j * size + k]
                    factor[j * size + k] = cos * kept + sin * line[k]
                    line[k] = cos * line[k] - sin * kept


@kernel
def squared_bound(
    rows: HingeRows, cones: Floats2D, factor: Floats, decided: int, z: Floats
) -> float:
    """The bound, from the factor. `z` gets the affine part, then each hinge's shares.

    The bound ignores directions that drown in their error. That is right for a tie, but a heavy
    row can also drown a real direction. Weights change no dependence, so the unweighted factor
    tells the two apart, and for a real direction we claim nothing.
    """
    p, size = rows.table.shape[1] - 3, len(z) + 1
    system, noise = _system_of(rows, cones, factor, decided)
    bound = nonnegative_squares(system, noise, p, z)
    if len(factor) > size**2:
        weighted = independence(system, noise, p, z)
        system, noise = _system_of(rows, cones, factor[size**2 :], decided)
        plain = independence(system, noise, p, z)
        for j in range(len(z)):
            if weighted[j] < _CLEARLY_SEEN and plain[j] > 4.0 * max(weighted[j], 1.0):
                return 0.0
    return bound


@kernel
def _system_of(
    rows: HingeRows, cones: Floats2D, factor: Floats, decided: int
) -> tuple[Floats2D, Floats]:
    """The factor with the generators as the hinges' columns, and the error of each column."""
    p = rows.table.shape[1] - 3
    size = (len(cones) + 1) * p + 1
    # Rotations are backward stable; their errors add up like a random walk, with room to spare.
    error = 4.0 * (math.sqrt(decided) + size) * EPS
    system, noise = np.zeros((size, size)), np.empty(size)
    for part in range(len(cones) + 1):
        square = 0.0
        for j in range(part * p, part * p + p):
            for i in range(j + 1):
                entry = factor[i * size + j]
                square += entry * entry
                if part == 0:
                    system[j, i] = entry
                    continue
                cone = cones[part - 1]
                for generator in range(p):
                    share = cone[p * p] * cone[generator * p + j - part * p]
                    system[part * p + generator, i] += share * entry
        for j in range(part * p, part * p + p):
            noise[j] = (error + rows.tie) * math.sqrt(square)
    square = 0.0
    for i in range(size):
        system[size - 1, i] = factor[i * size + size - 1]
        square += system[size - 1, i] ** 2
    noise[size - 1] = (error + rows.entry_error) * math.sqrt(square)
    noise[size - 1] += noise[0] * rows.entry_error / (error + rows.tie)
    return system, noise


@kernel
def cost_on(
    rows: HingeRows, cones: Floats2D, z: Floats, some: Ints, enough: float, theta: Floats2D
) -> float:
    """Write the fit of `z` to `theta`, and add up its cost on some rows until it is `enough`."""
    table, p = rows.table, rows.table.shape[1] - 3
    for k in range(p):
        theta[0, k] = z[k]
        for hinge in range(len(cones)):
            theta[hinge + 1, k] = 0.0
            for generator in range(p):
                share = z[(hinge + 1) * p + generator]
                theta[hinge + 1, k] += share * cones[hinge, generator * p + k]
    total = 0.0
    for row in some:
        residual = table[row, p]
        for part in range(len(theta)):
            value = 0.0
            for k in range(p):
                value += theta[part, k] * table[row, k]
            residual -= value if part == 0 else cones[part - 1, p * p] * max(value, 0.0)
        total += table[row, p + 1] * (residual * residual if rows.loss == L2 else abs(residual))
        if total >= enough:
            break
    return total

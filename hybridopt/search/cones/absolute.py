"""A node's bound under absolute loss, in which the undecided rows count too.

Let a row have the values a_g on a cone's generators, whose shares are z_g >= 0. For any t in [0, 1]

    t sum z_g a_g  <=  max(0, sum z_g a_g)  <=  sum z_g max(0, a_g).

So the fit at an undecided row lies between two linear functions of the shares. The row costs at
least its excess over the upper one, plus its shortfall from the lower one. Leaving these rows out
would lose in proportion to the cone's width, and this loses in its square.

A wide cone can hide a fold that passes very close to some rows, and that would look like a tie. So
this bound is used only where it holds with a margin. Elsewhere the decided rows give the bound.
"""

import numpy as np

from hybridopt.core.types import Bools, Floats, Floats2D, Ints
from hybridopt.kernels.compiler import kernel
from hybridopt.kernels.vectors import dot
from hybridopt.search.cones.bounds import HingeRows, lean_of
from hybridopt.search.cones.nonnegative import nonnegative_absolute

# For even weights. It also outweighs the rounding that is left in the affine part's balance.
_MARGIN = 1e-9


@kernel
def absolute_bound(rows: HingeRows, cones: Floats2D, ids: Ints, active: int, z: Floats) -> float:
    """The first `active` ids are undecided. `z` gets the affine part, then each hinge's shares."""
    table, p = rows.table, rows.table.shape[1] - 3
    lightest, heaviest, mass, bound = np.inf, 0.0, 0.0, 0.0
    for row in ids:
        w = table[row, p + 1]
        lightest, heaviest, mass = min(lightest, w), max(heaviest, w), mass + w * abs(table[row, p])
    margin = _MARGIN * heaviest / lightest
    if active > 0 and margin < 1e-3:
        bound = _bound_of(rows, cones, ids, active, margin, z)
    if bound > 1e3 * margin * mass:  # or else the margin may have cost more than the rows gave
        return bound
    return max(bound, _bound_of(rows, cones, ids[active:], 0, 0.0, z))


@kernel
def _bound_of(
    rows: HingeRows, cones: Floats2D, ids: Ints, active: int, margin: float, z: Floats
) -> float:
    """An undecided row has its upper function in its own place, and its lower one at the end."""
    table, p, last = rows.table, rows.table.shape[1] - 3, len(z)
    count = len(ids) + active
    lines, sides = np.empty(count, np.int64), np.zeros(count)
    lines[: len(ids)], lines[len(ids) :] = ids, ids[:active]
    sides[:active], sides[len(ids) :] = 1.0, -1.0
    system, noise = np.empty((last + 1, count)), np.zeros(last + 1)
    w, errors = np.empty(count), np.empty(count)
    for i, row in enumerate(lines):
        w[i], system[last, i] = table[row, p + 1], table[row, p]
        errors[i] = rows.tie * w[i] * table[row, p + 2]
        noise[last] += rows.entry_error * w[i] * (abs(table[row, p]) + table[row, p + 2])
        for k in range(p):
            system[k, i] = table[row, k]
            noise[k] += errors[i]
    is_flipped = np.zeros(last, np.bool_)
    for hinge in range(len(cones)):
        first, cone = (hinge + 1) * p, cones[hinge]
        for j in range(first, first + p):
            for i, row in enumerate(lines):
                system[j, i] = lean_of(rows, int(row), cone, j - first)
            is_flipped[j] = dot(w[: len(ids)], system[j]) > 0.0
        _fold(system[first : first + p], is_flipped[first:], cone[p * p], sides)
        for j in range(first, first + p):
            for i in range(count):
                noise[j] += errors[i] if system[j, i] != 0.0 else 0.0
    rounded = min(rows.entry_error / rows.tie, 1.0)
    bound = nonnegative_absolute(system, w, sides, noise, rounded, margin, p, z)
    for j in range(p, last):
        if is_flipped[j]:
            cone = cones[j // p - 1]
            for k in range(p):
                z[k] -= cone[p * p] * z[j] * cone[j % p * p + k]
    return bound


@kernel
def _fold(leans: Floats2D, is_flipped: Bools, sign: float, sides: Floats) -> None:
    """Turn the values of one hinge's generators into its columns.

    A generator u gives the column max(0, u). Since the affine part is free, max(0, -u) allows the
    same fits. We take the smaller, because the larger may differ from u by less than its error.
    """
    for i in range(len(sides)):
        on = off = 0.0
        is_below = sides[i] * sign < 0.0
        for j in range(len(leans) if is_below else 0):
            on, off = on + max(leans[j, i], 0.0), off + max(-leans[j, i], 0.0)
        for j in range(len(leans)):
            lean = -leans[j, i] if is_flipped[j] else leans[j, i]
            if on > 0.0 and off > 0.0:
                leans[j, i] = sign * lean * (off if is_flipped[j] else on) / (on + off)
            else:
                leans[j, i] = sign * max(lean, 0.0)

"""Three rules that give a cell a short integer for every row, and one penalty.

They are such that, if a mode of a global minimiser lies in the cell, then

    the mode's cost  >=  the sum of the integers of the mode's rows  -  the penalty.

Below, z is a row with its weight, w is the mode, and v is the cell's centre. Let a = z . v and
e = a - z . w. The row's residual is z . w / w[-1], and its swing is the largest |e| in the cell.

Worst case: each row pays its least loss over the cell. This loses in proportion to the swing.

Squared loss: the mode is the least-squares fit of its rows, or it would not minimise. So the sum of
(z . w) z over them is S w[-1] in the last coordinate, with S their cost, and 0 in the others. Then
the sum of a^2 - e^2 is S (2 v[-1] - w[-1]) w[-1], at most S v[-1]^2. A row that is far from v pays
its own largest e^2, since it will probably have another mode. The others share a penalty, the
largest sum of their e^2. This loses in proportion to the square of the swing.

Absolute loss: at a minimiser there are u in [-1, 1], each the sign of its row's residual unless
that is 0, such that the sum of u z is S in the last coordinate and 0 in the others. So the sum of
u a is S v[-1]. A row gives |a|, unless its sign differs between v and w: see `flips.py`.

Single precision is enough, because each row's blur covers its rounding; see `rows.py`.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Shorts, Singles2D
from hybridopt.kernels.compiler import fused_loop, hot_loop, summing_loop
from hybridopt.kernels.data import L2
from hybridopt.kernels.intrinsics import short
from hybridopt.search.cells.rows import BLUR, SHARE, SINGLE_EPS, ShortRows

# Rows of the scratch `lanes`. SIZE is at most |a|, and SIZE less SWING is at most |z . w|. OUTWARD
# is how much |a| grows when v[-1] moves away from 0 to the cell's side.
SIZE, SWING, OUTWARD, IS_NEAR = range(4)


@fused_loop
def measure(
    rows: ShortRows, centre: Floats, radii: Floats, unknown: float, lanes: Singles2D
) -> None:
    """The rules hold for any v. So it may equal w in the long coordinate, `unknown` off centre."""
    mid, swing, table = lanes[SIZE], lanes[SWING], rows.table
    for i in range(len(mid)):
        mid[i] = swing[i] = 0
    for j in range(0, len(centre), 2):  # two columns a pass, a missing one with factor 0
        m = min(j + 1, len(centre) - 1)
        x0, c0, r0 = table[j], np.float32(centre[j]), np.float32(radii[j])
        x1, c1, r1 = table[m], np.float32(centre[m] * (m > j)), np.float32(radii[m] * (m > j))
        for i in range(len(mid)):
            first, second = x0[i], x1[i]
            mid[i] = mid[i] + c0 * first + c1 * second
            swing[i] = swing[i] + r0 * abs(first) + r1 * abs(second)
    blur, long, radius = table[BLUR], table[rows.long], np.float32(unknown)
    y, outward = table[len(centre) - 1], lanes[OUTWARD]
    step = np.float32(radii[-1] * np.sign(centre[-1]))
    for i in range(len(mid)):
        outward[i] = step * y[i] if mid[i] > 0 else -step * y[i]
        mid[i] = max(abs(mid[i]) - blur[i] - radius * abs(long[i]), 0)


@summing_loop
def worst_case(
    rows: ShortRows,
    lanes: Singles2D,
    at_centre: float,
    at_worst: float,
    ratio: np.float32,
    out: Shorts,
) -> tuple[float, float]:
    """Returns what the rows might pay at the centre, beside other modes, and what is lost of it.

    A residual is least where |v[-1]| is largest or smallest, and `ratio` is at most their quotient.
    """
    sizes, swing, outward, share = lanes[SIZE], lanes[SWING], lanes[OUTWARD], rows.table[SHARE]
    central_scale, worst_scale = np.float32(at_centre), np.float32(at_worst)
    whole, lost = np.float32(1.0), np.float32(0.0)
    for i in range(len(out)):
        size, least = sizes[i], max(sizes[i] - swing[i], 0)
        least = min(least + 2 * max(outward[i], 0), least * ratio)
        size, least = (size * size, least * least) if rows.data.loss == L2 else (size, least)
        out[i] = short(least * worst_scale)
        central = min(size * central_scale, share[i])
        whole, lost = whole + central, lost + (central - min(least * worst_scale, share[i]))
    return float(whole), float(lost)


@hot_loop
def stationary_squares(table: Singles2D, lanes: Singles2D, scale: np.float32, out: Shorts) -> None:
    sizes, swing, is_near = lanes[SIZE], lanes[SWING], lanes[IS_NEAR]
    blur, share = table[BLUR], table[SHARE]
    for i in range(len(out)):
        size, moved = sizes[i], swing[i] + blur[i]
        alone = (size - moved) * (size + moved) * scale
        is_far = alone > np.float32(0.8) * share[i]
        out[i], is_near[i] = short(alone if is_far else size * size * scale), not is_far


@summing_loop
def largest_squares(rows: ShortRows, radii: Floats, lanes: Singles2D) -> float:
    """At least the sum of e^2 over the near rows, from the sizes of their Gram matrix's entries."""
    is_near, table = lanes[IS_NEAR], rows.table
    total = roots = 0.0
    for j in range(len(radii)):
        for m in range(0, j + 1 if radii[j] > 0.0 else 0, 3):  # three entries a pass
            column, first, second, third = table[j], table[m], table[m + 1], table[m + 2]
            one = two = three = np.float32(0.0)
            for i in range(len(is_near)):
                entry = is_near[i] * column[i]
                one, two = one + entry * first[i], two + entry * second[i]
                three += entry * third[i]
            for k, gram in enumerate((one, two, three)):
                if m + k <= j:
                    term = radii[j] * radii[m + k] * float(abs(gram))
                    total += term if m + k == j else 2.0 * term
                    roots += math.sqrt(term) if m + k == j else 0.0
    # By Cauchy-Schwarz, the sizes of all the products add up to at most roots^2.
    total += (len(is_near) + 4) * SINGLE_EPS * roots**2
    return (math.sqrt(total) + rows.noise) ** 2


@hot_loop
def stationary_sizes(lanes: Singles2D, scale: np.float32, out: Shorts) -> None:
    sizes = lanes[SIZE]
    for i in range(len(out)):
        out[i] = short(sizes[i] * scale)

"""A quadratic that lies below the cost of a row with two possible modes, and its sums over rows.

Let the row have the residuals s and t under the two modes. If a >= 0 and b^2 <= a (1 + a), then
(1 + a) s^2 - 2 b s t + a t^2 is never negative, and nor is it with s and t exchanged. So

    min(s^2, t^2) >= 2 b s t - a (s^2 + t^2).

Any such a and b will do, so rounding in the residuals that they are chosen from is harmless.
"""

import math

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import fused_loop, summing_loop
from hybridopt.kernels.data import EPS


@fused_loop
def add_product(rows: Floats2D, start: int, c: Floats, by: Floats, out: Floats) -> None:
    """Add `by` times the combination c of the columns, three columns a pass."""
    last = len(c) - 1
    for j in range(0, last + 1, 3):
        j1, j2 = min(j + 1, last), min(j + 2, last)
        x0, x1, x2 = rows[j][start:], rows[j1][start:], rows[j2][start:]
        c0, c1, c2 = c[j], c[j1] * (j1 > j), c[j2] * (j2 > j1)
        for i in range(len(out)):
            out[i] += by[i] * (c0 * x0[i] + c1 * x1[i] + c2 * x2[i])


@summing_loop
def cost_of_nearer(w: Floats, s: Floats, t: Floats) -> float:
    total = 0.0
    for i in range(len(s)):
        total += w[i] * min(s[i] * s[i], t[i] * t[i])
    return total


@fused_loop
def choose_multipliers(w: Floats, s: Floats, t: Floats, leverage: Floats, moved: float) -> None:
    """Replace the residuals s and t by w a and w b.

    With u = (s - t)^2 + V and v = (s + t)^2 + V, take a + 1/2 = (v + u) / (4 sqrt(u v)), and b the
    same of v - u. Then (a + 1/2)^2 - b^2 = 1/4, and the margin keeps it no less whatever the
    rounding. The quadratic is exact if V = 0. V is the square of how far s - t is expected to move.
    """
    for i in range(len(s)):
        spread = moved * abs(leverage[i]) + 1e-100
        u, v = (s[i] - t[i]) ** 2 + spread, (s[i] + t[i]) ** 2 + spread
        scale = 0.25 / math.sqrt(u * v)
        s[i], t[i] = w[i] * ((v + u) * scale * (1.0 + 16 * EPS) - 0.5), w[i] * (v - u) * scale


@summing_loop
def sum_products(rows: Floats2D, start: int, a: Floats, b: Floats, moments: Floats2D) -> None:
    at = 0
    for j in range(len(rows) - 1):
        for m in range(0, j + 1, 2):
            following = min(m + 1, j)
            x, y, z = rows[j][start:], rows[m][start:], rows[following][start:]
            ay, az, by, bz = 0.0, 0.0, 0.0, 0.0
            for i in range(len(a)):
                ay, az = ay + a[i] * x[i] * y[i], az + a[i] * x[i] * z[i]
                by, bz = by + b[i] * x[i] * y[i], bz + b[i] * x[i] * z[i]
            moments[0, at + m], moments[0, at + following] = ay, az
            moments[1, at + m], moments[1, at + following] = by, bz
        at += j + 1

"""On which side of a duel's polytope each row lies, with ties decided as everywhere else."""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import fused_loop, kernel
from hybridopt.kernels.data import EPS, Data
from hybridopt.kernels.intrinsics import least, trailing_zeros
from hybridopt.search.gates.polytopes import COUNT, FACETS, LARGEST_OFFSET, VERTICES, value_at

# The loop over the rows is written out for this many coordinates.
UNROLLED = 6
# A row is tested for a tie with a vertex if its value there is within this many margins of 0.
_SUSPECT = 1e4


@kernel
def unit_vertices(points: Floats, count: int, p: int, vertices: Floats2D) -> None:
    """Scale the points to length 1, and repeat the last, so that they can be taken in pairs."""
    for at in range(count):
        scale = 1.0 / math.sqrt(value_at(points, at, points[at * p : (at + 1) * p]))
        for j in range(p):
            vertices[at, j] = scale * points[at * p + j]
    vertices[count] = vertices[max(count - 1, 0)]


@fused_loop
def value_ranges(
    rows: Floats2D, scales: Floats, start: int, count: int, vertices: Floats2D, lanes: Floats2D
) -> None:
    """For `count` rows at length 1: the least value at a vertex, and minus the greatest.

    They go into the first two lanes, and two more are scratch. Spare coordinates must be 0.
    """
    last, count = len(rows) - 1, min((count + 7) & -8, len(scales) - start)  # whole vectors
    x0, x1, x2 = rows[0][start:], rows[min(1, last)][start:], rows[min(2, last)][start:]
    x3, x4 = rows[min(3, last)][start:], rows[min(4, last)][start:]
    x5, low, minus_high = rows[min(5, last)][start:], lanes[0, :count], lanes[1, :count]
    first, second = lanes[2, :count], lanes[3, :count]
    low[:], minus_high[:], first[:], second[:] = np.inf, np.inf, 0.0, 0.0
    for at in range(0, len(vertices) - 1, 2):
        a, b = vertices[at], vertices[at + 1]
        for j in range(UNROLLED, last + 1):
            x, aj, bj, kept = rows[j][start:], a[j], b[j], float(j > UNROLLED)
            for i in range(count):
                first[i], second[i] = kept * first[i] + aj * x[i], kept * second[i] + bj * x[i]
        a0, a1, a2, a3, a4, a5 = a[0], a[1], a[2], a[3], a[4], a[5]
        b0, b1, b2, b3, b4, b5 = b[0], b[1], b[2], b[3], b[4], b[5]
        for i in range(count):
            s = first[i] + a0 * x0[i] + a1 * x1[i] + a2 * x2[i] + a3 * x3[i] + a4 * x4[i]
            t = second[i] + b0 * x0[i] + b1 * x1[i] + b2 * x2[i] + b3 * x3[i] + b4 * x4[i]
            s, t = s + a5 * x5[i], t + b5 * x5[i]
            low[i], minus_high[i] = least(low[i], least(s, t)), least(minus_high[i], least(-s, -t))
    for i, scale in enumerate(scales[start : start + count]):
        low[i], minus_high[i] = scale * low[i], scale * minus_high[i]


@kernel
def _eliminate_rows(gate: Data, ids: Ints, left: Floats2D, errors: Floats2D) -> bool:
    """Eliminate with the first p - 1 of these rows. A later one lies in their span if the last
    entry that is left of it is 0. False if they are dependent themselves.
    """
    p = len(gate.A)
    for i in range(len(ids)):
        for j in range(p):
            left[i, j] = gate.A[j, ids[i]]
            errors[i, j] = gate.noise * (abs(left[i, j]) + gate.offset[j])
    for k in range(p - 1):
        own, own_errors, pivot = left[k], errors[k], k
        for j in range(k + 1, p):
            pivot = j if abs(own[j]) > abs(own[pivot]) else pivot
        if own[pivot] == 0.0:
            return False
        for i in range(k, len(ids)):
            left[i, k], left[i, pivot] = left[i, pivot], left[i, k]
            errors[i, k], errors[i, pivot] = errors[i, pivot], errors[i, k]
        for j in range(k + 1, p):
            factor = own[j] / own[k]
            doubt = (own_errors[j] + abs(factor) * own_errors[k]) / abs(own[k]) + EPS * abs(factor)
            for i in range(k + 1, len(ids)):
                value = left[i, j] - factor * left[i, k]
                error = errors[i, j] + abs(factor) * errors[i, k] + doubt * abs(left[i, k])
                left[i, j] = value if abs(value) > error else 0.0
                errors[i, j] = error + EPS * abs(value)
    return True


@kernel
def ignore_ties(
    gate: Data,
    rows: Floats2D,
    scales: Floats,
    start: int,
    ids: Ints,
    labels: Ints,
    vertices: Floats2D,
    margin: float,
    lanes: Floats2D,
) -> int:
    """Where only values near 0 keep a row undecided, leave out the vertices that it ties with.

    Returns the work done.
    """
    p, near, count, work = len(rows), _SUSPECT * (margin + LARGEST_OFFSET), 0, 0
    low, minus_high, suspects = lanes[0], lanes[1], np.empty(len(ids) + 1, np.int64)
    for i in range(len(ids)):
        suspects[np.uint64(count)] = i
        count += -near < max(low[i], minus_high[i]) <= margin
    if count == 0:
        return 0
    left, errors = np.empty((p + count, p)), np.empty((p + count, p))
    tested, at_places = np.empty(p + count, np.int64), np.empty(p + count, np.int64)
    own, values = np.empty((p, count)), np.empty(count)
    for k, i in enumerate(suspects[:count]):
        low[i] = minus_high[i] = np.inf
        for j in range(p):
            own[j, k] = rows[j, start + i] * scales[start + i]
    for at in range(labels[COUNT]):
        stop, values[:] = p - 1, 0.0
        for j in range(p):
            for k in range(count):
                values[k] += vertices[at, j] * own[j, k]
        for k, i in enumerate(suspects[:count]):
            if abs(values[k]) < near:
                tested[stop], at_places[stop], stop = ids[i], i, stop + 1
            else:
                low[i], minus_high[i] = min(low[i], values[k]), min(minus_high[i], -values[k])
        if stop >= p:
            facets, work = labels[VERTICES + at], work + 2 * stop * p * p
            for k in range(p - 1):
                tested[k], facets = labels[FACETS + trailing_zeros(facets)], facets & (facets - 1)
            has_rank = _eliminate_rows(gate, tested[:stop], left, errors)
            for k in range(p - 1, stop):
                if not has_rank or left[k, p - 1] != 0.0:
                    i = at_places[k]
                    low[i], minus_high[i] = min(low[i], 0.0), min(minus_high[i], 0.0)
    return int(work + count * labels[COUNT] * p)

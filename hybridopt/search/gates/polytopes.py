"""The hyperplanes that put some rows on given sides, as the vertices of a polytope.

Each such row, of length 1 and signed, is a cut n with n . v > 0 for every such normal v. Let e be
the sum of the first p cuts, which are independent. A vertex has p - 1 of the cuts, and a point r
with n . r <= 0 for them and e . r > 0. The vertices keep this property: any vector c is m e plus a
combination, with no negative factor, of some vertex's cuts. If c . r > 0 there, then m > 0; if c
lies in the span of those cuts, then m = 0. Either way c . v cannot be negative.

Rounding cannot break the property, whichever vertices it makes a cut remove. Look along e. At
first, the cones of the vertices' cuts cover almost every direction once. A new cut n replaces a
vertex's cone by those that have n in place of one of its cuts, and equal cones cancel in pairs. So
each direction stays covered an odd number of times, unless m e is a positive combination of n and
those cuts. But then v would make m > 0, and r, which has n . r <= 0 too, would make m <= 0.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import inlined, kernel
from hybridopt.kernels.intrinsics import trailing_zeros

# Points are placed this far outside their cuts. That covers their rounding in this many cuts.
MARGIN, _MOST_CUTS = 2.0**-39, 500
_MOST_FACETS = 62
LARGEST_OFFSET = 1e-9

# A polytope is its points, one after another, and its labels. Those are the number of vertices; the
# number of cuts so far, or 0 while it is closed; the dimensions that its rows are known not to
# span; whether some branch may not have cut it; each facet's row; and each vertex's facets as bits.
COUNT, CUTS, UNSEEN, OWED, FACETS, VERTICES = 0, 1, 2, 3, 4, 4 + _MOST_FACETS

# The outcomes of a cut. Without it, a polytope still holds all the normals.
DONE, EMPTY, NO_ROOM = range(3)

# A row that is nearer than this to the span of others makes a poor first cut.
_INDEPENDENT = 1e-5


@inlined
def value_at(points: Floats, vertex: int, row: Floats) -> float:
    total, start = 0.0, vertex * len(row)
    for j in range(len(row)):
        total += points[np.uint64(start + j)] * row[j]
    return total


@inlined
def _offset(margin: float, cuts: int) -> float:
    """Where many cuts meet in a point, falling offsets let the later ones displace the earlier."""
    return margin + LARGEST_OFFSET * math.exp(-0.15 * cuts)


@kernel
def cut(
    points: Floats,
    labels: Ints,
    normal: Floats,
    row: int,
    margin: float,
    values: Floats,
    order: Ints,
) -> int:
    """Keep the positive side of `normal`, unless the outcome says otherwise.

    `values` and `order` are scratch, with an entry for each vertex that there is room for.
    """
    count, p, facets = labels[COUNT], len(normal), labels[VERTICES:]
    offset, kept, used = _offset(margin, labels[CUTS]), 0, 0
    for at in range(count):
        values[at] = value = value_at(points, at, normal) + offset
        order[np.uint64(kept)] = order[np.uint64(count - 1 - at + kept)] = at
        kept += value >= 0.0
        used |= facets[at]
    facet = trailing_zeros(~used)
    if kept == 0 or kept == count:
        return EMPTY if kept == 0 else DONE
    if facet >= _MOST_FACETS or labels[CUTS] >= _MOST_CUTS:
        return NO_ROOM
    stop = count
    for lost in order[kept:count]:
        for other in order[:kept]:
            left = facets[np.uint64(lost)] & ~facets[np.uint64(other)]
            if left & (left - 1) == 0:
                if stop >= len(facets) or left == 0:  # only rounding makes two vertices alike
                    return NO_ROOM
                share = values[lost] / (values[lost] - values[other])
                for j in range(p):
                    before = points[lost * p + j]
                    points[stop * p + j] = before + share * (points[other * p + j] - before)
                facets[stop], stop = facets[lost] ^ left | 1 << facet, stop + 1
    for lost in order[kept:count]:  # from the last, so no vertex that is lost is moved
        stop -= 1
        facets[lost] = facets[stop]
        for j in range(p):
            points[lost * p + j] = points[stop * p + j]
    labels[COUNT], labels[FACETS + facet] = stop, row
    labels[CUTS] += 1
    return DONE


@kernel
def open_polytope(
    points: Floats, labels: Ints, normals: Floats2D, rows: Ints, own: int, margin: float
) -> None:
    """Start from p of the first `own` cuts.

    Where those span all that the polytope's rows can, a normal may be moved at will in the UNSEEN
    dimensions, and so be made to meet as many of the other cuts.

    If they span too little, the polytope stays closed. Its points are then the directions that no
    cut sees, which only serve to choose rows.
    """
    p = normals.shape[1]
    duals, chosen, rank = np.zeros(p * p), np.empty(p, np.int64), 0
    for j in range(p):
        duals[j * p + j] = 1.0
    while rank < p:
        best, pivot, largest = 0, 0, 0.0
        for i in range(own if rank < p - labels[UNSEEN] else len(normals)):
            for u in range(rank, p):
                if abs(value_at(duals, u, normals[i])) > abs(largest):
                    best, pivot, largest = i, u, value_at(duals, u, normals[i])
        if abs(largest) < _INDEPENDENT:
            break
        for j in range(p):
            scaled = duals[pivot * p + j] / largest
            duals[pivot * p + j] = duals[rank * p + j]
            duals[rank * p + j] = scaled
        for u in range(p):
            factor = value_at(duals, u, normals[best]) if u != rank else 0.0
            for j in range(p):
                duals[u * p + j] -= factor * duals[rank * p + j]
        chosen[rank], rank = best, rank + 1
    labels[COUNT], labels[CUTS] = 2 * (p - rank), 0
    for at in range((p - rank) * p):
        points[at], points[(p - rank) * p + at] = duals[rank * p + at], -duals[rank * p + at]
    if rank < p:
        return
    for u in range(p):
        dual = duals[u * p : (u + 1) * p]
        length = math.sqrt(value_at(duals, u, dual))
        for j in range(p):
            points[u * p + j] = dual[j] / length
            for k in range(p):
                points[u * p + j] -= (k != u) * _offset(margin, k) * duals[k * p + j]
        # This also shows that the cuts are independent, as their matrix of values is dominant.
        is_sound = value_at(points, u, points[u * p : (u + 1) * p]) < 2.0
        for k in range(p):
            value, offset = value_at(points, u, normals[chosen[k]]), _offset(margin, k)
            is_sound &= value > 5 * p * _offset(margin, 0) if k == u else -3 < value / offset < -0.9
        if not is_sound:
            return
        labels[FACETS + u], labels[VERTICES + u] = rows[chosen[u]], (1 << p) - 1 ^ 1 << u
    labels[COUNT] = labels[CUTS] = p

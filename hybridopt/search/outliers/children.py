"""Which row can be a run's next inlier. Child j makes outliers of the j rows before that one.

The room of a run is its shares of the cutoff, less the prices of its outliers. Its inliers must fit
within that. Child WINDOW makes outliers of all the rows in view.
"""

import math

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import hot_loop, inlined
from hybridopt.search.engine import stack as st
from hybridopt.search.outliers.factor import (
    COUNT,
    LARGEST_DOUBT,
    LEVERAGES,
    ROOMS,
    TRACE,
    Blur,
    blur_of,
    eliminate,
    stays_within,
    widened,
)
from hybridopt.search.outliers.ring import WINDOW, Ring, next_row, rows_in_view


@hot_loop
def find_children(
    ring: Ring, node: Ints, factor: Floats2D, room: float, cutoff: float, work: Floats2D
) -> int:
    """Return the work done, counted in eliminations of a row: 0 if no rule could be used."""
    p, inliers = len(factor) - 2, int(factor[-1, COUNT])
    if inliers >= max(p - 1, 1):
        ahead = ring.ahead[next_row(ring, node)]
        blur = blur_of(factor, min(inliers, p), ahead, ring.entry_error, work)
        doubt = blur[0]
        if doubt < LARGEST_DOUBT and inliers < p:
            return _by_pairs(ring, node, factor, room, cutoff, blur, work)
        if doubt < LARGEST_DOUBT:
            if ring.radius > 0.0 and inliers > p + 2 and inliers % 4 == 0:
                limit = widened(math.sqrt(max(room, 0.0)), blur) ** 2
                if stays_within(factor, limit, ring.radius, work):
                    return 8
            return _by_cost(ring, node, factor, room, cutoff, blur, work)
    _add_all(ring, node, _rooms(ring, node, room, cutoff, work[ROOMS]))
    return 0


@inlined
def _add(node: Ints, option: int) -> None:
    node[st.OPTIONS + node[st.CHILDREN]] = option
    node[st.CHILDREN] += 1


@inlined
def _add_all(ring: Ring, node: Ints, count: int) -> None:
    for j in range(min(count, rows_in_view(ring, node))):
        _add(node, j)
    if count > WINDOW:
        _add(node, WINDOW)


@inlined
def _rooms(ring: Ring, node: Ints, room: float, cutoff: float, rooms: Floats) -> int:
    """Each child's room. Return how many have any, or more than WINDOW if child WINDOW has."""
    first = next_row(ring, node)
    for j in range(rows_in_view(ring, node)):
        rooms[j] = room + cutoff * ring.shares[first + j]
        room = rooms[j] - ring.prices[first + j]
        if room < 0.0:
            return j + 1
    return WINDOW + 1


@inlined
def _by_cost(
    ring: Ring, node: Ints, factor: Floats2D, room: float, cutoff: float, blur: Blur, work: Floats2D
) -> int:
    """The inliers have full rank, so each further row has a residual e and a leverage h.

    As an inlier it adds e^2 / (1 + h) to their cost. If they may cost s more than their least, its
    residual stays within sqrt(s h) of e, and it is an outlier only if that reaches the tube's edge.
    """
    p, first = len(factor) - 2, next_row(ring, node)
    least = factor[p, p]
    for j in range(rows_in_view(ring, node)):
        price, room = ring.prices[first + j], room + cutoff * ring.shares[first + j]
        if j % 4 == 0:
            eliminate(factor, p, ring.rows[first:], j, work)
        residual, lever = abs(work[p, j]), work[LEVERAGES, j]
        if least + residual * residual / (1.0 + lever) <= widened(math.sqrt(room), blur) ** 2:
            _add(node, j)
        room -= price
        if room < 0.0:
            return j + 1
        norm = math.sqrt(room)
        spare = widened(norm, blur) ** 2 - least
        if spare < 0.0:
            return j + 1
        if residual * residual < price:
            slip = (widened(norm, blur) - norm) * math.sqrt(1.0 + lever)
            if (widened(residual + math.sqrt(spare * lever), blur) + slip) ** 2 < price:
                return j + 1
    _add(node, WINDOW)
    return WINDOW


@inlined
def _by_pairs(
    ring: Ring, node: Ints, factor: Floats2D, room: float, cutoff: float, blur: Blur, work: Floats2D
) -> int:
    """The inliers leave one coefficient t free. A child needs a later inlier that agrees on it.

    With the row (a, b) that elimination leaves, over sqrt(1 + h), the inliers cost (b - a t)^2. For
    two rows to be within r + k |t| of zero, where k |t| is rounding, |a b' - a' b| must be at most
    (r + k |t|) (|a| + |a'|), and also (r / |t| + k) (|b| + |b'|). Use the first if k |t| < r / 100.
    """
    p, first = len(factor) - 2, next_row(ring, node)
    rooms, slopes, levels = work[ROOMS], work[p - 1], work[p]
    children, saved = _rooms(ring, node, room, cutoff, rooms), 0.0
    for j in range(min(children, WINDOW)):
        saved = max(saved, ring.prices[first + j] * (1.0 + 1e-12))
    count = _rooms(ring, node, room + saved, cutoff, rooms)
    if count > WINDOW:
        _add_all(ring, node, children)
        return 0
    for j in range(count):
        if j % 4 == 0:
            eliminate(factor, p - 1, ring.rows[first:], j, work)
        scale = 1.0 / math.sqrt(1.0 + work[LEVERAGES, j])
        slopes[j], levels[j] = scale * slopes[j], scale * levels[j]
        rooms[j] = 1.01 * widened(math.sqrt(rooms[j]), blur)
    tilt = 404.0 * blur[0] * math.sqrt(factor[-1, TRACE] + ring.ahead[first])
    for i in range(children):
        for j in range(i + 1, count):
            clash = abs(slopes[i] * levels[j] - slopes[j] * levels[i])
            clash -= tilt * (abs(levels[i]) + abs(levels[j]))
            if clash <= rooms[j] * (abs(slopes[i]) + abs(slopes[j])):
                _add(node, i)
                break
    return count + 1

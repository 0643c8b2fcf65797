"""The point of a convex hull that is nearest the origin, in exact arithmetic (Wolfe, 1976)."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from hybridopt.core import Floats

# Entries are of order one, so this grid is far finer than their own rounding.
_GRID_BITS = 120
# With more coordinates or points than this, the work may outlast a limit.
_FEW = 12


def nearest_point(
    points: Floats, first: int, tick: Callable[[], object] = lambda: None
) -> tuple[Floats, Floats]:
    """The nearest point of the hull of the rows, and its convex weights. Starts at row `first`."""
    whole = np.empty(points.shape, object)
    for at, row in enumerate(points):
        whole[at] = [int(math.ldexp(v, _GRID_BITS)) for v in row.tolist()]
        if len(row) > _FEW:
            tick()
    corral, weights = [first], [Fraction(1)]
    while True:
        denominator = math.lcm(*(weight.denominator for weight in weights))
        point = np.array([int(w * denominator) for w in weights], object) @ whole[corral]
        products = whole @ point
        entering = int(np.argmin(products))
        if products[entering] * denominator >= point @ point:
            break
        corral, weights = _nearest_face(whole, [*corral, entering], [*weights, Fraction(0)], tick)
    all_weights = np.zeros(len(points))
    all_weights[corral] = [float(weight) for weight in weights]
    return np.array([v / (denominator << _GRID_BITS) for v in point]), all_weights


def _nearest_face(
    whole: Any, corral: list[int], weights: list[Fraction], tick: Callable[[], object]
) -> tuple[list[int], list[Fraction]]:
    """Walk towards the nearest point of the affine hull, dropping rows whose weight reaches 0."""
    while True:
        target = _affine_weights(whole[corral], tick)
        if min(target) > 0:
            return corral, target
        step = min(w / (w - t) if w else w for w, t in zip(weights, target, strict=True) if t <= 0)
        moved = [w + step * (t - w) for w, t in zip(weights, target, strict=True)]
        corral = [row for row, weight in zip(corral, moved, strict=True) if weight > 0]
        weights = [weight for weight in moved if weight > 0]


def _affine_weights(rows: Any, tick: Callable[[], object]) -> list[Fraction]:
    """Solve (rows rows' + 1) u = 1, which is positive definite, and scale u to sum to 1."""
    size = len(rows)
    system = np.hstack([rows @ rows.T + 1, np.ones((size, 1), object)])
    previous = 1
    for k in range(size):  # Bareiss's elimination: every division is exact
        for row in (*range(k), *range(k + 1, size)):
            system[row] = (system[row] * system[k, k] - system[row, k] * system[k]) // previous
            if size > _FEW:
                tick()
        previous = system[k, k]
    total = sum(system[:, -1])
    return [Fraction(value, total) for value in system[:, -1]]

"""Shrinking a region around a switching fit until it is clear that it holds no better one.

Hold the fit's labels, and move its modes by delta. The cost is then F + delta' G delta, where G
has the Gram matrix of each mode's rows. The true cost is lower by what rows gain from changing
mode, which within the region is at most c + delta' M delta (`gains.py`). While G - M is
positive definite, that confines every better fit to a new ellipsoid, in which fewer rows can gain.
"""

import functools
import math

import numpy as np

from hybridopt.core import Floats
from hybridopt.search.assign.bounds import Region
from hybridopt.search.cells.remainder import Remainder
from hybridopt.search.engine.parts import for_each, row_parts
from hybridopt.search.localise.anchor import Anchor
from hybridopt.search.localise.gains import (
    MODE_BITS,
    MODE_MASK,
    Pairs,
    bound_gains,
    keep_gaining,
    list_pairs,
)
from hybridopt.search.localise.narrowing import MARGIN, Ellipsoid, ball, drift_within, narrowings

_SAMPLE_ROWS, _SMALL = 2000, 0.25
# Each round keeps at least this much of G, and this much is set aside for the fit's own rounding.
_LEAST_KEPT, SET_ASIDE = 0.1, 1e-3


def region_around(anchor: Anchor, enough: float = math.inf) -> Region:
    """A region that blocks of rows can reach, and if possible one that will shrink.

    The anchor's modes must be distinct. A squared radius of `enough` would need no blocks.
    """
    rows = len(anchor.labels)
    # With D = move^2 rows / size, a typical row's residual can move by `move`.
    smallest = 4 * anchor.cost / anchor.theta.size
    usual = max(0.05 * anchor.separation * rows / anchor.theta.size, smallest)
    if enough < usual or (enough < 10 * usual and _seems_to_shrink(anchor, ball(anchor, enough))):
        square = enough
    else:
        square = usual
        while square > smallest and not _seems_to_shrink(anchor, ball(anchor, square)):
            square = max(square / 2.5, smallest)
    return region_of(anchor, square)


def region_of(anchor: Anchor, square: float) -> Region:
    p, root = anchor.theta.shape[1], np.linalg.cholesky(anchor.metric).T
    roots = np.array(
        [root[k * p : (k + 1) * p, k * p : (k + 1) * p] for k in range(len(root) // p)]
    )
    return Region(anchor.theta, roots, math.sqrt(square))


def narrowed(anchor: Anchor, square: float, cutoff: float) -> Ellipsoid | None:
    """From a wide region, one so small that its rows in doubt can be listed, or None."""
    small = None
    for ellipsoid in narrowings(anchor, square, cutoff):
        if ellipsoid.equivalent < _SMALL * anchor.cost:
            small = ellipsoid
            if _seems_to_shrink(anchor, small):
                break
    return small


def _seems_to_shrink(anchor: Anchor, ellipsoid: Ellipsoid) -> bool:
    step = len(anchor.labels) // _SAMPLE_ROWS + 1
    pairs = _pairs(anchor, slice(None, None, step), ellipsoid)
    shrunk = _shrink(anchor, [pairs], 0.0, copies=step)
    return shrunk is not None and shrunk.equivalent < 0.7 * ellipsoid.equivalent


def contract(anchor: Anchor, current: Ellipsoid, cutoff: float) -> Remainder | None:
    """None if no fit in the ellipsoid, which has no terms across modes, beats the cutoff."""
    search, theta = anchor.search, anchor.theta
    halves, drift = current.half_widths(), drift_within(anchor, current)
    # 2 g . delta >= -g' G^-1 g / s - s delta' G delta. The gradient g is 0 but for rounding.
    base = anchor.cost * (1 - anchor.error) - 2 * anchor.pull / SET_ASIDE
    excess, bound = (math.sqrt(cutoff) + drift) ** 2 - base, 0.0
    parts = row_parts(len(anchor.labels), len(theta) * (20 + theta.shape[1] ** 2))
    pairs = for_each(search, lambda rows: _pairs(anchor, rows, current), parts)
    while (shrunk := _shrink(anchor, pairs, excess)) is not None:
        if shrunk.square <= 0:
            return None
        least = math.sqrt(max(base + excess - shrunk.square, 0.0)) - drift
        bound = max(bound, max(least, 0.0) ** 2)
        halves = np.minimum(halves, shrunk.half_widths())
        if shrunk.equivalent >= 0.93 * current.equivalent:
            break
        current = shrunk
        pairs = for_each(search, functools.partial(_gaining, current), pairs)
    halves = halves.reshape(theta.shape) + 1e-15 * np.abs(theta)
    allowed = anchor.labels == np.arange(len(theta))[:, None]
    for part in pairs:
        allowed[part.keys & MODE_MASK, part.keys >> 2 * MODE_BITS] = True
    return Remainder(min(bound, cutoff), theta - halves, theta + halves, allowed)


def _pairs(anchor: Anchor, rows: slice, ellipsoid: Ellipsoid) -> Pairs:
    """These rows, each with the rivals under which it can gain."""
    start, stop, step = rows.indices(len(anchor.labels))
    theta, most = anchor.theta, len(range(start, stop, step)) * (len(anchor.theta) - 1)
    # By Gershgorin's theorem, no eigenvalue of a mode's block is larger.
    widest = np.abs(ellipsoid.inverse).sum(axis=1).reshape(theta.shape).max(axis=1)
    widest *= MARGIN * ellipsoid.square
    pairs = Pairs(anchor.frame.values, np.empty(most, np.int64), np.empty((most, 4)))
    count = list_pairs(pairs, theta, anchor.labels, start, stop, step, widest)
    return _gaining(ellipsoid, Pairs(pairs.values, pairs.keys[:count], pairs.sizes[:count]))


def _gaining(ellipsoid: Ellipsoid, pairs: Pairs) -> Pairs:
    """Those of the pairs that can gain in it. The others are overwritten."""
    kept = keep_gaining(pairs, ellipsoid.inverse, ellipsoid.square)
    return Pairs(pairs.values, pairs.keys[:kept].copy(), pairs.sizes[:kept].copy())


def _shrink(anchor: Anchor, pairs: list[Pairs], excess: float, copies: int = 1) -> Ellipsoid | None:
    """Where a fit must lie to cost less than F + `excess`. Lower rates keep more of G."""
    metric, factor = anchor.metric, MARGIN * copies
    for steepest in (1.0, 0.75, 0.6, 0.5, 0.25):
        constant, kept = 0.0, (1 - SET_ASIDE) * metric
        bound_part = functools.partial(_gains, steepest, len(metric))
        for gain, lost in for_each(anchor.search, bound_part, pairs):
            constant += factor * gain
            kept -= factor * lost
        if np.linalg.eigvalsh(kept - _LEAST_KEPT * metric)[0] > 0:
            inverse, square = np.asarray(np.linalg.inv(kept), np.float64), excess + constant
            widening = float(np.vdot(inverse, metric)) / len(kept)
            return Ellipsoid(inverse, square, square * widening)
    return None


def _gains(steepest: float, size: int, pairs: Pairs) -> tuple[float, Floats]:
    lost = np.zeros((size, size))
    return bound_gains(pairs, steepest, lost), lost

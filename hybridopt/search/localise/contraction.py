"""Shrinking a region around a switching fit until it is clear that it holds no better one.

Hold the fit's labels, and move its modes by delta. The cost is then F + delta' G delta, where G
has the Gram matrix of each mode's rows. The true cost is lower by what rows gain from changing
mode, which within the region is at most c + delta' M delta (`gains.py`). While G - M is
positive definite, that confines every better fit to a new ellipsoid, in which fewer rows can gain.
"""

import functools
import math
from dataclasses import dataclass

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

_SAMPLE_ROWS = 2000
# Each round keeps at least this much of G, and this much is set aside for the fit's own rounding.
_LEAST_KEPT, SET_ASIDE = 0.1, 1e-3
# G has a condition number below 1e8, so rounding in the small matrices is far within this factor.
_MARGIN = 1.001


@dataclass(frozen=True, eq=False)
class _Ellipsoid:
    """delta' inverse^-1 delta <= square. In the metric G, `equivalent` is as wide on average."""

    inverse: Floats
    square: float
    equivalent: float

    def half_widths(self) -> Floats:
        return _MARGIN * np.sqrt(self.square * self.inverse.diagonal())

    def gaining(self, pairs: Pairs) -> Pairs:
        """Those of the pairs that can gain in it. The others are overwritten."""
        kept = keep_gaining(pairs, self.inverse, self.square)
        return Pairs(pairs.values, pairs.keys[:kept].copy(), pairs.sizes[:kept].copy())


def region_around(anchor: Anchor, enough: float = math.inf) -> Region:
    """A region that blocks of rows can reach, and if possible one that will shrink.

    The anchor's modes must be distinct. A squared radius of `enough` would need no blocks.
    """
    (modes, p), rows = anchor.theta.shape, len(anchor.labels)
    # With D = move^2 rows / size, a typical row's residual can move by `move`.
    smallest = 4 * anchor.cost / anchor.theta.size
    usual = max(0.05 * anchor.separation * rows / anchor.theta.size, smallest)
    if enough < usual or (enough < 10 * usual and _seems_to_shrink(anchor, enough)):
        square = enough
    else:
        square = usual
        while square > smallest and not _seems_to_shrink(anchor, square):
            square = max(square / 2.5, smallest)
    root = np.linalg.cholesky(anchor.metric).T
    roots = np.array([root[k * p : (k + 1) * p, k * p : (k + 1) * p] for k in range(modes)])
    return Region(anchor.theta, roots, math.sqrt(square))


def _seems_to_shrink(anchor: Anchor, square: float) -> bool:
    step = len(anchor.labels) // _SAMPLE_ROWS + 1
    pairs = _pairs(anchor, slice(None, None, step), _Ellipsoid(anchor.inverse, square, square))
    shrunk = _shrink(anchor, [pairs], 0.0, copies=step)
    return shrunk is not None and shrunk.equivalent < 0.7 * square


def contract(anchor: Anchor, region: Region, cutoff: float) -> Remainder | None:
    """None if no fit in the region beats the cutoff."""
    search, theta, square = anchor.search, anchor.theta, (region.radius * _MARGIN) ** 2
    current = _Ellipsoid(anchor.inverse, square, square)
    halves = current.half_widths()
    # The frame's rounding moves the norm of the residuals by at most this, in the region.
    reach = 1 + float(np.abs(theta).sum() + halves.sum())
    drift = 2 * anchor.frame.entry_error * _MARGIN * anchor.norm * reach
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
        pairs = for_each(search, current.gaining, pairs)
    halves = halves.reshape(theta.shape) + 1e-15 * np.abs(theta)
    allowed = anchor.labels == np.arange(len(theta))[:, None]
    for part in pairs:
        allowed[part.keys & MODE_MASK, part.keys >> 2 * MODE_BITS] = True
    return Remainder(min(bound, cutoff), theta - halves, theta + halves, allowed)


def _pairs(anchor: Anchor, rows: slice, ellipsoid: _Ellipsoid) -> Pairs:
    """These rows, each with the rivals under which it can gain. The ellipsoid's metric is G."""
    start, stop, step = rows.indices(len(anchor.labels))
    theta, most = anchor.theta, len(range(start, stop, step)) * (len(anchor.theta) - 1)
    # By Gershgorin's theorem, no eigenvalue of a mode's block is larger.
    widest = np.abs(ellipsoid.inverse).sum(axis=1).reshape(theta.shape).max(axis=1)
    widest *= _MARGIN * ellipsoid.square
    pairs = Pairs(anchor.frame.values, np.empty(most, np.int64), np.empty((most, 4)))
    count = list_pairs(pairs, theta, anchor.labels, start, stop, step, widest)
    return ellipsoid.gaining(Pairs(pairs.values, pairs.keys[:count], pairs.sizes[:count]))


def _shrink(
    anchor: Anchor, pairs: list[Pairs], excess: float, copies: int = 1
) -> _Ellipsoid | None:
    """Where a fit must lie to cost less than F + `excess`. Lower rates keep more of G."""
    metric, factor = anchor.metric, _MARGIN * copies
    for steepest in (1.0, 0.5, 0.25):
        constant, kept = 0.0, (1 - SET_ASIDE) * metric
        bound_part = functools.partial(_gains, steepest, len(metric))
        for gain, lost in for_each(anchor.search, bound_part, pairs):
            constant += factor * gain
            kept -= factor * lost
        if np.linalg.eigvalsh(kept - _LEAST_KEPT * metric)[0] > 0:
            inverse, square = np.asarray(np.linalg.inv(kept), np.float64), excess + constant
            widening = float(np.vdot(inverse, metric)) / len(kept)
            return _Ellipsoid(inverse, square, square * widening)
    return None


def _gains(steepest: float, size: int, pairs: Pairs) -> tuple[float, Floats]:
    lost = np.zeros((size, size))
    return bound_gains(pairs, steepest, lost), lost

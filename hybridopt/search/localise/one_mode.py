"""Showing, one mode at a time, that every fit which beats the cutoff lies in a wide region.

The K modes of such a fit together save more than the sum of the prices less the cutoff. Suppose
that no mode saves much more than the anchor's do, and that one far from them all cannot make up the
rest. Then each of the K is near one of the anchor's modes. None of those is left out, if its rows
would then cost the cutoff. So the two sets of modes pair off, and the K distances add up.

A mode's residuals times t <= 1 save no less than the mode, so the faces of a cube cover all modes.
"""

import itertools
import math

import numpy as np

from hybridopt.core import Floats
from hybridopt.search.engine.parts import for_each, row_parts
from hybridopt.search.engine.schedule import MILLISECOND
from hybridopt.search.localise.anchor import Anchor
from hybridopt.search.localise.grid import grid_size, residual_unit
from hybridopt.search.localise.narrowing import MARGIN, ball, drift_within, residuals_and_moves
from hybridopt.search.localise.savings import MOST_COLUMNS, Savings, scale_of

_EXCESS = 0.015  # a mode may save this share more than the anchor's
_STEPS = (16, 24)  # of a grid along a column; closer modes need the finer one
_CELLS_A_BATCH, _MOST_POINTS = 1 << 13, 2.5e6
# A proof usually takes this many corners along each axis, and a corner this much work a point.
_USUAL_CORNERS, _WORK_A_POINT = 20, 0.2
_FINEST = 512  # corners are multiples of its inverse, so single precision holds them exactly
# In units of residuals. A wider cube needs finer cells, and a far wider one would overflow.
_WIDEST_CUBE = 1000


def steps_for(anchor: Anchor, work: float) -> list[int]:
    """Those of the grids on which a proof usually takes less work than this."""
    p = anchor.theta.shape[1]
    if p > MOST_COLUMNS or not 0 < scale_of(anchor) < _WIDEST_CUBE * residual_unit(anchor):
        return []
    points = (work - 20 * MILLISECOND) / (_WORK_A_POINT * _USUAL_CORNERS**p)
    return [steps for steps in _STEPS if grid_size(anchor, steps) < min(points, _MOST_POINTS)]


def confines(anchor: Anchor, square: float, cutoff: float, steps: int, work: float) -> bool:
    """Whether it is proved that each better fit is within this squared radius of the anchor.

    The steps must be among those of `steps_for`. It gives up after this much work.
    """
    modes, p = anchor.theta.shape
    near = square / (modes * MARGIN)
    if not _needs_every_mode(anchor, near, cutoff):
        return False
    savings, budget, corners = Savings(anchor, steps), anchor.search.budget, 0
    own = np.column_stack([(anchor.theta - savings.centre) / savings.scale, np.ones(modes)])
    most = (1 + _EXCESS) * savings.at_corners(own, np.zeros(p + 1)).max()
    most_if_far = savings.total - cutoff - (modes - 1) * most
    if not 0.5 * most < most_if_far:
        return False

    def allowed_in(cells: Floats) -> Floats:
        is_near = _distances(anchor, savings, cells) <= near
        return np.asarray(np.where(is_near, most, min(most, most_if_far)), np.float64)

    patience = min(10_000 + 5 * _USUAL_CORNERS**p, work / (_WORK_A_POINT * savings.size))
    waiting = list(_faces(p)[:, None])
    while waiting:
        cells = waiting.pop()
        halves = cells[0, 1]
        if corners > patience or halves[halves > 0].min() * _FINEST < 1:
            return False
        saved, count = _most_saved(anchor, savings, cells)
        corners += count
        budget.count(int(min(len(cells), budget.nodes_left)))
        budget.check_limits()
        excess = saved - allowed_in(cells)
        # If the middle of one of the worst cells saves too much, no halving will help.
        middles = cells[excess.argsort()[-16:]] * [[1.0], [0.0]]
        if (savings.at_corners(middles[:, 0], middles[0, 1]) > allowed_in(middles)).any():
            return False
        cells = cells[~(excess <= 0)]
        for _ in range(2 if len(cells) else 0):
            cells = _halved(cells, int((cells[0, 1] * savings.extents).argmax()))
        waiting += [cells[at : at + _CELLS_A_BATCH] for at in range(0, len(cells), _CELLS_A_BATCH)]
    return True


def _needs_every_mode(anchor: Anchor, near: float, cutoff: float) -> bool:
    """Whether each mode's rows cost the cutoff, if all modes are near the anchor's other modes."""
    within, modes = ball(anchor, near * MARGIN), len(anchor.theta)

    def costs(rows: slice) -> Floats:
        values, labels = anchor.frame.values[:, rows], anchor.labels[rows]
        residuals, moves = residuals_and_moves(values, anchor.theta, within)
        gaps = np.maximum(np.abs(residuals) - np.sqrt(moves), 0.0)
        gaps[labels, np.arange(len(labels))] = np.inf
        return np.bincount(labels, values[-1] * gaps.min(axis=0) ** 2, modes).astype(np.float64)

    parts = row_parts(len(anchor.labels), 100 * anchor.theta.size)
    least = np.sum(for_each(anchor.search, costs, parts), axis=0).min()
    return bool(least > MARGIN * (math.sqrt(cutoff) + drift_within(anchor, within)) ** 2)


def _faces(p: int) -> Floats:
    """Cells have a middle and half widths. Of the points (x, t) and (-x, -t), one is enough."""
    cells = np.tile([[0.0] * p + [0.5], [1.0] * p + [0.5]], (2 * p + 1, 1, 1))
    for face, cell in enumerate(cells):
        cell[:, face // 2] = (-1) ** face, 0.0
    return cells


def _halved(cells: Floats, axis: int) -> Floats:
    halves = cells.repeat(2, axis=0)
    halves[:, 1, axis] /= 2
    halves[:, 0, axis] += np.tile([-1, 1], len(cells)) * halves[:, 1, axis]
    return halves


def _most_saved(anchor: Anchor, savings: Savings, cells: Floats) -> tuple[Floats, int]:
    """For cells of one shape. It also returns how many corners they have between them."""
    halves = cells[0, 1]
    offsets = np.array(list(itertools.product(*({-half, half} for half in halves))))
    corners = (cells[:, None, 0] + offsets).reshape(-1, len(halves))
    keys = np.rint(corners * _FINEST).astype(np.int64) @ (2 * _FINEST + 1) ** np.arange(len(halves))
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    parts = [corners[firsts[part]] for part in row_parts(len(firsts), savings.size * _WORK_A_POINT)]
    saved = np.concatenate(for_each(anchor.search, lambda c: savings.at_corners(c, halves), parts))
    return saved[places].reshape(len(cells), -1).max(axis=1), len(firsts)


def _distances(anchor: Anchor, savings: Savings, cells: Floats) -> Floats:
    """Each cell lies within this squared distance of one of the anchor's modes."""
    modes, p = anchor.theta.shape
    metrics = anchor.metric.reshape(modes, p, modes, p)[range(modes), :, range(modes)]
    shifts = (savings.centre - anchor.theta)[:, None] + savings.scale * cells[:, 0, :p]
    halves, slopes = savings.scale * cells[:, 1, :p], shifts @ metrics
    terms = slopes * shifts + (2 * np.abs(slopes) + halves @ np.abs(metrics)) * halves
    return np.where(cells[:, 0, p] == 1, terms.sum(axis=2).min(axis=0), np.inf)

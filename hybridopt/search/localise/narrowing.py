"""Shrinking a region that is too wide for `contraction.py`, by giving rows lower weights.

Let a be a row's residual under its own mode. If its other residuals stay above t |a| throughout the
region, it costs at least t^2 a^2 there. Summed over the rows that is a quadratic in the modes, so
every better fit lies in an ellipsoid. If that is smaller, it gives each row a larger t.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hybridopt.core import Floats
from hybridopt.search.engine.parts import for_each, row_parts
from hybridopt.search.localise.anchor import Anchor

# G has a condition number below 1e8, so rounding in the small matrices is far within this factor.
MARGIN = 1.001
_LEAST_KEPT = 0.01  # of G
_SAMPLE_ROWS, _WIDEST = 8000, 100.0


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """delta' inverse^-1 delta <= square. In the metric G, `equivalent` is as wide on average."""

    inverse: Floats
    square: float
    equivalent: float

    def half_widths(self) -> Floats:
        return MARGIN * np.sqrt(self.square * self.inverse.diagonal())


def ball(anchor: Anchor, square: float) -> Ellipsoid:
    return Ellipsoid(anchor.inverse, square, square)


def drift_within(anchor: Anchor, ellipsoid: Ellipsoid) -> float:
    """The frame's rounding moves the norm of the residuals by at most this."""
    reach = 1 + float(np.abs(anchor.theta).sum() + ellipsoid.half_widths().sum())
    return 2 * anchor.frame.entry_error * MARGIN * anchor.norm * reach


def residuals_and_moves(values: Floats, theta: Floats, within: Ellipsoid) -> tuple[Floats, Floats]:
    """For each mode and row, the residual and at least the square of its largest change."""
    modes, p = theta.shape
    blocks = within.inverse.reshape(modes, p, modes, p)[range(modes), :, range(modes)]
    moves = np.einsum("kji,ji->ki", MARGIN * within.square * blocks @ values[:p], values[:p])
    return values[p] - theta @ values[:p], moves


def widest_square(anchor: Anchor, enough: float) -> float:
    """A squared radius of at most `enough` from which a sample narrows, or else 0."""
    step = len(anchor.labels) // _SAMPLE_ROWS + 1
    sample, square = slice(None, None, step), min(enough, _WIDEST * anchor.cost)
    cost = step * _sums(anchor, sample, ball(anchor, 0.0))[:, -1, -1].sum()
    while square > 0:
        anchor.search.budget.check_time()
        shrunk = _below(anchor, step * _sums(anchor, sample, ball(anchor, square)), cost)
        if shrunk is not None and shrunk.equivalent < 0.8 * square:
            break
        square = square / 1.25 if square > 2 * anchor.cost else 0.0
    return square


def narrowings(anchor: Anchor, square: float, cutoff: float) -> Iterator[Ellipsoid]:
    """Ever smaller ellipsoids that hold each fit within this radius that beats the cutoff."""
    current = ball(anchor, square * MARGIN**2)
    ceiling = (math.sqrt(cutoff) + drift_within(anchor, current)) ** 2
    parts = row_parts(len(anchor.labels), 100 * anchor.theta.size)  # small, to stay in the cache
    while True:
        yield current
        sums = for_each(anchor.search, functools.partial(_sums, anchor, within=current), parts)
        shrunk = _below(anchor, np.sum(sums, axis=0), ceiling)
        if shrunk is None or not shrunk.equivalent < 0.97 * current.equivalent:
            return
        current = shrunk


def _sums(anchor: Anchor, rows: slice, within: Ellipsoid) -> Floats:
    """Each mode's Gram matrix of columns and residuals, with the weights times t^2.

    The ellipsoid has no terms across modes. So with squared moves m of a, and n of a rival's b,
    |b| - t |a| falls by at most the root of n + t^2 m, which leaves a quadratic equation for t.
    """
    values, (modes, p) = anchor.frame.values[:, rows], anchor.theta.shape
    labels, sums = anchor.labels[rows], np.empty((modes, p + 1, p + 1))
    for k in range(modes):
        own = values.take((labels == k).nonzero()[0], axis=1)
        residuals, moves = residuals_and_moves(own, anchor.theta, within)
        own[p], is_rival = residuals[k], np.arange(modes) != k
        a, b, m, n = np.abs(own[p]), np.abs(residuals[is_rival]), moves[k], moves[is_rival]
        room = np.maximum(b * b - n, 0.0)
        t = room / (a * b + np.sqrt(m * room + a * a * n) + 1e-150)
        sums[k] = own[:-1] * (own[-1] * t.min(axis=0, initial=1.0) ** 2) @ own[:-1].T
    return sums


def _below(anchor: Anchor, sums: Floats, ceiling: float) -> Ellipsoid | None:
    """Where the quadratic is below the ceiling, widened so that it is centred on the anchor."""
    modes, p = anchor.theta.shape
    kept = np.zeros((modes * p, modes * p))
    for k, gram in enumerate(sums[:, :p, :p]):
        lowered = gram - anchor.error * gram.trace() * np.eye(p)
        kept[k * p : (k + 1) * p, k * p : (k + 1) * p] = lowered / MARGIN
    if not np.linalg.eigvalsh(kept - _LEAST_KEPT * anchor.metric)[0] > 0:
        return None
    inverse, slopes = np.asarray(np.linalg.inv(kept), np.float64), sums[:, p, :p].ravel()
    pull = MARGIN * float(slopes @ inverse @ slopes)
    excess = max(ceiling - float(sums[:, p, p].sum()) / MARGIN + pull, 0.0)
    square = MARGIN * (math.sqrt(excess) + math.sqrt(pull)) ** 2
    return Ellipsoid(inverse, square, square * float(np.vdot(inverse, anchor.metric)) / len(kept))

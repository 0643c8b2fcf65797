"""Shrinking a region around a switching fit until it is clear that it holds no better one.

Hold the fit's labels, and move its modes by delta. The cost is then F + delta' G delta, where G
has the Gram matrix of each mode's rows. The true cost is lower by what rows gain from changing
mode, which within the region is at most c + delta' M delta (`gains.py`). While G - M is
positive definite, that confines every better fit to a new ellipsoid, in which fewer rows can gain.
"""

import math
from dataclasses import dataclass

import numpy as np

from hybridopt.core import EPS, Floats
from hybridopt.core.fit import least_of
from hybridopt.search.assign.bounds import Region
from hybridopt.search.cells.remainder import Remainder
from hybridopt.search.engine import Frame
from hybridopt.search.localise.gains import Pairs, bound_gains, keep_gaining
from hybridopt.tracking import Search

_SAMPLE_ROWS = 2000
_LEAST_SEPARATION = 30  # in units of the mean squared residual
# Each round keeps at least this much of G, and this much is set aside for the fit's own rounding.
_LEAST_KEPT, _SET_ASIDE = 0.1, 1e-3
# G has a condition number below 1e8, so rounding in the small matrices is far within this factor.
_MARGIN = 1.001


@dataclass(frozen=True, eq=False)
class _Ellipsoid:
    """delta' inverse^-1 delta <= square. In the metric G, `equivalent` is as wide on average."""

    inverse: Floats
    square: float
    equivalent: float

    def half_widths(self) -> Floats:
        return _MARGIN * np.sqrt(self.square * np.diag(self.inverse))


class Anchor:
    """A switching fit under squared loss, with the metric of each mode's rows."""

    def __init__(self, frame: Frame, theta: Floats) -> None:
        self._frame, self.theta = frame, theta
        Z, y, w = frame.values[:-2], frame.values[-2], frame.values[-1]
        roots = np.sqrt(w)
        self._residuals = theta @ Z
        self._residuals -= y
        self._residuals *= roots
        self._labels, self.own = least_of(np.abs(self._residuals))
        self.cost = float(self.own @ self.own)
        self._error = frame.moment_error + len(y) * EPS
        grams, gradients, held = [], [], np.empty(Z.shape)
        for k in range(len(theta)):
            np.multiply(Z, roots * (self._labels == k), out=held)
            gram = held @ held.T
            grams.append(gram - self._error * np.trace(gram) * np.eye(len(gram)))
            gradients.append(held @ self._residuals[k])
        self._grams, self._gradient = np.array(grams), np.concatenate(gradients)
        self._metric = np.zeros((theta.size, theta.size))
        for at, gram in zip(range(0, theta.size, len(Z)), grams, strict=True):
            self._metric[at : at + len(Z), at : at + len(Z)] = gram
        self._size = _MARGIN * math.sqrt(abs(np.trace(self._metric)) + w @ np.square(y))

    def separation(self) -> float:
        """The least, over the modes, of their rows' mean squared residual under the next best."""
        some = slice(None, None, len(self.own) // _SAMPLE_ROWS + 1)
        second = np.sort(np.square(self._residuals[:, some]), axis=0)[1]
        totals, counts = np.bincount(self._labels[some], second), np.bincount(self._labels[some])
        return float((totals[counts > 0] / counts[counts > 0]).min())

    def region(self) -> Region | None:
        """A region that blocks of rows can reach, and if possible one that will shrink.

        There is none unless the modes have full rank and lie well apart beside the noise.
        """
        spectrum = np.linalg.eigvalsh(self._metric)
        if not spectrum[0] > 1e-8 * spectrum[-1]:
            return None
        rows, step = len(self.own), len(self.own) // _SAMPLE_ROWS + 1
        separation, noise = self.separation(), self.cost / rows
        if separation < _LEAST_SEPARATION * noise:
            return None
        # With D = move^2 rows / size, a typical row's residual can move by `move`.
        smallest = 4 * noise * rows / self.theta.size
        square = max(0.05 * separation * rows / self.theta.size, smallest)
        pairs, inverse = self._pairs(step), _inverse(self._metric)
        while square > smallest:
            pairs = _within(pairs, _Ellipsoid(inverse, square, square))
            shrunk = self._shrink(pairs, 0.0, copies=step)
            if shrunk is not None and shrunk.equivalent < 0.7 * square:
                break
            square = max(square / 2.5, smallest)
        roots = np.linalg.cholesky(self._grams).transpose(0, 2, 1)
        return Region(self.theta.copy(), roots.copy(), math.sqrt(square) / _MARGIN)

    def contract(self, search: Search, region: Region, cutoff: float) -> Remainder | None:
        """None if no fit in the region beats the cutoff."""
        square = (region.radius * _MARGIN) ** 2
        current = _Ellipsoid(_inverse(self._metric), square, square)
        halves = current.half_widths()
        # The frame's rounding moves the norm of the residuals by at most this, in the region.
        drift = (
            2 * self._frame.entry_error * self._size * (1 + np.abs(self.theta).sum() + halves.sum())
        )
        # 2 g . delta >= -g' G^-1 g / s - s delta' G delta. The gradient g is 0 but for rounding.
        pull = self._gradient @ current.inverse @ self._gradient / _SET_ASIDE
        base = self.cost * (1 - self._error) - 2 * float(pull)
        excess = (math.sqrt(cutoff) + drift) ** 2 - base
        pairs, bound = self._pairs(1), 0.0
        while (shrunk := self._shrink(pairs := _within(pairs, current), excess)) is not None:
            search.budget.check_time()
            if shrunk.square <= 0:
                return None
            least = math.sqrt(max(base + excess - shrunk.square, 0.0)) - drift
            bound = max(bound, max(least, 0.0) ** 2)
            halves = np.minimum(halves, shrunk.half_widths())
            if shrunk.equivalent >= 0.93 * current.equivalent:
                break
            current = shrunk
        halves = halves.reshape(self.theta.shape) + 1e-15 * np.abs(self.theta)
        allowed = self._labels == np.arange(len(self.theta))[:, None]
        allowed.T.flat[pairs.keys] = True
        return Remainder(min(bound, cutoff), self.theta - halves, self.theta + halves, allowed)

    def _pairs(self, step: int) -> Pairs:
        """Every `step`th row with each of its rivals."""
        modes, rows = len(self.theta), np.arange(0, len(self.own), step)
        keys = ((self._labels[::step, None] + np.arange(1, modes)) % modes).ravel()
        keys += np.repeat(rows * modes, modes - 1)
        moves = np.full((len(keys), 2), np.inf)
        return Pairs(self._frame.values, self._residuals, self._labels, keys, moves)

    def _shrink(self, pairs: Pairs, excess: float, copies: int = 1) -> _Ellipsoid | None:
        """Where a fit must lie to cost less than F + `excess`. Lower rates keep more of G."""
        for steepest in (1.0, 0.5, 0.25):
            lost = np.zeros(self._metric.shape)
            constant = _MARGIN * copies * bound_gains(pairs, steepest, lost)
            kept = (1 - _SET_ASIDE) * self._metric - _MARGIN * copies * lost
            if np.linalg.eigvalsh(kept - _LEAST_KEPT * self._metric)[0] > 0:
                inverse, square = _inverse(kept), excess + constant
                widening = float(np.vdot(inverse, self._metric)) / len(kept)
                return _Ellipsoid(inverse, square, square * widening)
        return None


def _inverse(matrix: Floats) -> Floats:
    return np.asarray(np.linalg.inv(matrix), np.float64)


def _within(pairs: Pairs, ellipsoid: _Ellipsoid) -> Pairs:
    kept = keep_gaining(pairs, ellipsoid.inverse, ellipsoid.square)
    return pairs._replace(keys=pairs.keys[:kept], moves=pairs.moves[:kept])

"""Shrinking a region around a switching fit until it is clear that it holds no better one.

Hold the fit's labels, and move its modes by delta. The cost is then F + q, with q the squared
length of delta in the metric G of each mode's rows. The true cost is lower by what rows gain from
changing mode. Within the region, a row whose residuals move by a and b gains at most

    constant + rate * (a^2 + b^2)

for any rate and a constant that follows from it. Summed over the rows, the second part is a
quadratic form M, so the cost is at least F - sum(constants) + delta' (G - M) delta. While G - M is
positive definite, that confines every better fit to a new ellipsoid, in which fewer rows can gain.
"""

import math
from dataclasses import dataclass

import numpy as np

from hybridopt.core.scoring import least_of
from hybridopt.core.search import Search
from hybridopt.core.types import Floats, Ints
from hybridopt.kernels.assignment_bounds import Region
from hybridopt.trees.frame import Frame

_SAMPLE_ROWS = 2000
_LEAST_SEPARATION = 30  # in units of the mean squared residual
# Each round keeps at least this much of G, and this much is set aside for the fit's own rounding.
_LEAST_KEPT, _SET_ASIDE = 0.1, 1e-3


@dataclass(frozen=True, eq=False)
class _Pairs:
    """Rows with a rival mode that may beat their own. Index 0 is the own mode, and 1 the rival.

    Everything is multiplied by the root of the row's weight.
    """

    columns: Floats  # (p, pair)
    modes: Ints  # (2, pair)
    sizes: Floats  # |residual| at the fit
    moves: Floats  # how far the residual can move within the region

    def that_can_gain(self, moves: Floats) -> "_Pairs":
        kept = np.flatnonzero(self.sizes[0] + moves[0] > self.sizes[1] - moves[1])
        columns, modes = self.columns.take(kept, axis=1), self.modes.take(kept, axis=1)
        return _Pairs(columns, modes, self.sizes.take(kept, axis=1), moves.take(kept, axis=1))


@dataclass(frozen=True, eq=False)
class Remainder:
    """No fit in the region costs less than `bound`, and none outside `box` beats the cutoff."""

    bound: float
    box: tuple[Floats, Floats] | None  # None if nothing is left


class Anchor:
    """A switching fit under squared loss, with the metric of each mode's rows."""

    def __init__(self, frame: Frame, theta: Floats) -> None:
        self._frame, self.theta = frame, theta
        Z, y, w = frame.values[:-2], frame.values[-2], frame.values[-1]
        roots = np.sqrt(w)
        self._columns = Z * roots
        residuals = theta @ Z
        residuals -= y
        residuals *= roots
        self._sizes = np.abs(residuals)
        self._labels, self.own = least_of(self._sizes)
        self.cost = float(self.own @ self.own)
        self._size = math.sqrt(np.vdot(self._columns, self._columns) + w @ np.square(y))
        self._error = frame.moment_error + len(y) * np.finfo(float).eps
        grams, gradients = [], []
        for k in range(len(theta)):
            held = self._columns * (self._labels == k)
            gram = held @ self._columns.T
            grams.append(gram - self._error * np.trace(gram) * np.eye(len(gram)))
            gradients.append(held @ residuals[k])
        self._grams, self._gradients = np.array(grams), np.array(gradients)
        spectra = np.linalg.eigvalsh(self._grams)
        self._is_firm = bool((spectra[:, 0] > 1e-8 * spectra[:, -1]).all())

    def separation(self) -> float:
        """The least, over the modes, of their rows' mean squared residual under the next best."""
        some = slice(None, None, len(self.own) // _SAMPLE_ROWS + 1)
        second, labels = np.sort(self._sizes[:, some], axis=0)[1], self._labels[some]
        totals, counts = np.bincount(labels, np.square(second)), np.bincount(labels)
        return float((totals[counts > 0] / counts[counts > 0]).min())

    def region(self) -> Region | None:
        """A region that blocks of rows can reach, and if possible one that will shrink.

        There is none unless the modes lie well apart beside the noise.
        """
        if not self._is_firm:
            return None
        rows, step = len(self.own), len(self.own) // _SAMPLE_ROWS + 1
        separation, noise = self.separation(), self.cost / rows
        if separation < _LEAST_SEPARATION * noise:
            return None
        # With D = move^2 rows / size, a typical row's residual can move by `move`.
        smallest = 4 * noise * rows / self.theta.size
        square = max(0.05 * separation * rows / self.theta.size, smallest)
        pairs = self._pairs(square, slice(None, None, step))
        while square > smallest:
            shrunk = self._shrink(pairs, square, 0.0, copies=step)
            if shrunk is not None and shrunk[2] < 0.7 * square:
                break
            factor = min(2.5, square / smallest * 1.001)
            square, pairs = square / factor, pairs.that_can_gain(pairs.moves / math.sqrt(factor))
        roots = np.linalg.cholesky(self._grams).transpose(0, 2, 1)
        return Region(self.theta, np.ascontiguousarray(roots), math.sqrt(square) * 0.999)

    def contract(self, search: Search, region: Region, cutoff: float) -> Remainder:
        square = (region.radius / 0.999) ** 2
        inverses = np.linalg.inv(self._grams)
        halves = np.sqrt(square * np.einsum("kjj->kj", inverses))
        # The frame's rounding moves the norm of the residuals by at most this, in the region.
        blur = 2 * self._frame.blur * self._size * (1 + (np.abs(self.theta) + halves).sum())
        # 2 g . delta >= -g' G^-1 g / s - s q, where the gradient g is zero but for rounding.
        pull = np.einsum("kj,kjm,km->", self._gradients, inverses, self._gradients) / _SET_ASIDE
        base = self.cost * (1 - self._error) - 2 * float(pull)
        excess = (math.sqrt(cutoff) + blur) ** 2 - base
        pairs, bound = self._pairs(square, slice(None)), 0.0
        while (shrunk := self._shrink(pairs, square, excess)) is not None:
            search.check_time()
            radius_squared, inverses, equivalent = shrunk
            if radius_squared <= 0:
                return Remainder(cutoff, None)
            least = math.sqrt(max(base + excess - radius_squared, 0.0)) - blur
            bound = max(bound, max(least, 0.0) ** 2)
            halves = np.minimum(halves, np.sqrt(radius_squared * np.einsum("kjj->kj", inverses)))
            if equivalent > 0.9 * square:
                break
            moves = np.sqrt(radius_squared * _leverages(inverses, pairs.columns, pairs.modes))
            pairs, square = pairs.that_can_gain(np.minimum(pairs.moves, moves)), equivalent
        halves = 1.001 * halves + 1e-15 * np.abs(self.theta)
        return Remainder(min(bound, cutoff), (self.theta - halves, self.theta + halves))

    def _pairs(self, square: float, rows: slice) -> _Pairs:
        columns, sizes, labels = self._columns[:, rows], self._sizes[:, rows], self._labels[rows]
        moves = np.empty(sizes.shape)
        for k, inverse in enumerate(np.linalg.inv(self._grams)):
            np.sqrt(square * np.einsum("ji,ji->i", inverse @ columns, columns), out=moves[k])
        everyone = np.arange(len(labels))
        can_gain = sizes - moves < self.own[rows] + moves[labels, everyone]
        can_gain[labels, everyone] = False
        rivals, members = np.nonzero(can_gain)
        modes = np.array([labels[members], rivals])
        return _Pairs(columns[:, members], modes, sizes[modes, members], moves[modes, members])

    def _shrink(
        self, pairs: _Pairs, square: float, excess: float, copies: int = 1
    ) -> tuple[float, Floats, float] | None:
        """The new ellipsoid's squared radius and inverse metric, and the D of equal mean width."""
        rates = _rates(pairs, self.theta.size)
        holds = [(pairs.modes == k).any(axis=0) for k in range(len(self.theta))]
        for _ in range(3):
            lost = np.array([(pairs.columns * (rates * h)) @ pairs.columns.T for h in holds])
            kept = (1 - _SET_ASIDE) * self._grams - 1.001 * copies * lost
            if np.linalg.eigvalsh(kept - _LEAST_KEPT * self._grams).min() > 0:
                radius_squared = excess + 1.001 * copies * float(_constants(pairs, rates).sum())
                inverses = np.linalg.inv(kept)
                widening = np.einsum("kjm,kmj->", inverses, self._grams) / self.theta.size
                return radius_squared, inverses, radius_squared * float(widening)
            rates = rates / 2
        return None


def _leverages(inverses: Floats, columns: Floats, modes: Ints) -> Floats:
    every = np.einsum("kji,ji->ki", inverses @ columns, columns)
    return np.take_along_axis(every, modes, axis=0)


def _worst_case(pairs: _Pairs, rates: Floats) -> tuple[Floats, Floats]:
    """The gain and a^2 + b^2 where the gain most exceeds rate * (a^2 + b^2).

    The gain is (own + a)^2 - max(rival - b, 0)^2, so the two moves are found separately.
    """
    (own, rival), (farthest_a, farthest_b) = pairs.sizes, pairs.moves
    a = np.minimum(farthest_a, (own + 1e-150) / np.maximum(rates - 1, 1e-150 / (1 + farthest_a)))
    b = np.minimum(farthest_b, rival / (rates + 1))
    return np.square(own + a) - np.square(rival - b), a * a + b * b


def _constants(pairs: _Pairs, rates: Floats) -> Floats:
    gain, moved = _worst_case(pairs, rates)
    return np.maximum(gain - rates * moved, 0.0)


def _rates(pairs: _Pairs, dimensions: int) -> Floats:
    """Any rates are valid. These make the constants 0, unless that costs more than it saves."""
    rates = np.zeros(pairs.sizes.shape[1])
    for _ in range(3):  # Dinkelbach's iteration for the largest ratio
        gain, moved = _worst_case(pairs, rates)
        rates = np.maximum(rates, gain / (moved + 1e-300))
    typical_move = np.sqrt(np.square(pairs.moves).sum(axis=0) / dimensions) + 1e-150
    return rates.clip(None, 1 + np.hypot(*pairs.sizes) / typical_move)

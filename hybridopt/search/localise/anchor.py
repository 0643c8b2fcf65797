"""A switching fit under squared loss, with the sums over each mode's rows."""

import functools
import math

import numpy as np

from hybridopt.core import EPS, Floats
from hybridopt.search.assign.closest import sum_by_mode
from hybridopt.search.engine import Frame
from hybridopt.search.engine.parts import for_each, row_parts
from hybridopt.tracking import Search

_LEAST_SEPARATION = 30  # in units of the mean squared residual


class Anchor:
    """With the labels held, moving the modes by delta adds 2 g . delta + delta' G delta to `cost`.

    Attributes:
        grams: each mode's Gram matrix of the columns and its residuals.
        metric: G, lowered by more than its rounding.
        separation: the least, over the modes, of their rows' mean cost under the next closest.
    """

    def __init__(self, search: Search, frame: Frame, theta: Floats) -> None:
        self.search, self.frame, self.theta = search, frame, theta
        (modes, p), rows = theta.shape, frame.values.shape[1]
        self.labels = np.empty(rows, np.int16)
        parts = row_parts(rows, modes * (10 + p * p / 8))
        sums = sum(for_each(search, self._sums, parts), np.zeros((modes, p + 2, p + 1)))
        self.grams, self.counts = sums[:, :-1], sums[:, -1, 0]
        self.cost = float(sums[:, p, p].sum())
        self.separation = min(total / max(count, 1) for count, total in sums[:, -1, :2].tolist())
        self.error = frame.moment_error + rows * EPS
        self.gradient = -sums[:, p, :p].ravel()
        self.metric = np.zeros((theta.size, theta.size))
        for k, gram in enumerate(self.grams):
            self.metric[k * p : (k + 1) * p, k * p : (k + 1) * p] = gram[:p, :p]
        traces = self.metric.diagonal().reshape(modes, p).sum(axis=1)
        self.metric.flat[:: theta.size + 1] -= self.error * traces.repeat(p)
        # At least the norm of the columns and y, which is each row's fit plus its residual.
        self.norm = math.sqrt(traces.sum()) * (1 + math.sqrt(np.vdot(theta, theta)))
        self.norm += math.sqrt(self.cost)

    def _sums(self, rows: slice) -> Floats:
        modes, p = self.theta.shape
        sums = np.zeros((modes, p + 2, p + 1))
        sum_by_mode(self.frame.values, self.theta, rows.start, self.labels[rows], sums)
        return sums

    @functools.cached_property
    def is_distinct(self) -> bool:
        """Whether the modes have full rank, and lie well apart beside the noise."""
        if not self.separation > _LEAST_SEPARATION * self.cost / max(len(self.labels), 1):
            return False
        spectrum = np.linalg.eigvalsh(self.metric)
        return bool(spectrum[0] > 1e-8 * spectrum[-1])

    @functools.cached_property
    def inverse(self) -> Floats:
        return np.asarray(np.linalg.inv(self.metric), np.float64)

    @property
    def pull(self) -> float:
        """What a refit to these labels would save."""
        return float(self.gradient @ self.inverse @ self.gradient)

    def refitted(self) -> "Anchor":
        step = (self.inverse @ self.gradient).reshape(self.theta.shape)
        return Anchor(self.search, self.frame, self.theta - step)

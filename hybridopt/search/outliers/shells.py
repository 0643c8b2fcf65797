"""Fits at a distance from the best one: fourth moments show that they lose many of its inliers.

For a in (0, 1], min(r^2, e^2) is at least a r^2 - a^2 r^4 / (4 e^2). So a fit is dear if its
residuals on some rows have a large sum of squares and a small sum of fourth powers. Both are
bounded in every direction at once by eigenvalues, the second on the products of pairs of columns.
"""

import math
from typing import NamedTuple

import numpy as np

from hybridopt.core import EPS, Floats
from hybridopt.search.engine import Frame
from hybridopt.search.outliers.ball import lengths_and_errors
from hybridopt.tracking import Search

# The eigenvalues for more pairs take too long to keep a time limit.
_MOST_PAIRS = 1400
_ROWS_AT_ONCE = 2048
_GROWTH, _MOST_SHELLS = 1.15, 60


class Moments(NamedTuple):
    """With t = |theta|^2 + noise^2, bounds on the weighted sums of the inliers' r^2 and r^4."""

    noise: float
    second: float  # the first is at least second * t - lack
    lack: float
    fourth: float  # the second is at most fourth * t^2

    def cost_beyond(self, radius: float, epsilon: float) -> float:
        """With the best a this rises with t, so it holds for all fits further out."""
        t = radius**2 + self.noise**2
        squares = max(self.second * t - self.lack, 0.0)
        quarter = self.fourth * t * (t / epsilon**2) / 4
        a = min(1.0, squares / (2 * quarter))
        return (a * squares - a * a * quarter) * (1 - 1e-12)


def cleared_radius(
    search: Search, frame: Frame, radius: float, cutoff: float
) -> tuple[float, float]:
    """How far out from `radius` no fit beats the cutoff, and a bound on the fits beyond that."""
    epsilon, size = frame.design.epsilon, len(frame.values) - 1
    is_inlier = np.abs(frame.values[-2]) <= epsilon
    if size * (size + 1) / 2 > min(_MOST_PAIRS, is_inlier.sum() / 2):
        return radius, 0.0
    moments = moments_of(search, frame, frame.values[:, is_inlier])
    others = frame.values[:, ~is_inlier]
    for _ in range(_MOST_SHELLS):
        search.budget.check_time()
        if (cost := moments.cost_beyond(radius, epsilon)) >= cutoff:
            return math.inf, cutoff
        if not cost + _cost_within(frame, others, _GROWTH * radius) >= cutoff:
            break
        radius *= _GROWTH
    return radius, moments.cost_beyond(radius, epsilon)


def moments_of(search: Search, frame: Frame, values: Floats) -> Moments:
    """A residual is z . u, for z = (x, y / noise) and u = (-theta, noise), so that |u|^2 = t."""
    weights, size = values[-1], len(values) - 1
    total = float(weights.sum())
    noise = max(math.sqrt(weights @ values[-2] ** 2 / total), 0.01 * frame.design.epsilon)
    rows = np.vstack([values[:-2], values[-2] / noise])
    # Shrinking a row only lowers its loss, and keeps a few long ones from ruling the fourth moment.
    rows /= np.maximum(np.square(rows).sum(axis=0) * np.sqrt(weights / total), 1.0) ** 0.5
    errors = lengths_and_errors(frame, values, np.zeros(size - 1), noise)[1] / noise
    gram = (rows * weights) @ rows.T
    filling = max(total - gram[-1, -1], 0.0)  # with less noise than assumed, y alone is too short
    gram[-1, -1] += filling
    second = _eigenvalues(gram, len(weights), float(np.trace(gram)))[0]
    # r^2 is the product of z z' and u u'. The latter has norm t and trace t, so any multiple of
    # the squared trace can be taken out of the sum of r^4, and counted exactly.
    left, right = np.triu_indices(size)
    factors = np.where(left == right, 1.0, math.sqrt(2))[:, None]
    pairs = np.zeros((len(left), len(left)))
    for start in range(0, len(weights), _ROWS_AT_ONCE):
        search.budget.check_time()
        part = slice(start, start + _ROWS_AT_ONCE)
        products = rows[left, part] * rows[right, part] * factors * np.sqrt(weights[part])
        pairs += products @ products.T
    magnitude = float(np.trace(pairs)) + total * size
    pairs -= total * np.outer(left == right, left == right)
    fourth = total + _eigenvalues(pairs, len(weights), magnitude)[1]
    # An error of a row is at most `errors` sqrt(t), and the 2-norm and the 4-norm are norms.
    slip = math.sqrt(weights @ errors**2)
    second -= 2 * slip * math.sqrt(np.trace(gram))
    fourth = (fourth**0.25 + float(weights @ errors**4) ** 0.25) ** 4
    return Moments(noise, second, filling * noise**2, fourth)


def _eigenvalues(matrix: Floats, rows: int, magnitude: float) -> tuple[float, float]:
    """Bounds on the least and the greatest, if the norms of its terms add up to `magnitude`."""
    values, error = np.linalg.eigvalsh(matrix), (rows + 16 * len(matrix) ** 2) * EPS * magnitude
    return float(values[0] - error), float(values[-1] + error)


def _cost_within(frame: Frame, values: Floats, radius: float) -> float:
    """A bound on these rows' cost in a ball about the origin, from each row's own best case."""
    lengths, errors = lengths_and_errors(frame, values, np.zeros(len(frame.origin)), radius)
    sizes = np.clip(np.abs(values[-2]) - lengths * radius - errors, 0.0, frame.design.epsilon)
    return float(values[-1] @ sizes**2) * (1 - (len(sizes) + 4) * EPS)

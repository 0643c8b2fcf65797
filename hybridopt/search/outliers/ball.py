"""The fits in a ball: a quadratic below their cost confines the better ones to a smaller ball.

Within the ball a row's residual r has a known range. If that crosses the tube's edge e, the row is
in doubt. Its loss is then at least r^2 - k (r - m)^2 for a pivot m inside the tube, and at least
e^2 - k (r - m)^2 for one outside. The least such k is the most that |r^2 - e^2| / (r - m)^2 can be
across the edge from m. That is at r = e^2 / m, or at the end of the range if that comes first.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from hybridopt.core import EPS, Bools, Floats, Ints
from hybridopt.search.engine import Frame


@dataclass(frozen=True, eq=False)
class Ball:
    """Some fits, of which those that beat the cutoff lie within `radius` of `centre`.

    For those, the rows that are not doubtful cost at least v' gram v + spent, with v = (-theta, 1).
    """

    frame: Frame
    centre: Floats
    radius: float
    doubtful: Ints
    inliers: tuple[Ints, ...]
    gram: Floats
    spent: float
    bound: float = 0.0

    def ranges(self) -> tuple[Floats, Floats]:
        """Each doubtful row's residual at the centre, and how far it can truly be from that."""
        values = self.frame.values.take(self.doubtful, axis=1)
        lengths, errors = lengths_and_errors(self.frame, values, self.centre, self.radius)
        return values[-2] - self.centre @ values[:-2], lengths * self.radius + errors

    def labelled(self, is_inlier: Bools, is_outlier: Bools) -> "Ball":
        """The masks choose among the doubtful rows."""
        values, price = self.frame.values, self.frame.design.epsilon**2
        added = values.take(inliers := self.doubtful[is_inlier], axis=1)
        return replace(
            self,
            doubtful=self.doubtful[~(is_inlier | is_outlier)],
            inliers=(*self.inliers, inliers),
            gram=self.gram + (added[:-1] * added[-1]) @ added[:-1].T,
            spent=self.spent + price * float(values[-1, self.doubtful[is_outlier]].sum()),
        )

    def halves(self) -> list["Ball"]:
        """Label the row that crosses the edge furthest in both ways, the likelier one last."""
        residuals, swings = self.ranges()
        excess, weights = np.abs(residuals) - self.frame.design.epsilon, self.frame.values[-1]
        row = np.argmax(weights[self.doubtful] * (swings - np.abs(excess)))
        chosen, none = np.arange(len(excess)) == row, np.zeros(len(excess), np.bool_)
        halves = [self.labelled(chosen, none), self.labelled(none, chosen)]
        return halves if excess[row] > 0 else halves[::-1]


def about_origin(frame: Frame, radius: float) -> Ball:
    """A loss is off by at most its residual's error times twice that residual, capped at e."""
    values, p, epsilon = frame.values, len(frame.origin), frame.design.epsilon
    lengths, errors = lengths_and_errors(frame, values, np.zeros(p), radius)
    sizes, swings = np.abs(values[p]), lengths * radius + errors
    slopes = 2 * np.minimum(sizes + swings, epsilon) * (sizes - swings <= epsilon)
    spent = -float(values[-1] @ (slopes * errors))
    gram = np.zeros((p + 1, p + 1))
    return Ball(frame, np.zeros(p), radius, np.arange(len(sizes)), (), gram, spent)


def shrunk(ball: Ball, cutoff: float) -> Ball:
    """One step. The centre and the radius stay, unless the quadratic gives a smaller ball."""
    p, epsilon = len(ball.centre), ball.frame.design.epsilon
    residuals, swings = ball.ranges()
    is_inlier = np.abs(residuals) + swings < epsilon
    is_outlier = np.abs(residuals) - swings > epsilon
    ball, is_open = ball.labelled(is_inlier, is_outlier), ~(is_inlier | is_outlier)
    values, sizes = ball.frame.values.take(ball.doubtful, axis=1), np.abs(residuals[is_open])
    rows, weights = values[:-1], values[-1]
    pivots, bends = minorants(sizes, swings[is_open], epsilon, 1 / math.sqrt(p + 1))
    gained = ball.gram + (rows * (weights * (sizes <= epsilon))) @ rows.T
    spent = ball.spent + epsilon**2 * float(weights @ (sizes > epsilon))
    rows[p] -= np.copysign(pivots, residuals[is_open])
    lost = (rows * (weights * bends)) @ rows.T
    # An entry is off by at most `error` times the root of two on the diagonal of gained + lost.
    error = (len(ball.frame.design.y) + 16 * (p + 1) ** 2) * EPS
    margins = (p + 1) * error * np.diag(gained + lost)
    gram = gained - lost - np.diag(margins)
    if not (curvature := np.linalg.eigvalsh(gram[:p, :p])[0] - margins[:p].sum()) > 0:
        return ball
    centre = np.asarray(np.linalg.solve(gram[:p, :p], gram[:p, p]), np.float64)
    move = np.append(-centre, 1.0)
    slope = np.abs(gram[:p] @ move) + error * (np.abs(gram[:p]) @ np.abs(move))
    miss = float(np.linalg.norm(slope) / curvature)  # how far the true minimum can be from there
    least = float(move @ gram @ move - curvature * miss**2 + spent - error * abs(spent))
    radius = math.sqrt(max(cutoff - least, 0.0) / curvature) * (1 + error) + miss
    ball = replace(ball, bound=max(ball.bound, min(least, cutoff)))
    return replace(ball, centre=centre, radius=radius) if radius < ball.radius else ball


def minorants(sizes: Floats, swings: Floats, epsilon: float, usual: float) -> tuple[Floats, Floats]:
    """Each row's m and k, for a residual within its swing of its size.

    A pivot at the size loses nothing there, but near the edge its k would be huge. So it keeps the
    `usual` part of the swing away. A negative r needs no larger k, since -r is nearer the pivot.
    """
    is_inside, away = sizes <= epsilon, np.clip(usual * swings, 1e-6 * epsilon, epsilon)
    inner, outer = np.minimum(sizes, epsilon - away), np.maximum(sizes, epsilon + away)
    pivots = np.where(is_inside, inner, outer)
    peaks = epsilon * (epsilon / np.maximum(pivots, 1e-50 * epsilon))
    above, below = np.minimum(peaks, sizes + swings), np.maximum(peaks, sizes - swings)
    worst = np.where(is_inside, above, below)
    bends = np.abs(worst - epsilon) * (worst + epsilon) / np.square(worst - pivots)
    return pivots, bends * (1 + 1e-8)


def lengths_and_errors(
    frame: Frame, values: Floats, centre: Floats, radius: float
) -> tuple[Floats, Floats]:
    """The norms of these rows' columns, and bounds on the errors of their residuals in a ball."""
    lengths = np.sqrt(np.einsum("ji,ji->i", values[:-2], values[:-2]))
    largest = math.sqrt(len(centre)) * (float(np.linalg.norm(centre)) + radius)
    error = frame.entry_error + 4 * (len(centre) + 2) * EPS
    return lengths, error * (lengths * (1 + largest) + np.abs(values[-2]))

"""The fits near the best one: shrink a ball, and where it stalls, label a row in both ways."""

import math

import numpy as np

from hybridopt.search.engine import Frame
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Job
from hybridopt.search.outliers.ball import Ball, about_origin, shrunk
from hybridopt.search.outliers.labelling import offer_inliers
from hybridopt.tracking import Search

# Beyond this many, labelling them one at a time is hopeless.
_MOST_DOUBTFUL = 300


def largest_ball(search: Search, frame: Frame) -> tuple[float, Ball | None]:
    """The radius of a ball about the origin that shrinks well, and what is left of it."""
    for step in range(10):
        radius = 2.5 * 0.85**step * frame.design.epsilon / math.sqrt(len(frame.origin))
        ball = _contracted(search, about_origin(frame, radius))
        if ball.radius < 0.5 * radius:
            return radius, ball
    return 0.0, None


def _contracted(search: Search, ball: Ball) -> Ball:
    cutoff, before = ball.frame.from_user(search.cutoff()), math.inf
    while ball.bound < cutoff and ball.radius < 0.96 * before:
        search.budget.check_time()
        before, ball = ball.radius, shrunk(ball, cutoff)
    return ball


class Near(Activity):
    """A depth-first search of a ball. Every other fit costs at least `outside`."""

    def __init__(self, search: Search, ball: Ball, outside: float) -> None:
        self._search, self._frame = search, ball.frame
        self._waiting, self._dropped = [ball], outside

    @property
    def is_finished(self) -> bool:
        return not self._waiting or len(self._waiting[-1].doubtful) > _MOST_DOUBTFUL

    @property
    def is_conclusive(self) -> bool:
        return not self._waiting

    def claim(self, work: int) -> Job | None:
        return lambda: self._visit

    def _visit(self) -> float:
        search, frame = self._search, self._frame
        if self._waiting:  # another thread may have taken the last
            search.budget.count(1)
            ball = _contracted(search, self._waiting[-1])
            self._waiting.pop()
            if ball.bound >= frame.from_user(search.cutoff()):
                self._dropped = min(self._dropped, ball.bound)
            elif len(ball.doubtful) > 0:
                self._waiting += ball.halves()
            else:
                least = offer_inliers(search, frame, np.concatenate(ball.inliers))
                self._dropped = min(self._dropped, max(least, ball.bound))
        bound = min([self._dropped, *(ball.bound for ball in self._waiting)])
        search.prove(frame.as_bound(bound, "a ball, and runs of rows outside it"))
        return 0.5 * MILLISECOND

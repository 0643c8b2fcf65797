"""Proving a saturated fit under squared loss: rule out the fits far from it, then those near it."""

import math
from collections.abc import Generator
from dataclasses import replace

import numpy as np

from hybridopt.search.anytime import rising_targets
from hybridopt.search.engine import Frame, Walk
from hybridopt.search.engine.frame import entry_error_of, whitening
from hybridopt.search.engine.heuristics import best_modes
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Job, Steps
from hybridopt.search.outliers.far import Runs, usual_work
from hybridopt.search.outliers.near import Near, largest_ball
from hybridopt.tracking import Search

_HOPELESS = 1e7 * MILLISECOND


class Attempt:
    """A proof of the fit that is best when it begins. It is correct whatever that fit is."""

    def __init__(self, search: Search, frame: Frame) -> None:
        self._search, self._cost, frame = search, search.objective, about_best_fit(search, frame)
        radius, self.ball = largest_ball(search, frame)
        self._tree = Runs(search, frame, radius, self.ball.bound if self.ball else math.inf)
        self.proof, self.rising = Steps(self._steps()), Steps(rising_targets(self._tree))
        self.far, self._usual = Walk(self._tree), usual_work(frame, self._tree.cutoff())

    @property
    def is_promising(self) -> bool:
        return self._usual < _HOPELESS and self.far.work < 10 * self._usual + 10 * MILLISECOND

    @property
    def is_outdated(self) -> bool:
        return self._search.objective < 0.999 * self._cost and not self.far.is_complete

    def _steps(self) -> Generator[Activity, None, bool]:
        yield self.far
        if self.ball is None:
            return True
        yield (near := Near(self._search, self.ball, self.far.bound))
        return near.is_conclusive


class Proving(Activity):
    """Starts a new attempt whenever the fit gets clearly better."""

    def __init__(self, search: Search, frame: Frame) -> None:
        self._search, self._frame = search, frame
        self.attempt: Attempt | None = None

    @property
    def share(self) -> float:  # type: ignore[override]
        return 16.0 if self.attempt is not None and self.attempt.is_promising else 1.0

    @property
    def is_finished(self) -> bool:
        return self.attempt is not None and self.attempt.proof.is_finished

    @property
    def is_conclusive(self) -> bool:
        return self.attempt is not None and self.attempt.proof.is_conclusive

    def claim(self, work: int) -> Job | None:
        return self.current().proof.claim(work)

    def current(self) -> Attempt:
        if self.attempt is None or self.attempt.is_outdated:
            self.attempt = Attempt(self._search, self._frame)
        return self.attempt


class Rising(Activity):
    """Passes over the current attempt's runs with lower targets, so that the bound rises."""

    delay = 100 * MILLISECOND

    def __init__(self, proving: Proving) -> None:
        self._proving = proving

    def claim(self, work: int) -> Job | None:
        attempt = self._proving.current()
        is_over = attempt.far.is_complete or attempt.rising.is_finished
        return None if is_over else attempt.rising.claim(work)


def about_best_fit(search: Search, frame: Frame) -> Frame:
    """A frame with that fit at its origin, in which its inliers' columns are orthonormal."""
    design = frame.design
    A, origin = design.basis.matrix, best_modes(search, design)[0]
    residuals = design.y - origin @ A
    is_inlier = np.abs(residuals) <= design.epsilon
    weights = design.weights[is_inlier]
    mixing, inverse = whitening(A[:, is_inlier] * np.sqrt(weights / weights.sum() * len(weights)))
    values = np.vstack([mixing @ A, residuals, design.weights])
    error = entry_error_of(mixing, inverse, float(np.linalg.norm(origin)))
    return replace(frame, values=values, mixing=mixing, origin=origin, entry_error=error)

"""Proving a saturated fit under squared loss: rule out the fits far from it, then those near it."""

import math
from collections.abc import Generator
from dataclasses import replace

import numpy as np

from hybridopt.search.anytime import rising_targets
from hybridopt.search.engine import Frame, Walk, new_walk
from hybridopt.search.engine.frame import entry_error_of, whitening
from hybridopt.search.engine.heuristics import best_modes
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Job, Lender, Steps
from hybridopt.search.outliers.far import Runs, usual_work
from hybridopt.search.outliers.near import Near, largest_ball
from hybridopt.search.outliers.ring import order_and_shares
from hybridopt.search.outliers.shells import cleared_radius
from hybridopt.tracking import Notes, Search

_HOPELESS = 1e8 * MILLISECOND


class Attempt:
    """A proof of the fit that is best when it begins. It is correct whatever that fit is."""

    def __init__(self, search: Search, frame: Frame, notes: Notes) -> None:
        if notes:
            frame = frame.at(*notes["coordinates"])
        else:
            frame = about_best_fit(search, frame)
            cutoff = frame.from_user(search.cutoff())
            notes.update(coordinates=frame.coordinates, cost=search.objective, cutoff=cutoff)
        self._search, self._cost, self._cutoff, inside = (
            search,
            notes["cost"],
            notes["cutoff"],
            math.inf,
        )
        radius, self._ball = largest_ball(search, frame)
        if self._ball is not None:
            radius, beyond = cleared_radius(search, frame, radius, self._cutoff)
            inside = min(self._ball.bound, self._cutoff)
            search.prove(frame.as_bound(min(inside, beyond), "a ball, and moments outside it"))
        self._usual = usual_work(frame, self._cutoff)
        self._far: Walk | None = None  # while it has work left
        if radius < math.inf:
            ids, shares = notes.setdefault("ring", order_and_shares(frame))
            tree = Runs(search, frame, radius, inside, (ids, shares))
            self._far = new_walk(tree, notes.section("far"))
            self._rising = Steps(rising_targets(tree, notes.section("rising")))
        self.proof = Steps(self._steps())

    @property
    def is_promising(self) -> bool:
        patience = 10 * (self._usual + MILLISECOND)
        return self._far is None or self._far.work < patience < _HOPELESS

    @property
    def is_outdated(self) -> bool:
        return self._far is not None and self._search.objective < 0.999 * self._cost

    @property
    def rising(self) -> Activity:
        return Activity() if self._far is None or self._rising.is_finished else self._rising

    def _steps(self) -> Generator[Activity, None, bool]:
        outside = self._cutoff
        if self._far is not None:
            yield self._far
            outside, self._far = self._far.bound, None
        if self._ball is None:
            return True
        yield (near := Near(self._search, self._ball, outside))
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

    @property
    def lender(self) -> Lender | None:
        return None if self.attempt is None else self.attempt.proof.lender

    def claim(self, work: int) -> Job | None:
        return self.current().proof.claim(work)

    def current(self) -> Attempt:
        if self.attempt is None:
            self.attempt = Attempt(self._search, self._frame, self._search.notes.section("ring"))
        if self.attempt.is_outdated:
            self.attempt = Attempt(self._search, self._frame, self._search.notes.renewed("ring"))
        return self.attempt


class Rising(Activity):
    """Passes over the current attempt's runs with lower targets, so that the bound rises."""

    delay = 100 * MILLISECOND

    def __init__(self, proving: Proving) -> None:
        self._proving = proving

    @property
    def lender(self) -> Lender | None:
        return None if self._proving.attempt is None else self._proving.attempt.rising.lender

    def claim(self, work: int) -> Job | None:
        return self._proving.current().rising.claim(work)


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

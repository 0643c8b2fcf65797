"""Proving a switching fit in time linear in the rows: the fits near it, then the rest."""

import math

from hybridopt.core import Fit, Floats
from hybridopt.search.assign.bounds import Region
from hybridopt.search.cells.driver import ModeCells
from hybridopt.search.cells.remainder import Remainder
from hybridopt.search.engine import Frame, new_walk
from hybridopt.search.engine.heuristics import best_modes
from hybridopt.search.engine.schedule import MILLISECOND, Until
from hybridopt.search.localise.anchor import Anchor
from hybridopt.search.localise.blocks import Outside, Proof
from hybridopt.search.localise.contraction import (
    SET_ASIDE,
    contract,
    narrowed,
    region_around,
    region_of,
)
from hybridopt.search.localise.narrowing import MARGIN, Ellipsoid, ball, widest_square
from hybridopt.search.localise.one_mode import confines, steps_for
from hybridopt.search.localise.stand_ins import stand_ins_for
from hybridopt.tracking import Notes, Search

_FEW_ROWS = 20
_MOST_REFITS = 50
_LEAST_WORK = 2 * MILLISECOND  # blocks that take less are not worth avoiding


def localising(search: Search, frame: Frame) -> Proof:
    """Start again whenever the fit gets clearly better, and wait for that if it has no region."""
    notes = search.notes.section("localise")
    while True:
        if notes:
            anchor = Anchor(search, frame, notes["theta"])
        else:
            anchor, cutoff = _settled_anchor(search, frame), frame.from_user(search.cutoff())
            notes.update(theta=anchor.theta, cost=search.objective, cutoff=cutoff)
        attempt = _Attempt(search, frame, notes)
        if anchor.is_distinct and (yield from attempt.steps(anchor)):
            return True
        yield Until(attempt.is_outdated)
        notes = search.notes.renewed("localise")


def _settled_anchor(search: Search, frame: Frame) -> Anchor:
    """The best fit, refitted until its gradient takes little of the gap."""
    anchor = first = Anchor(search, frame, frame.from_design(best_modes(search, frame.design)))
    for _ in range(_MOST_REFITS):
        negligible = 0.1 * SET_ASIDE * search.settings.gap * anchor.cost
        if not anchor.is_distinct or anchor.pull <= negligible:
            break
        if not (refitted := anchor.refitted()).cost < anchor.cost:
            break
        anchor = refitted
    if anchor is not first:
        search.offer(Fit(frame.design.to_data(frame.to_design(anchor.theta))))
    return anchor


class _Attempt:
    def __init__(self, search: Search, frame: Frame, notes: Notes) -> None:
        self._search, self._frame, self._notes = search, frame, notes
        self._inside = self._outside = 0.0  # bounds on the fits in and beyond the region
        self._remainder: Remainder | None = None

    def is_outdated(self) -> bool:
        return bool(self._search.objective < 0.98 * self._notes["cost"])

    def steps(self, anchor: Anchor) -> Proof:
        cutoff, stand_ins = self._notes["cutoff"], stand_ins_for(anchor)
        # If each mode takes its own stand-ins, they cost the cutoff within this squared radius.
        is_complete = len(stand_ins) == len(anchor.theta)
        enough = float(1.05 * cutoff / stand_ins[:, -1].min()) if is_complete else math.inf
        region = region_around(anchor, enough)
        is_enough = region.radius**2 > 0.99 * enough
        outside = self._outside_of(region, anchor, stand_ins, cutoff)
        work = 0.0 if is_enough else outside.work_of_blocks
        if not (yield from self._by_wide_region(anchor, stand_ins, enough, cutoff, work)):
            self._contract(anchor, ball(anchor, (region.radius * MARGIN) ** 2), cutoff)
            is_cleared = is_enough and (yield from outside.by_stand_ins())
            if not (is_cleared or (yield from outside.by_blocks())):
                return False
        return (yield from self._finish(anchor, cutoff))

    def _by_wide_region(
        self, anchor: Anchor, stand_ins: Floats, enough: float, cutoff: float, work: float
    ) -> Proof:
        """Whether every better fit is confined to a region, without blocks that take this work."""
        if work <= _LEAST_WORK or not anchor.cost > 0:
            return False
        # The schedule does not count the work on a grid, so it must fit within the limit.
        work = min(work, 1e3 * MILLISECOND * self._search.settings.work_limit)
        grids = steps_for(anchor, work)
        if not (grids or enough < math.inf):
            return False
        square = widest_square(anchor, enough)
        if square < enough and not (grids and square):
            return False
        if (narrow := narrowed(anchor, square, cutoff)) is None:
            return False
        self._contract(anchor, narrow, cutoff)
        outside = self._outside_of(region_of(anchor, square), anchor, stand_ins, cutoff)
        is_cleared = square == enough and (yield from outside.by_stand_ins())
        if not (is_cleared or any(confines(anchor, square, cutoff, each, work) for each in grids)):
            return False
        self._prove_outside(cutoff)
        return True

    def _contract(self, anchor: Anchor, ellipsoid: Ellipsoid, cutoff: float) -> None:
        self._remainder = contract(anchor, ellipsoid, cutoff)
        self._inside = cutoff if self._remainder is None else self._remainder.bound

    def _outside_of(
        self, region: Region, anchor: Anchor, stand_ins: Floats, cutoff: float
    ) -> Outside:
        return Outside(
            anchor, region, stand_ins, cutoff, self._prove_outside, self.is_outdated, self._notes
        )

    def _finish(self, anchor: Anchor, cutoff: float) -> Proof:
        search, frame, remainder = self._search, self._frame, self._remainder
        if remainder is None:
            return True
        # What is left of a region that did shrink hangs on a few rows.
        has_shrunk = remainder.allowed.sum() - len(anchor.labels) <= 2 * _FEW_ROWS
        walk = new_walk(
            ModeCells(search, frame, few_rows=_FEW_ROWS if has_shrunk else 0, within=remainder),
            self._notes.section("remainder"),
            on_progress=lambda walk: self._prove_inside(min(walk.bound, cutoff)),
            is_moot=lambda _: self.is_outdated(),
        )
        yield walk
        return walk.is_complete

    def _prove_inside(self, bound: float) -> None:
        self._inside = max(self._inside, bound)
        self._prove_outside(0.0)

    def _prove_outside(self, bound: float) -> None:
        self._outside = max(self._outside, bound)
        least = min(self._inside, self._outside)
        self._search.prove(self._frame.as_bound(least, "a region, and the fits outside it"))

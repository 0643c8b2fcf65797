"""Attempts at the bound that closes the gap, and at lower ones in case a limit comes first."""

import math
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hybridopt.certify.attempt import Attempt
from hybridopt.certify.coordinates import header_for, rank_of
from hybridopt.certify.fits import offer_leaf
from hybridopt.certify.writing import Draft, publish
from hybridopt.checker.claim import Rejected, decimal_places
from hybridopt.checker.setting import MOST_LABELS, Setting, why_not_covered
from hybridopt.core import Settings, Status
from hybridopt.problems import Problem
from hybridopt.tracking import Bound, LimitReached, Search, linear_algebra
from hybridopt.tracking.imprecision import why_imprecise

_RUNGS = (1e-4, 1e-3, 0.01, 0.04, 0.12, 0.25, 0.4, 0.55, 0.7, 0.8, 0.9, 0.97)  # shares of the goal
_HEAD_START = 3e7  # in work, so that a small proof tries no lower bound
_FEW_ENTRIES, _LAST_WORK = 2000, 5e8  # for a last resort, which so takes some seconds at most
_AS_TYPED = "the bound is for the columns as typed in decimals: "
_DEPENDENT = "a column is a combination of others as typed, but not after rounding to doubles"
_UNMATCHED = (
    "a fit may cost as little as {:.10g} in exact arithmetic, "
    "but none was found in double precision, because {}"
)
_TIED = "rounding them to doubles breaks a tie among the rows, which lets a fit cost {:.7g}"


def why_not_certified(problem: Problem, settings: Settings) -> str | None:
    if settings.box is not None:
        return "a certificate covers all coefficients, so it cannot be combined with a box"
    return why_not_covered(problem._statement())


def as_last_resort(search: Search) -> None:
    """For a search that has ended, but whose rounding has kept the gap open."""
    problem = search.problem
    if problem.X.size > _FEW_ENTRIES or why_not_certified(problem, search.settings):
        return
    with Prover(search) as prover:
        prover.run(0.0, _LAST_WORK)


@dataclass
class _Lane:
    """One way of dividing nodes, with its share of the work."""

    by_labels: bool
    climbs: bool
    share: float
    spent: float = 0.0
    attempt: Attempt | None = None
    files: ExitStack = field(default_factory=ExitStack)


class Prover:
    """Raises a search's bound to what a tree proves. With a `path`, it writes the certificate."""

    def __init__(self, search: Search, path: str | os.PathLike[str] | None = None) -> None:
        self._search, self._path, self._statement = search, path, search.problem._statement()
        self._why_typed, self._settings = "", dict[float, Setting]()
        self._lanes, self._files = list[_Lane](), ExitStack()
        self._proved, self._ceiling = self._statement.evident_bound(), math.inf
        self._best: Attempt | None = None
        search.prove(Bound(self._proved, "no tree is needed", None))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        """The file is replaced only now, so an earlier one outlives an error or a kill."""
        with self._files:
            for lane in self._lanes:
                lane.files.close()
            if self._path is not None and failure is None:
                tree = (self._best.setting.header, self._best.draft) if self._best else ({}, None)
                publish(self._path, self._statement, self._proved, *tree)

    def notes(self) -> list[str]:
        """Why the bound is for the data as typed, if it is."""
        is_as_typed = self._best and self._best.setting.header["reading"] == "decimals"
        return [_AS_TYPED + self._why_typed] if is_as_typed else []

    def find_and_prove(self, find: Callable[[Search], None]) -> None:
        """`find` has half of each limit. Only its fit is kept, and none of its bounds."""
        search, budget, stop = self._search, self._search.budget, None

        def take_fit(finder: Search) -> None:
            if finder.best and finder.objective < search.objective * (1 - 1e-9):
                search.offer(finder.best[0])

        halves = {
            "time_limit": budget.seconds_left / 2,
            "node_limit": np.floor(budget.nodes_left / 2),
        }
        with search.nested(search.problem, observer=take_fit, **halves) as finder:
            try:
                find(finder)
            except LimitReached as limit:
                stop = limit.status
            finally:
                take_fit(finder)
                budget.count(finder.budget.nodes)
                search.report.solver_log = finder.report.solver_log
        if math.isinf(finder.lower_bound):
            search.explain(finder.message)
            self.run(0.0)
        elif search.best is None or stop is Status.INTERRUPTED:
            raise LimitReached(stop or Status.INACCURATE)
        elif stop in (Status.TIME_LIMIT, Status.NODE_LIMIT):
            self.run(1.0)  # what a fast search could not finish, this one will not either
        else:
            self.run(0.3 if min(budget.seconds_left, budget.nodes_left) < math.inf else 0.05)

    def run(self, lower_share: float, most_work: float = math.inf) -> None:
        """`lower_share` of the work goes to bounds below the goal, which rise step by step."""
        if self._proved >= self._goal():
            return
        self._search.budget.check_limits()
        statement = self._statement
        if self._is_typed() and rank_of(statement, "decimals") < rank_of(statement, "doubles"):
            self._read_as_typed(_DEPENDENT)
        for by_labels in _ways(self._search.problem, self._goal()):
            self._lanes += [_Lane(by_labels, False, 1 - lower_share)] * (lower_share < 1)
            self._lanes += [_Lane(by_labels, True, lower_share, _HEAD_START)] * (lower_share > 0)
        try:
            with linear_algebra.held_to(1):
                while self._proved < self._goal() and most_work > 0:
                    lane = min(self._lanes, key=lambda lane: lane.spent)
                    work = self._advance(lane)
                    lane.spent, most_work = lane.spent + work / lane.share, most_work - work
        except Rejected as limit:
            self._search.explain(
                f"a stronger certificate would be past the format's limits: {limit}"
            )
        if self._search.is_closed:
            self._search.explain()
        elif self._proved == MOST_LABELS and statement.kind == "bounded_error":
            self._search.explain(f"a certificate shows at most that {MOST_LABELS} modes are needed")

    def _goal(self) -> float:
        goal = min(self._search.rounded_up(self._search.cutoff()), self._ceiling)
        return min(goal, MOST_LABELS) if self._statement.kind == "bounded_error" else goal

    def _advance(self, lane: _Lane) -> float:
        search, goal, attempt = self._search, self._goal(), lane.attempt
        # A count of tubes has a tree of its own. Any other tree also proves each lower bound.
        if attempt and self._statement.kind != "bounded_error":
            attempt.lower_to(min(attempt.bound, goal))
        if not (attempt and self._proved < attempt.bound <= goal):
            rungs = (search.rounded_up(goal * share) for share in _RUNGS if lane.climbs)
            bound = next((rung for rung in rungs if rung > self._proved), goal)
            lane.files.close()
            draft = None if self._path is None else Draft(self._path, lane.files)
            attempt = Attempt(search, self._setting(bound), bound, lane.by_labels, draft)
        lane.attempt, wanted = attempt, attempt.bound
        work = attempt.advance()
        if attempt.shortfall:
            self._fell_short(attempt, wanted)
        if attempt.is_complete and attempt is lane.attempt and attempt.bound > self._proved:
            earlier, self._files = self._files, lane.files.pop_all()
            self._proved, self._best = attempt.bound, attempt
            search.prove(Bound(attempt.bound, "the tree of a certificate", None))
            earlier.close()
        return work

    def _setting(self, bound: float) -> Setting:
        key = bound if self._statement.kind == "bounded_error" else 0.0
        if key not in self._settings:
            header = header_for(self._statement, "decimals" if self._why_typed else "doubles")
            poll = self._search.budget.check_time
            self._settings[key] = Setting(self._statement, header, bound, poll)
        return self._settings[key]

    def _fell_short(self, attempt: Attempt, wanted: float) -> None:
        """The leaf has a better fit, or one that exists only in exact arithmetic."""
        assert attempt.shortfall is not None
        offer_leaf(self._search, attempt.setting, *attempt.shortfall, attempt.bound)
        attempt.shortfall = None
        reached = wanted - 1 if self._statement.kind == "bounded_error" else attempt.bound
        if reached >= self._goal():
            return
        if not self._why_typed and self._is_typed():
            self._read_as_typed(_TIED.format(reached))
        else:
            self._ceiling = reached
            self._search.explain(_UNMATCHED.format(reached, why_imprecise(self._search)))

    def _is_typed(self) -> bool:
        """Whether some column has short decimals, of which its doubles are only roundings."""
        columns = ((column, decimal_places(column)) for column in self._statement.X.T)
        return any(places and (np.ldexp(column, places) % 1).any() for column, places in columns)

    def _read_as_typed(self, reason: str) -> None:
        self._why_typed, self._settings = reason, {}
        for lane in self._lanes:
            lane.attempt = None


def _ways(problem: Problem, goal: float) -> list[bool]:
    """Whether to label rows first, to cut boxes first, or to try both."""
    rows, columns = problem.X.shape
    coefficients = (columns + problem.intercept) * getattr(problem, "modes", goal - 1)
    is_wide = not problem._has_regions and coefficients >= 9 and rows <= 2000
    return [False] * (rows > 12) + [True] * (rows <= 40 or is_wide)

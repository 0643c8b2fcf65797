"""The fastest way we have to a proof over all coefficients."""

import functools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from hybridopt.core.box import contains
from hybridopt.core.design import Design
from hybridopt.fitting.covers import begin_cover
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods import _catalogue, bnb, cones, enumerate, segments
from hybridopt.methods._limits import too_wide
from hybridopt.problems import BoundedErrorProblem, HingeProblem, Problem, PWAProblem
from hybridopt.search.cover.driver import rising_counts
from hybridopt.search.engine.heuristics import quick_start
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Steps, interleave
from hybridopt.search.portfolio import best_guess, offer_sample_optimum
from hybridopt.tracking.search import Search

SUMMARY = "the fastest of our methods that prove a global optimum"
PROVES = "global"
OPTIONS = START_OPTIONS

# Enumeration shows no bound until it ends, so it takes over only if that is within a minute or so.
_MOST_OPERATIONS, _MOST_ROWS_ENUMERATED = 1e11, 100_000

_FIRST_WORK_FOR_COVERS = 1000 * MILLISECOND


class _BoxBinds(Exception):
    """The best fit with no box lies outside the caller's."""


def unsupported(problem: Problem) -> str | None:
    return cones.unsupported(problem) if isinstance(problem, HingeProblem) else None


def solve(search: Search) -> None:
    problem = search.problem
    if isinstance(problem, HingeProblem | BoundedErrorProblem):
        unboxed = cones.solve if isinstance(problem, HingeProblem) else _find_cover
        if search.box is None:
            unboxed(search)
        else:
            _solve_without_box(search, unboxed)
            if not search.is_closed:
                _solve_model(search)
    elif segments.unsupported(problem) is None:
        segments.solve(search)
    elif search.box is not None and not isinstance(problem, PWAProblem):
        if not too_wide("auto", problem):
            _solve_without_box(search, _solve_by_trees)
        if not search.is_closed:
            bnb.solve(search)
    elif too_wide("auto", problem):
        enumerate.solve(search)
    else:
        _solve_by_trees(search)


def _find_cover(search: Search) -> None:
    """The tree is quick with few modes, however many rows; sets of rows with few rows."""
    design = begin_cover(search)
    interleave(search, [Steps(rising_counts(search, design, _FIRST_WORK_FOR_COVERS))])
    if search.is_closed:
        return
    from hybridopt.enumeration import set_cover

    rows, width = len(design.y), len(design.limit)
    sample = 8 * width
    while sample < rows and set_cover.fits_in_memory(sample, width) and not search.is_closed:
        set_cover.bound_by_sample(search, design, sample)
        sample += sample // 2
    if not search.is_closed and set_cover.fits_in_memory(rows, width):
        set_cover.cover_by_sets(search, design)
    interleave(search, [Steps(rising_counts(search, design))])


def _solve_model(search: Search) -> None:
    """Only the MIP models take a box on hinges or on a cover."""
    method = _catalogue.load("bigm:highs")
    search.options = {**method.OPTIONS, **search.options}
    method.solve(search)


class _EnumerationIsDue(Activity):
    """Ends the searches once they have done as much work as enumeration would.

    With heavy ties there are few distinct rows, which suits enumeration and not cells.
    """

    delay = 100 * MILLISECOND

    def __init__(self, search: Search, design: Design) -> None:
        self._operations = functools.partial(enumerate.operations, search, design)
        self._claims = 0

    @property
    def is_finished(self) -> bool:
        return self._claims == 2

    @property
    def is_conclusive(self) -> bool:
        return math.isfinite(self.delay)

    def claim(self, work: int) -> None:
        self._claims += 1
        if self._claims == 1:
            operations = self._operations()
            self.delay = operations / 4 if operations < _MOST_OPERATIONS else math.inf


def _solve_by_trees(search: Search) -> None:
    design = quick_start(search)
    if search.is_exact_fit:
        return
    offer_sample_optimum(search)
    due = _EnumerationIsDue(search, design)
    is_small = len(design.y) <= _MOST_ROWS_ENUMERATED
    interleave(search, [*best_guess(search, design), *([due] if is_small else [])])
    if due.is_finished and due.is_conclusive:
        enumerate.solve(search)


def _solve_without_box(boxed: Search, unboxed: Callable[[Search], None]) -> None:
    """A bound on all fits holds in the box too, and closes the gap if the optimum lies there."""
    passed_on = None

    def pass_on(free: Search) -> None:
        nonlocal passed_on
        if free.best is not passed_on and free.best is not None:
            passed_on = free.best
            boxed.offer(free.best[0])
        boxed.nodes = free.nodes
        boxed.prove(free.lower_bound)

    def watch(free: Search) -> None:
        pass_on(free)
        boxed.check_time()
        if boxed.box and free.best and free.nodes and not contains(boxed.box, free.best[0]):
            raise _BoxBinds

    free = Search(boxed.problem, replace(boxed.settings, box=None), boxed.options, watch)
    if boxed.best is not None:
        free.offer(boxed.best[0])
    try:
        with suppress(_BoxBinds):
            unboxed(free)
    finally:
        pass_on(free)

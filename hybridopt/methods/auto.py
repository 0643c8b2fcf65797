"""The fastest way we have to a proof over all coefficients."""

from collections.abc import Callable
from contextlib import suppress

from hybridopt.core import RefusedError
from hybridopt.core.box import contains
from hybridopt.enumeration.driver import HOPELESS_OPERATIONS, operations
from hybridopt.fitting.covers import begin_plain_cover
from hybridopt.fitting.start import START_OPTIONS, begin
from hybridopt.methods import _catalogue, bnb, cones, enumerate, segments
from hybridopt.methods._limits import (
    is_past_counting,
    other_kind,
    too_slow_for_covers,
    too_slow_for_hinges,
    too_wide,
)
from hybridopt.problems import Problem
from hybridopt.search.cover.driver import find_cover
from hybridopt.search.engine.heuristics import quick_start
from hybridopt.search.portfolio import solve_by_trees
from hybridopt.search.unproved import fit_without_proof
from hybridopt.tracking import Bound, Search

SUMMARY = "the fastest of our methods that prove a global optimum"
PROVES = "global"
OPTIONS = START_OPTIONS
IS_RESUMABLE = True


class _BoxBinds(Exception):
    """The best fit with no box lies outside the caller's."""


def unsupported(problem: Problem) -> str | None:
    if problem._candidates() is not None:
        return None
    return other_kind("auto", problem, list(_BY_KIND))


def solve(search: Search) -> None:
    if (candidates := search.problem._candidates()) is None:
        _BY_KIND[search.problem.kind](search)
        return
    if search.box is not None:
        raise RefusedError(f"auto takes no box for {search.problem.kind} problems")
    for fit in candidates:
        search.offer(fit)
        search.budget.count(1)
        search.budget.check_limits()
    search.prove(Bound(search.objective, "every candidate", None))


def _solve_modes(search: Search) -> None:
    if not too_wide("auto", search.problem):
        _first_without_box(search, solve_by_trees, bnb.solve)
    elif search.box is None:
        _solve_wide(search)
    else:
        quick_start(search)
        bnb.solve(search)


def _solve_pwa(search: Search) -> None:
    if segments.unsupported(search.problem) is None:
        segments.solve(search)
    else:
        (_solve_wide if too_wide("auto", search.problem) else solve_by_trees)(search)


def _solve_wide(search: Search) -> None:
    """Only few rows, or dependent columns, leave enumeration a chance."""
    design = begin(search)
    if search.is_exact_fit:
        return
    search.budget.check_time()
    if is_past_counting(design) or operations(search, design) >= HOPELESS_OPERATIONS:
        fit_without_proof(search, design, str(too_wide("a search", search.problem)))
        return
    quick_start(search)
    unstarted = {"heuristic_start": False}
    with search.nested(search.problem, is_relaxation=True, options=unstarted) as inner:
        enumerate.solve(inner)


def _solve_hinges(search: Search) -> None:
    if reason := cones.unsupported(search.problem) or too_slow_for_hinges(search.problem):
        fit_without_proof(search, begin(search), reason)
    else:
        _first_without_box(search, cones.solve, _solve_model)


def _solve_cover(search: Search) -> None:
    if reason := too_slow_for_covers(search.problem):
        design = begin_plain_cover(search)
        if search.lower_bound > 1:
            fit_without_proof(search, design, reason)
            return
    _first_without_box(search, find_cover, _solve_model)


def _solve_model(search: Search) -> None:
    """Only the MIP models take a box on hinges or on a cover."""
    _catalogue.load("bigm:highs").solve(search)


_BY_KIND: dict[str, Callable[[Search], None]] = {
    "switching": _solve_modes,
    "saturated": _solve_modes,
    "pwa": _solve_pwa,
    "hinge": _solve_hinges,
    "bounded_error": _solve_cover,
}


def _first_without_box(
    search: Search, unboxed: Callable[[Search], None], boxed: Callable[[Search], None]
) -> None:
    """A bound on all fits holds in a box too, and closes the gap if the optimum lies there."""
    if (box := search.box) is None:
        unboxed(search)
        return

    def watch(free: Search) -> None:
        if free.best and free.budget.nodes and not contains(box, free.best[0]):
            raise _BoxBinds

    relaxed = search.nested(
        search.problem, is_relaxation=True, observer=watch, name="without the box", box=None
    )
    with suppress(_BoxBinds), relaxed as free:
        unboxed(free)
    if not search.is_closed:
        boxed(search)

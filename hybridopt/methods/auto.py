"""The fastest way we have to a proof over all coefficients."""

from contextlib import suppress
from dataclasses import replace

from hybridopt.core.box import contains
from hybridopt.core.problems import Problem, PWAProblem
from hybridopt.core.search import Search
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods import bnb, enumerate, segments
from hybridopt.methods._limits import too_wide
from hybridopt.trees.incumbent import quick_start
from hybridopt.trees.portfolio import best_guess
from hybridopt.trees.schedule import interleave

SUMMARY = "the fastest of our methods that prove a global optimum"
PROVES = "global"
OPTIONS = START_OPTIONS


class _BoxBinds(Exception):
    """The best fit with no box lies outside the caller's."""


def unsupported(problem: Problem) -> str | None:
    return None


def solve(search: Search) -> None:
    problem = search.problem
    if segments.unsupported(problem) is None:
        segments.solve(search)
    elif search.box is not None and not isinstance(problem, PWAProblem):
        if not too_wide("auto", problem):
            with suppress(_BoxBinds):
                _solve_without_box(search)
        if not search.is_closed:
            bnb.solve(search)
    elif too_wide("auto", problem):
        enumerate.solve(search)
    else:
        _solve_by_trees(search)


def _solve_by_trees(search: Search) -> None:
    design = quick_start(search)
    if not search.is_exact_fit:
        interleave(search, best_guess(search, design))


def _solve_without_box(boxed: Search) -> None:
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
        if boxed.box and free.best and free.nodes and not contains(boxed.box, free.best[0].modes):
            raise _BoxBinds

    free = Search(boxed.problem, replace(boxed.settings, box=None), boxed.options, watch)
    if boxed.best is not None:
        free.offer(boxed.best[0])
    try:
        _solve_by_trees(free)
    finally:
        pass_on(free)

"""The searches for a PWA problem."""

from contextlib import suppress

from hybridopt.core import Design
from hybridopt.problems import PWAProblem
from hybridopt.search.engine import Tree
from hybridopt.search.engine.heuristics import Restarts, quick_start
from hybridopt.search.engine.schedule import Activity, interleave
from hybridopt.search.gates.driver import GateCells
from hybridopt.search.portfolio.trees import has_few_rows, in_order, tree_of_labels
from hybridopt.tracking import LimitReached, Search

_MOST_ROWS_UNSAMPLED = 5000
_WIDE = 8  # coordinates of a gate


def activities(search: Search, design: Design) -> list[Activity]:
    """With many columns, polytopes cost much and decide little, so labels alone may be quicker."""
    assert design.gate is not None
    cells, rank = GateCells(search, design), len(design.gate.matrix)
    trees: list[Tree] = [cells]
    if cells.has_polytopes and rank >= _WIDE:
        is_second = rank == _WIDE or (rank == _WIDE + 1 and not has_few_rows(design))
        trees.insert(is_second, tree_of_labels(search, design))
    return [Restarts(search, design), *in_order(trees, 1 / 3)]


def offer_sample_optimum(search: Search) -> None:
    """Start a large PWA problem from a short search on an eighth of its rows.

    From a poor gate, a depth-first search would improve it a few rows at a time.
    """
    problem = search.problem
    if not isinstance(problem, PWAProblem) or not search.options["heuristic_start"]:
        return
    if len(problem.y) < _MOST_ROWS_UNSAMPLED or not problem.weights[::8].any():
        return
    sample = problem._changed(slice(None, None, 8), min_size=-(-problem.min_size // 8))
    seconds = 0.02 + 1e-5 * len(sample.y)  # of counted work
    with search.nested(sample, work_limit=seconds, node_limit=10_000, gap=1e-3) as inner:
        design = quick_start(inner)
        offer_sample_optimum(inner)
        with suppress(LimitReached):
            interleave(inner, activities(inner, design))
    if inner.best is not None:
        search.offer(inner.best[0])

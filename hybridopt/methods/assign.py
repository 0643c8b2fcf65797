"""Branch-and-bound over the rows' labels."""

from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import refuse_box, too_wide
from hybridopt.problems import Problem
from hybridopt.search.anytime import rising_bounds
from hybridopt.search.engine.heuristics import Restarts, quick_start
from hybridopt.search.engine.schedule import interleave
from hybridopt.search.engine.walk import Walk
from hybridopt.search.portfolio import tree_of_labels
from hybridopt.tracking.search import Search

SUMMARY = "branching on the rows' labels; for few rows or little noise"
PROVES = "global"
OPTIONS = START_OPTIONS


def unsupported(problem: Problem) -> str | None:
    return too_wide("assign", problem)


def solve(search: Search) -> None:
    refuse_box("assign", search)
    design = quick_start(search)
    tree = tree_of_labels(search, design)
    interleave(search, [Walk(tree), *rising_bounds(tree), Restarts(search, design)])

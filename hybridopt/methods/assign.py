"""Branch-and-bound over the rows' labels."""

from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import refuse_box, too_wide
from hybridopt.problems import Problem
from hybridopt.search.engine.heuristics import quick_start
from hybridopt.search.portfolio.trees import search_alone, tree_of_labels
from hybridopt.tracking import Search

SUMMARY = "branching on the rows' labels; for few rows or little noise"
PROVES = "global"
OPTIONS = START_OPTIONS
IS_RESUMABLE = True


def unsupported(problem: Problem) -> str | None:
    return too_wide("assign", problem)


def solve(search: Search) -> None:
    refuse_box("assign", search)
    design = quick_start(search)
    search_alone(tree_of_labels(search, design), design)

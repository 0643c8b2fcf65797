"""Branch-and-bound over the rows' labels."""

from hybridopt.core.problems import Problem
from hybridopt.core.search import Search
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import refuse_box, too_wide
from hybridopt.trees.anytime import rising_bounds
from hybridopt.trees.incumbent import Restarts, quick_start
from hybridopt.trees.portfolio import tree_of_labels
from hybridopt.trees.schedule import interleave
from hybridopt.trees.walk import Walk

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

"""Branch-and-bound over cells of a PWA gate."""

from hybridopt.core.problems import Problem, PWAProblem
from hybridopt.core.search import Search
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import too_wide
from hybridopt.trees.anytime import rising_bounds
from hybridopt.trees.gate_cells import GateCells
from hybridopt.trees.incumbent import Restarts, quick_start
from hybridopt.trees.portfolio import for_few_rows, offer_sample_optimum
from hybridopt.trees.schedule import interleave
from hybridopt.trees.walk import Walk

SUMMARY = "branching on the gate"
PROVES = "global"
OPTIONS = START_OPTIONS


def unsupported(problem: Problem) -> str | None:
    if not isinstance(problem, PWAProblem):
        return "gates solves PWA problems only"
    return too_wide("gates", problem)


def solve(search: Search) -> None:
    design = quick_start(search)
    offer_sample_optimum(search)
    tree = GateCells(search, design)
    interleave(
        search,
        [Walk(tree), *rising_bounds(tree), Restarts(search, design), *for_few_rows(search, design)],
    )

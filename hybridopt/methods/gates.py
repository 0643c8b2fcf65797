"""Branch-and-bound over cells of a PWA gate."""

from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import too_wide
from hybridopt.problems import Problem, PWAProblem
from hybridopt.search.engine.heuristics import quick_start
from hybridopt.search.gates.driver import GateCells
from hybridopt.search.portfolio.pwa import offer_sample_optimum
from hybridopt.search.portfolio.trees import for_few_rows, search_alone
from hybridopt.tracking import Search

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
    search_alone(GateCells(search, design), design, *for_few_rows(search, design))

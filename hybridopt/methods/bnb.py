"""Branch-and-bound over a box of coefficients: the thesis's Algorithm 3."""

from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import other_kind
from hybridopt.problems import Problem, PWAProblem
from hybridopt.search.bnb.driver import search_boxes

SUMMARY = "branch-and-bound on the coefficients"
PROVES = "box"
OPTIONS = START_OPTIONS
solve = search_boxes


def unsupported(problem: Problem) -> str | None:
    if isinstance(problem, PWAProblem):
        return "bnb bounds switching and saturated problems, and has no bound for a PWA gate"
    return other_kind("bnb", problem)

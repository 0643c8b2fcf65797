"""The fastest way we have to a proof over all coefficients."""

from hybridopt.core.problems import Problem
from hybridopt.core.search import Search
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods import bnb, enumerate

SUMMARY = "the fastest method that proves a global optimum"
PROVES = "global"
OPTIONS = START_OPTIONS


def unsupported(problem: Problem) -> str | None:
    return None


def solve(search: Search) -> None:
    if search.box is not None and bnb.unsupported(search.problem) is None:
        bnb.solve(search)
    else:
        enumerate.solve(search)

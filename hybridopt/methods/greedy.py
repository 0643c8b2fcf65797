"""The thesis's (1.16), with each step an exact maximum-consensus fit.

The count is an upper bound only. With y = (0, 2, 2, 4, 4, 6) at one x and epsilon 1, the largest
tube holds the middle four and leaves two more to fit, although tubes at 1 and 5 hold all.
"""

from typing import Any

from hybridopt.fitting.covers import peel, problem_of
from hybridopt.fitting.standardise import make_design
from hybridopt.methods import auto
from hybridopt.methods._limits import other_kind
from hybridopt.problems import Problem
from hybridopt.tracking import Search

SUMMARY = "one mode at a time, each holding the most rows that are left"
PROVES = None
OPTIONS: dict[str, Any] = {}


def unsupported(problem: Problem) -> str | None:
    return other_kind("greedy", problem, ["bounded_error"])


def solve(search: Search) -> None:
    peel(search, make_design(problem_of(search)._consensus(), search.settings.box), auto.solve)

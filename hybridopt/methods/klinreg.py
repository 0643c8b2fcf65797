"""k-LinReg (thesis 4.2, 4.3): alternate between assigning rows and refitting, from many starts."""

from hybridopt.fitting.local_search import make_starts
from hybridopt.fitting.start import begin
from hybridopt.methods._limits import other_kind
from hybridopt.problems import Problem
from hybridopt.tracking import Search

SUMMARY = "alternating fits from random starts"
PROVES = None
OPTIONS = {"restarts": 200}


def unsupported(problem: Problem) -> str | None:
    return other_kind("klinreg", problem)


def solve(search: Search) -> None:
    make_starts(search, begin(search)).explore(search.options["restarts"], are_nodes=True)

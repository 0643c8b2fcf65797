"""Localise, then contract: for switching problems with many rows and distinct modes."""

from hybridopt.fitting.start import START_OPTIONS
from hybridopt.methods._limits import refuse_box, too_wide
from hybridopt.problems import Problem, SwitchingProblem
from hybridopt.search.assign.driver import Assignments
from hybridopt.search.cells.driver import frame_for_modes
from hybridopt.search.engine import whole_pass
from hybridopt.search.engine.heuristics import Restarts, quick_start
from hybridopt.search.engine.schedule import MILLISECOND, Steps, interleave, weighted
from hybridopt.search.localise.driver import localising
from hybridopt.tracking import Search

SUMMARY = "a region around the best fit, and blocks of rows for the rest; for many rows"
PROVES = "global"
OPTIONS = START_OPTIONS
IS_RESUMABLE = True


def unsupported(problem: Problem) -> str | None:
    if not isinstance(problem, SwitchingProblem) or problem.loss != "l2" or problem.modes < 2:
        return "localise solves switching problems with squared loss and two modes or more"
    return too_wide("localise", problem)


def solve(search: Search) -> None:
    refuse_box("localise", search)
    design = quick_start(search)
    frame = frame_for_modes(search, design)
    # The plain search does the work while the best fit has no region that contracts.
    fallback = weighted(whole_pass(Assignments(search, frame)), 1.0, delay=100 * MILLISECOND)
    localisation = weighted(Steps(localising(search, frame)), 24.0)
    interleave(search, [localisation, fallback, Restarts(search, design)])

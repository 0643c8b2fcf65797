"""What our own methods cannot take."""

from collections.abc import Sequence

from hybridopt.core.errors import RefusedError
from hybridopt.core.limits import why_model_too_large
from hybridopt.problems import Problem, PWAProblem
from hybridopt.search.engine.cells import MOST_COORDINATES
from hybridopt.search.engine.row_table import MOST_MODES
from hybridopt.search.gates.bounds import MOST_GATED_MODES
from hybridopt.tracking.search import Search

# The problems in which each row pays under one of a given number of modes.
LABELLED_KINDS = ("switching", "pwa", "saturated")


def other_kind(name: str, problem: Problem, kinds: Sequence[str] = LABELLED_KINDS) -> str | None:
    return None if problem.kind in kinds else f"{name} does not solve {problem.kind} problems"


def too_wide(name: str, problem: Problem) -> str | None:
    """For the searches over cells and labels, in which modes and coordinates are bits of a word."""
    if reason := other_kind(name, problem):
        return reason
    most = MOST_GATED_MODES if isinstance(problem, PWAProblem) else MOST_MODES
    if problem.modes > most or problem.X.shape[1] > MOST_COORDINATES:
        return f"{name} takes at most {most} modes and {MOST_COORDINATES} columns"
    return None


def model_too_large(problem: Problem) -> str | None:
    """A cover's modes are not known yet, so its model is measured again when it is built."""
    rows, columns = problem.X.shape
    return why_model_too_large(rows, columns, getattr(problem, "modes", 1), problem.kind == "pwa")


def refuse_box(name: str, search: Search) -> None:
    if search.box is not None and not isinstance(search.problem, PWAProblem):
        raise RefusedError(f"{name} searches all coefficients and takes no box; use auto")

"""What the searches over cells and labels cannot take."""

from hybridopt.core.errors import RefusedError
from hybridopt.core.problems import Problem, PWAProblem
from hybridopt.core.search import Search
from hybridopt.kernels.cells import MOST_COORDINATES
from hybridopt.kernels.gate_cell_bounds import MOST_GATED_MODES
from hybridopt.kernels.row_table import MOST_MODES


def too_wide(name: str, problem: Problem) -> str | None:
    """Modes and coordinates are bits of one word."""
    most = MOST_GATED_MODES if isinstance(problem, PWAProblem) else MOST_MODES
    if problem.modes > most or problem.X.shape[1] > MOST_COORDINATES:
        return f"{name} takes at most {most} modes and {MOST_COORDINATES} columns"
    return None


def refuse_box(name: str, search: Search) -> None:
    if search.box is not None and not isinstance(search.problem, PWAProblem):
        raise RefusedError(f"{name} searches all coefficients and takes no box; use auto or bnb")

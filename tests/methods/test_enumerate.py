import numpy as np
import pytest

import hybridopt as ho
from tests import oracle
from tests.cases import planted

COLD = {"heuristic_start": False}


@pytest.mark.parametrize("kind", ["switching", "pwa", "saturated"])
@pytest.mark.parametrize("columns", [8, 70])
def test_a_hopeless_job_is_refused_unless_it_has_a_time_limit(kind, columns):
    problem = planted(kind, 400, columns)
    with pytest.raises(ValueError, match=r"about \d\.\de\d+ labelings.*time limit"):
        ho.solve(problem, "enumerate")
    result = ho.solve(problem, "enumerate", time_limit=0.3)
    assert (result.status, result.lower_bound) == ("time_limit", 0)
    oracle.check_fit(problem, result)


@pytest.mark.parametrize(("modes", "rows", "intercept"), [(2, 13, True), (3, 11, False)])
@pytest.mark.parametrize("seed", range(4))
def test_switching_by_duels_matches_brute_force_on_grids(modes, rows, intercept, seed):
    """With this many rows, duels are fewer than all labelings, so they are what is enumerated."""
    rng = np.random.default_rng(seed)
    x, y = rng.integers(-2, 3, rows), rng.integers(-5, 6, rows)
    problem = ho.SwitchingProblem(x, y, modes=modes, intercept=intercept)
    result = ho.solve(problem, "enumerate", options=COLD)
    oracle.check_proof(problem, result, oracle.optimum(problem))
    assert result.nodes < modes ** (rows - 1) / 2


def test_rows_on_a_boundary_get_only_labels_that_a_gate_gives():
    """Partition's {1, 3} as a PWA problem: free labels on the boundary would give 0.4."""
    X = [[1, 0], [0, 3], [-1, 0], [0, -3], [1, 3], [-1, -3], [0, 0]]
    problem = ho.PWAProblem(X, [1, 3, 1, 3, 0, 0, 0])
    oracle.check_proof(problem, ho.solve(problem, "enumerate", options=COLD), 1.0)


def test_a_box_with_loss_l0_is_refused():
    with pytest.raises(ValueError, match="cannot honour a box"):
        ho.solve(planted("saturated", 9, 1, loss="l0"), "enumerate", box=5)

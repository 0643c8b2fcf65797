"""The searches over cells, made to halve for as long as they can, against independent answers."""

import numpy as np
import pytest

import hybridopt as ho
from tests import oracle
from tests.cases import SHAPES, awkward, planted, rough
from tests.search.harness import cells_alone

TWO_LABELS = [shape for shape in SHAPES if shape[2] < 3]


def check(problem, result, truth):
    """Cells alone may be slow on ties, but are never wrong. Returns whether they finished."""
    assert result.lower_bound <= truth * (1 + 1e-8) + 1e-10
    if result.status != "node_limit":
        oracle.check_proof(problem, result, truth)
    return result.status != "node_limit"


@pytest.mark.parametrize(("kind", "loss", "modes"), SHAPES)
def test_against_brute_force(kind, loss, modes):
    problems = [awkward(kind, loss, seed, modes, rows=7) for seed in range(20)]
    finished = [
        check(problem, cells_alone(problem, node_limit=30_000), oracle.optimum(problem))
        for problem in problems
    ]
    assert sum(finished) >= (17 if modes < 3 else 10)


@pytest.mark.parametrize(("kind", "loss", "modes"), TWO_LABELS)
@pytest.mark.parametrize("few_rows", [0, 6])
def test_against_enumeration_on_more_rows(kind, loss, modes, few_rows):
    rows = 16 if kind == "switching" else 36
    problems = [rough(kind, loss, seed, modes, rows) for seed in range(16)]
    finished = [
        check(
            problem,
            cells_alone(problem, few_rows, node_limit=200_000),
            ho.solve(problem, "enumerate").objective,
        )
        for problem in problems
    ]
    assert sum(finished) >= 14


@pytest.mark.parametrize("loss", ["l2", "l1", "l0"])
def test_a_mode_far_outside_any_likely_box_is_found(loss):
    x = np.r_[1 + 1e-7 * np.arange(9), 2, 3, 4, 5, 6]
    y = np.r_[10.0 * np.arange(9) + 0.01 * np.cos(np.arange(9)), 1, 2, 3, 4, 5]
    result = cells_alone(ho.SaturatedProblem(x, y, epsilon=0.1, loss=loss))
    assert result.status == "optimal"
    assert result.labels.tolist() == [0] * 9 + [-1] * 5
    assert result.coef[0, 0] == pytest.approx(1e8, rel=1e-2)


def test_many_rows_on_one_hyperplane_do_not_stall_a_mode_at_infinity():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=80), np.arange(80) < 6])
    problem = ho.SaturatedProblem(X, X[:, 0] + rng.normal(size=80), epsilon=1.0)
    result = cells_alone(problem, node_limit=200_000)
    oracle.check_proof(problem, result, ho.solve(problem, "enumerate").objective)


def test_many_rows_on_one_hyperplane_do_not_stall_a_gate():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=150), rng.integers(0, 3, 150)])
    problem = ho.PWAProblem(X, rng.normal(size=150))
    result = cells_alone(problem, node_limit=200_000)
    oracle.check_proof(problem, result, ho.solve(problem, "enumerate").objective)


@pytest.mark.parametrize("kind", ["switching", "pwa", "saturated"])
@pytest.mark.parametrize("noise", [1e-4, 1e-7])
def test_noise_too_small_for_sums_of_squares(kind, noise):
    problem = planted(kind, 40, 2 if kind == "pwa" else 1, noise=noise)
    truth = ho.solve(problem, "enumerate", gap=1e-4).objective
    result = cells_alone(problem, gap=1e-4, node_limit=10**6)
    assert result.status == "optimal"
    assert result.lower_bound <= truth * (1 + 1e-6)
    assert result.objective == pytest.approx(truth, rel=2e-4)

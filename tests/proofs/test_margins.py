"""The margins for rounding, each by itself. In a whole solve they cover for each other."""

from fractions import Fraction

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.api import solving
from hybridopt.core.fit import Affine, Fit
from hybridopt.fitting.standardise import kernel_data, make_design
from hybridopt.kernels.mode_fit import fit_exactly
from hybridopt.problems import score
from hybridopt.tracking.bounds import Bound
from tests.cases import planted
from tests.proofs import rational
from tests.proofs.claims import check_claims
from tests.proofs.hurtful import of_problem
from tests.search.harness import new_search


@pytest.mark.parametrize("loss", ["l2", "l1"])
@pytest.mark.parametrize("noise", [1, 1e-11, 1e-14])
def test_the_bound_on_one_mode_is_below_its_exact_cost(loss, noise):
    for seed in range(20):
        problem = planted("switching", 6, 2, modes=1, loss=loss, noise=noise, seed=seed)
        design = make_design(problem)
        bound = fit_exactly(kernel_data(design), np.arange(6), np.zeros(3)) * design.cost_scale
        assert Fraction(bound) <= rational.optimum(of_problem(problem))


@pytest.mark.parametrize("kind", [ho.PWAProblem, ho.HingeProblem])
@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-11])
def test_a_thin_gap_between_rows_is_no_tie(kind, gap):
    X = [[0, 0], [1, 1], [2, 2 + gap], [3, 3], [4, 4], [0, 3], [3, 0]]
    problem = kind(X, [0, 0, 5, 0, 0, 5, 0])
    truth = rational.optimum(of_problem(problem))
    for method in ("auto", "gates", "enumerate", "cones"):
        if not ho.why_not(method, problem):
            check_claims(problem, ho.solve(problem, method), truth)


def test_a_gate_with_a_row_on_its_boundary_is_no_fit():
    problem, modes = ho.PWAProblem([0, 1, 2], [0, 0, 5]), Affine(np.zeros((2, 1)), np.zeros(2))
    for threshold, is_allowed in ((1.5, True), (1.0, False), (1 + 2e-16, False)):
        gate = Affine(np.array([[0.0], [1.0]]), np.array([0.0, -threshold]))
        assert (score(problem, Fit(modes, gate)) is not None) == is_allowed


@pytest.mark.parametrize(
    ("bound", "status"),
    [
        (1 - 2e-6, "inaccurate"),
        (1 - 0.5e-6, "optimal"),
        (1 + 1e-10, "optimal"),
        (1.01, "inaccurate"),
    ],
)
def test_the_status_follows_from_the_gap_alone(bound, status):
    search = new_search(ho.SwitchingProblem([0, 0], [0, 1], modes=1, loss="l1"))
    search.offer(Fit(Affine(np.zeros((1, 1)), np.zeros(1))))
    search.prove(Bound(bound, "a claim", None))
    assert solving._judge(search, None) == status
    assert search.lower_bound == (0 if bound == 1.01 else bound)


def test_a_count_is_rounded_up_only_beyond_doubt():
    for bound, proved in ((3.0, 3), (3.000001, 3), (3.01, 4)):
        search = new_search(ho.SaturatedProblem(range(9), range(9), epsilon=1, loss="l0"))
        search.prove(Bound(bound, "a claim", None))
        assert search.lower_bound == proved

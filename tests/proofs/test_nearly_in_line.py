"""Multipliers that nearly balance rows prove nothing: a steep fit can use the thinnest gap."""

from fractions import Fraction

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.kernels.consensus import find_conflict
from hybridopt.kernels.data import EPS, L0, L1, Data
from hybridopt.kernels.least_absolute import bound_without_box
from hybridopt.kernels.mode_fit import fit_exactly, fit_rows
from tests.proofs import rational
from tests.proofs.claims import check_claims
from tests.proofs.hurtful import of_problem

GAPS = [0, 2.0**-20, 2.0**-33, 2.0**-40, 2.0**-43]


def near_a_line(seed, gap, rows=6):
    rng = np.random.default_rng(seed)
    x = rng.permutation(np.arange(-4.0, 5.0))[:rows]
    X = np.column_stack([x, 3 * x + 1 + gap * rng.integers(-3, 4, rows) * 8])
    return X, rng.integers(-9, 10, rows).astype(float)


def as_data(X, y, loss, epsilon=np.inf):
    A, free = np.vstack([X.T, np.ones(len(y))]).copy(), np.full(3, np.inf)
    return Data(A, y, np.ones(len(y)), np.zeros(3), 2 * EPS, -free, free, loss, epsilon)


def least_l1(X, y):
    return rational.optimum(of_problem(ho.SwitchingProblem(X, y, modes=1, loss="l1")))


def least_width(X, y):
    """Adjacent floats, of which only the upper is an epsilon whose tube holds all the rows."""
    rows, low, high = [[*map(Fraction, row)] for row in X], 0.0, 16.0
    while high > 1e-9 and low < (mid := (low + high) / 2) < high:
        problem = rational.Exact(
            "saturated", rows, [*map(Fraction, y)], [1] * len(y), "l0", epsilon=Fraction(mid)
        )
        low, high = (low, mid) if rational.optimum(problem) == 0 else (mid, high)
    return low, high


@pytest.mark.parametrize("gap", GAPS)
def test_the_l1_bound_is_below_the_exact_cost(gap):
    for seed in range(40):
        X, y = near_a_line(seed, gap)
        bound, truth = fit_exactly(as_data(X, y, L1), np.arange(6), np.zeros(3)), least_l1(X, y)
        assert Fraction(bound) <= truth
        assert gap not in GAPS[:2] or bound >= truth * (1 - 1e-6)


def test_the_l1_bound_in_a_box_allows_for_its_residuals_rounding():
    for seed in range(40):
        X, y = near_a_line(seed, 2.0**-20)
        point = np.array([0.3, 0.7, 0.1])
        y = X @ point[:2] + point[2] + 1e-14 * y
        data = as_data(X, y, L1)._replace(lower=point, upper=point)
        exact = of_problem(ho.SwitchingProblem(X, y, modes=1, loss="l1"))
        cost = rational.cost(exact, [point[:2]], point[2:], [0] * 6)
        assert Fraction(fit_exactly(data, np.arange(6), np.zeros(3))) <= cost


@pytest.mark.parametrize("gap", GAPS[1:])
def test_the_multipliers_of_rows_in_line_prove_no_more_than_is_true_beside_it(gap):
    for seed in range(40):
        rows, theta, u = np.arange(6), np.zeros(3), np.empty(6)
        fit_rows(as_data(*near_a_line(seed, 0), L1), rows, theta, u)
        X, y = near_a_line(seed, gap)
        assert Fraction(bound_without_box(as_data(X, y, L1), rows, theta, u)) <= least_l1(X, y)


@pytest.mark.parametrize("gap", GAPS)
def test_rows_that_a_tube_just_holds_are_no_conflict(gap):
    def conflicts(epsilon):
        data = as_data(X, y, L0, epsilon)
        return find_conflict(data, np.arange(4), np.zeros(3), np.empty(4, np.int64)) > 0

    for seed in range(25):
        X, y = near_a_line(seed, gap, rows=4)
        low, high = least_width(X, y)
        assert not conflicts(high)
        assert gap not in GAPS[:2] or low == 0 or conflicts(low * (1 - 1e-5))


@pytest.mark.parametrize("gap", GAPS)
def test_a_solve_claims_only_what_is_true(gap):
    for seed in range(4):
        X, y = near_a_line(seed, gap)
        for problem, method in (
            (ho.SwitchingProblem(X, y, modes=1, loss="l1"), "enumerate"),
            (ho.SaturatedProblem(X, y, epsilon=1.3, loss="l0"), "auto"),
            (ho.BoundedErrorProblem(X, y, epsilon=1.3), "cover"),
        ):
            check_claims(problem, ho.solve(problem, method), rational.optimum(of_problem(problem)))

"""The convex subproblems against independent statements of them."""

import numpy as np
import pytest
from hybridopt.models import _box_least_squares
from scipy.optimize import linprog

from hybridopt.kernels.box_qp import bound_in_box
from hybridopt.kernels.data import L1, L2, Data
from hybridopt.kernels.mode_fit import fit_exactly


def subproblem(seed):
    rng = np.random.default_rng(seed)
    rows, columns = int(rng.integers(1, 40)), int(rng.integers(1, 6))
    X, y = rng.normal(size=(rows, columns)), 3 * rng.normal(size=rows)
    if seed % 3 == 1:
        X, y = np.round(X), np.round(y)
    if seed % 3 == 2:
        X[:, -1] = 2 * X[:, 0]
    lower = rng.normal(size=columns) - 1
    return X, y, rng.uniform(0.1, 3, rows), lower, lower + rng.choice([0, 0.1, 3], columns)


def compiled(X, y, w, lower, upper, loss):
    data = Data(X.T.copy(), y, w, np.zeros(len(lower)), 4e-16, lower, upper, loss, np.inf)
    theta = np.zeros(len(lower))
    bound = fit_exactly(data, np.arange(len(y)), theta)
    assert ((lower <= theta) & (theta <= upper)).all()
    return bound, w @ np.abs(y - X @ theta) ** loss


def cvxpy_minimum(*arguments):
    problem, _ = _box_least_squares.build(*arguments)
    return problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)


@pytest.mark.parametrize("seed", range(60))
def test_the_compiled_qp_matches_the_cvxpy_model(seed):
    arguments = subproblem(seed)
    bound, cost = compiled(*arguments, L2)
    assert bound <= cost + 1e-20
    assert [bound, cost] == pytest.approx([cvxpy_minimum(*arguments)] * 2, rel=1e-7, abs=1e-7)


@pytest.mark.parametrize("seed", range(20))
def test_the_qp_bound_holds_far_from_the_minimiser(seed):
    X, y, w, lower, upper = arguments = subproblem(seed)
    columns = np.column_stack([X, y])
    gram, minimum = columns.T @ (w[:, None] * columns), cvxpy_minimum(*arguments)
    for point in np.random.default_rng(seed).uniform(lower, upper, (30, len(lower))):
        assert bound_in_box(gram, len(y), lower, upper, point) <= minimum + 1e-7


@pytest.mark.parametrize("boxed", [False, True])
@pytest.mark.parametrize("seed", range(60))
def test_least_absolute_deviations_match_a_linear_program(seed, boxed):
    X, y, w, lower, upper = subproblem(seed)
    if not boxed:
        lower, upper = np.full_like(lower, -np.inf), np.full_like(lower, np.inf)
    identity = np.eye(len(y))
    minimum = linprog(
        np.r_[np.zeros(len(lower)), w, w],
        A_eq=np.hstack([X, identity, -identity]),
        b_eq=y,
        bounds=[*zip(lower, upper, strict=True)] + [(0, None)] * 2 * len(y),
    ).fun
    bound, cost = compiled(X, y, w, lower, upper, L1)
    assert bound <= cost + 1e-14
    assert [bound, cost] == pytest.approx([minimum] * 2, rel=1e-9, abs=1e-9)

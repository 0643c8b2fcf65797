"""The kernels that set a solve up, against NumPy."""

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core.rounding import middle, typical_deviation
from hybridopt.fitting.standardise import make_design
from hybridopt.kernels.selection import nth_smallest
from hybridopt.search.engine.frame import mixed_like, whitening


@pytest.mark.parametrize("levels", [1, 2, 5, 10**6])
def test_selection_agrees_with_sorting(levels):
    rng = np.random.default_rng(levels)
    for count in (1, 2, 3, 10, 101):
        values = rng.integers(levels, size=count).astype(float)
        for order in (values, np.sort(values), np.sort(values)[::-1]):
            assert [nth_smallest(order.copy(), k) for k in range(count)] == sorted(values)


@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e90])
def test_a_design_is_centred_at_medians_and_scaled(unit):
    rng = np.random.default_rng(0)
    X, y = unit * rng.normal(3, 1, (51, 2)), np.r_[np.zeros(30), rng.normal(size=21)]
    design = make_design(ho.SwitchingProblem(X, y))
    assert design.basis.centre.tolist() == [middle(column) for column in X.T]
    assert np.allclose(np.square(design.basis.matrix).mean(axis=1), 1)
    basis = design.basis
    assert np.allclose(basis.matrix[1:].T * basis.scale, X - basis.centre, atol=0)
    assert (design.y_centre, design.y_scale) == (0.0, typical_deviation(y))


def test_a_column_that_one_row_makes_independent_is_kept():
    X = np.random.default_rng(0).normal(size=(5000, 1)) * [1.0, 2.0, 4.0]
    X[1, 2] += 1.0
    assert make_design(ho.SwitchingProblem(X, X[:, 0])).basis.columns.tolist() == [0, 2]


def test_whitened_columns_are_orthonormal_and_keep_their_functions():
    rng = np.random.default_rng(0)
    columns, theta = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 30)), rng.normal(size=(2, 4))
    mixing, inverse = whitening(columns)
    white = mixing @ columns
    assert np.allclose(white @ white.T / 30, np.eye(4), atol=1e-4)
    assert np.allclose(inverse @ white, columns)
    assert np.allclose(mixed_like(theta, mixing) @ white, theta @ columns)

from fractions import Fraction

import numpy as np
import pytest

from hybridopt.core import Affine, compensated


@pytest.mark.parametrize("columns", [5, 200])
def test_residuals_keep_the_digits_that_cancel(columns):
    rng = np.random.default_rng(0)
    units = 10.0 ** rng.integers(-9, 9, columns)
    X = rng.uniform(1, 2, (7, columns)) * units
    modes = Affine(rng.uniform(1, 2, (3, columns)) / units, rng.normal(size=3))
    labels = np.arange(7) % 3
    y = modes(X)[labels, np.arange(7)]
    exact = [
        sum(Fraction(a) * Fraction(b) for a, b in zip(modes.coef[k], x, strict=True))
        + Fraction(modes.intercept[k])
        - Fraction(target)
        for k, x, target in zip(labels, X, y, strict=True)
    ]
    expected = pytest.approx(np.array(exact, float), rel=0, abs=1e-24)
    assert compensated.residuals(modes, X, y, labels)[0] == expected
    assert compensated.residuals(modes, X, y)[labels, np.arange(7)] == expected

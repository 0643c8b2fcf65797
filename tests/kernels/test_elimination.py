import numpy as np
import pytest

import hybridopt as ho
from hybridopt.kernels.elimination import mark_independent


@pytest.mark.parametrize("width", [30, 150])
def test_among_many_columns_just_the_combinations_are_dependent(width):
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(width, 900))
    columns[5] = np.arange(900) == 401  # most samples of the rows miss it
    columns[9] = columns[3] - 0.3 * columns[5]
    columns[-3] = columns[7] + 1e-7 * columns[-3]
    columns[-2] = rng.normal(size=width - 2) @ columns[:-2]
    independent = np.empty(width, bool)
    mark_independent(columns, 4.4e-16 * np.abs(columns), independent)
    assert np.flatnonzero(~independent).tolist() == [9, width - 2]


def test_one_mode_with_many_columns_is_least_squares():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 130)), rng.normal(size=400)
    result = ho.solve(ho.SwitchingProblem(X, y, modes=1, intercept=False), "enumerate")
    assert result.status == "optimal"
    assert result.objective == pytest.approx(np.linalg.lstsq(X, y)[1][0], rel=1e-9)

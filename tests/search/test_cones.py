"""The bound of a cone under absolute loss, with many undecided rows."""

import numpy as np
import pytest
from hybridopt.search.cones.bounds import HingeRows

import hybridopt as ho
from hybridopt.kernels.data import L1
from hybridopt.search.cones.absolute import absolute_bound


@pytest.mark.parametrize("seed", range(60))
def test_no_fit_in_the_cones_costs_less_than_their_bound(seed):
    rng = np.random.default_rng(seed)
    count, p, hinges = 80, 2 + seed % 2, 1 + seed % 3 // 2
    A = np.column_stack([np.ones(count), rng.normal(size=(count, p - 1))])
    generators = rng.normal(size=(hinges, 1, p)) + rng.normal(size=(hinges, p, p))
    signs, shares = rng.choice([-1.0, 1.0], hinges), rng.exponential(size=(hinges, 1, p)) ** 2
    leans, noise, w = generators @ A.T, 1e-3 * rng.normal(size=count), rng.uniform(1, 3, count)
    y = A @ rng.normal(size=p) + signs @ np.maximum(shares @ leans, 0)[:, 0] + noise
    is_undecided = ((leans > 0).any(axis=1) & (leans < 0).any(axis=1)).any(axis=0)
    rows = HingeRows(np.column_stack([A, y, w, np.linalg.norm(A, axis=1)]), L1, 1e-15, 1e-14)
    cones = np.column_stack([generators.reshape(hinges, -1), signs])
    ids, z = np.argsort(~is_undecided), np.empty((hinges + 1) * p)
    assert absolute_bound(rows, cones, ids, int(is_undecided.sum()), z) <= w @ np.abs(noise)


def test_pure_noise_takes_few_nodes():
    rng = np.random.default_rng(0)
    problem = ho.HingeProblem(rng.normal(size=(500, 2)), rng.normal(size=500), loss="l1")
    assert ho.solve(problem, node_limit=5000).status == "optimal"


@pytest.mark.parametrize("weight", [1, 30, 1e4])
@pytest.mark.parametrize("gap", [2.0**-27, 2.0**-31])
def test_a_wide_cone_hides_no_fold_along_rows_that_are_nearly_in_line(gap, weight):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = np.r_[[[-10, 0], [0, -10], [-5 - gap, -5]], rng.uniform(0, 60, (57, 2))]
        y, weights = (
            np.r_[0, 0, 999, rng.normal(size=57)],
            np.where(np.arange(60) == seed, weight, 1),
        )
        result = ho.solve(ho.HingeProblem(X, y, loss="l1", weights=weights), node_limit=50_000)
        assert result.lower_bound <= np.abs(y[3:]).sum()

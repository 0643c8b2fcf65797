"""The first fit of a small problem."""

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core.settings import make_settings
from hybridopt.fitting.small_start import small_start
from hybridopt.tracking import Search
from tests.cases import planted


def started(problem, **settings):
    search = Search(problem, make_settings(**settings), {"heuristic_start": True})
    return small_start(search), search


@pytest.mark.parametrize(
    ("kind", "modes", "rows"),
    [("switching", 2, 45), ("switching", 3, 2000), ("pwa", 2, 90), ("saturated", 1, 200)],
)
def test_it_mostly_finds_the_optimum(kind, modes, rows):
    found = 0
    for seed in range(10):
        problem = planted(kind, rows, 2, modes, seed=seed)
        found += started(problem, seed=seed)[1].objective < 1.01 * ho.solve(problem).objective
    assert found >= 6


def test_it_leaves_exact_fits_and_boxes_to_the_full_start():
    x = np.arange(20.0)
    for design, search in (
        started(ho.SwitchingProblem(x, 2 * x + 1)),
        started(planted("switching", 45, 2), box=1.0),
    ):
        assert (design, search.best) == (None, None)


def test_a_solve_with_no_time_has_a_fit_whatever_the_seed():
    result = ho.solve(planted("switching", 45, 2), time_limit=0, seed=10**30)
    assert (result.status, result.coef.shape) == ("time_limit", (2, 2))

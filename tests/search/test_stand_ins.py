"""The rows that stand in for a mode's rows: their inequality, and the proofs that use it."""

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

import hybridopt as ho
from hybridopt.core import Affine
from hybridopt.fitting.start import begin
from hybridopt.search.cells.driver import frame_for_modes
from hybridopt.search.localise import blocks
from hybridopt.search.localise.anchor import Anchor
from hybridopt.search.localise.stand_ins import stand_ins_for
from tests.cases import planted
from tests.proofs import rational
from tests.proofs.hurtful import of_problem
from tests.search.harness import new_search, run_alone
from tests.search.test_localisation import localise_from


def anchored(problem, coef):
    search = new_search(problem)
    frame = frame_for_modes(search, begin(search))
    theta = frame.design.from_data(Affine(np.array(coef, float), np.zeros(len(coef))))
    return Anchor(search, frame, frame.from_design(theta))


def lines(X, modes, noise, rng, **arguments):
    coef = 30.0 * np.arange(modes)[:, None] * np.ones(X.shape[1])
    y = (coef[np.arange(len(X)) % modes] * X).sum(axis=1) + noise
    weights = rng.uniform(0.1, 3, len(X))
    return ho.SwitchingProblem(X, y, modes=modes, weights=weights, **arguments), coef


@pytest.mark.parametrize(("modes", "columns"), [(2, 1), (2, 3), (3, 1), (3, 2), (4, 1)])
def test_no_modes_cost_less_on_a_group_than_on_its_stand_ins(modes, columns):
    rng = np.random.default_rng(columns)
    X = rng.normal(size=(400, columns))
    anchor = anchored(*lines(X, modes, rng.normal(size=400), rng, intercept=False))
    table, values = stand_ins_for(anchor)[0], anchor.frame.values[:, anchor.labels == 0]

    def ratio(directions):
        forms = np.linalg.solve(table[:-1].T, directions.reshape(-1, modes)).T
        forms /= np.sqrt(np.square(forms @ table[:-1]) @ table[-1])[:, None]
        return np.square(forms @ values[:-1]).min(axis=0) @ values[-1]

    starts = rng.normal(size=(3, modes * (columns + 1)))
    least = min(minimize(ratio, start, method="Powell", tol=1e-3).fun for start in starts)
    assert 1 <= least < 2.5 * columns * modes


@pytest.mark.parametrize("seed", range(20))
def test_rows_on_as_many_hyperplanes_as_modes_have_no_stand_ins(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.integers(1, 3, 200), rng.uniform(1, 2, 200)])
    assert len(stand_ins_for(anchored(*lines(X, 2, rng.normal(size=200), rng)))) == 0


def check_proofs_from_every_pair_of_slopes(seed, second_slopes):
    """Three tight bundles of rows give two modes several local optima."""
    rng = np.random.default_rng(seed)
    slopes = np.array([0.0, rng.choice(second_slopes), 40.0])
    x = rng.integers(2, 5, 10).astype(float)
    y = slopes[[0, 0, 0, 1, 1, 2, 2, 2, 2, 2]] * x + rng.integers(-8, 9, 10) / 8
    problem = ho.SwitchingProblem(x, y, intercept=False)
    truth = rational.optimum(of_problem(problem))
    for pair in itertools.combinations(slopes, 2):

        def from_pair(search, design, pair=pair):
            theta = design.from_data(Affine(np.array(pair)[:, None], np.zeros(2)))
            return localise_from(theta, search, design)

        result = run_alone(problem, from_pair, node_limit=10**5)
        assert result.lower_bound <= truth
        assert result.status != "optimal" or result.objective <= truth * (1 + 2e-6)


@pytest.mark.parametrize("seed", range(12))
def test_proofs_from_any_pair_of_slopes_agree_with_exact_brute_force(seed, monkeypatch):
    proofs, attempt = [], blocks.Outside.by_stand_ins
    monkeypatch.setattr(blocks.Outside, "by_stand_ins", lambda o: proofs.append(1) or attempt(o))
    check_proofs_from_every_pair_of_slopes(seed, [0.25, 1.0, 1.5])
    assert proofs


@pytest.mark.parametrize(("modes", "columns"), [(2, 16), (3, 5)])
def test_distinct_modes_need_no_search_over_rows(modes, columns):
    result = ho.solve(planted("switching", 4000, columns, modes, noise=0.01), "localise", threads=1)
    assert (result.status, result.nodes < 100) == ("optimal", True)

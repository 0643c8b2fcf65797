"""The store's inequality on any set of rows, and the sieve against independent answers."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core import Affine
from hybridopt.fitting.start import begin
from hybridopt.search.cells import hyperplane, sifted, store
from hybridopt.search.cells.driver import ModeCells, frame_for_modes
from hybridopt.search.cells.stationary import stationary_bound
from hybridopt.search.engine import Walk
from tests import oracle
from tests.proofs import rational
from tests.search.harness import new_search, run_alone

LOSSES = ["l2", "l1"]


def noisy(seed, rows, columns, loss, modes=2, off_plane=0):
    """With `off_plane`, the last column is a function of the first on all but so many rows."""
    rng = np.random.default_rng([seed, rows])
    X = rng.standard_t(3, (rows, columns)).round(2)
    if off_plane:
        X[off_plane:, -1] = 2 * X[off_plane:, 0] if columns > 1 else 1.0
    y = rng.standard_t(3, rows).round(2)
    y[:off_plane] *= 1 + 9 * (seed % 2)
    weights = rng.choice([0.5, 1, 4], rows) if seed % 3 == 0 else None
    return ho.SwitchingProblem(X, y, modes=modes, loss=loss, weights=weights)


def sifted_tree(search, design):
    return sifted.SiftedCells(search, frame_for_modes(search, design))


def sifted_alone(problem, **settings):
    return run_alone(problem, lambda *state: Walk(sifted_tree(*state)), **settings)


def cells_holding(tree, theta, cutoff):
    """The integers and the penalty of each cell on the way to a mode, and the cost of one unit."""
    rows, kept = tree._sieve()
    store.clear(rows, kept, cutoff)
    mode, size = np.append(-theta, 1.0), len(theta) + 1
    face = np.argmax(np.abs(mode) * (rows.extent == 1))
    mode, at = mode / mode[face], store.FIRST_FACE + face
    assert (np.abs(mode) <= rows.extent).all()
    while True:
        yield kept.losses[at], kept.facts[at, store.PENALTY], kept.cost[0] / rows.units
        if kept.facts[at, store.LOWER_HALF] == store.TOO_SMALL:
            return
        axis, lower = int(kept.facts[at, store.AXIS]), store.add_halves(rows, kept, at)
        at = lower + (mode[axis] > kept.cells[lower, size + axis])


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("rows", "columns", "off_plane"), [(9, 1, 0), (90, 3, 0), (50, 2, 4)])
def test_no_set_of_rows_costs_less_than_its_cells_say(monkeypatch, loss, rows, columns, off_plane):
    monkeypatch.setattr(hyperplane, "_LARGEST_EXTENT", 2.0**11)  # so that every seed has one
    tightest = 0.0
    for seed in range(40):
        search = new_search(noisy(seed, rows, columns, loss, off_plane=off_plane))
        tree, rng = sifted_tree(search, begin(search)), np.random.default_rng(seed)
        assert (tree._rows.extent.max() > 1) == (off_plane > 0)
        *Z, y, weights = tree.frame.values
        Z = np.transpose(Z)
        # Rows near some hyperplane, which is steep for the odd seeds.
        distances = np.abs(Z @ rng.normal(size=Z.shape[1]) * 10 ** (seed % 2) - y)
        chosen = np.argsort(distances)[: rng.integers(columns + 3, len(y) + 1)]
        alone = ho.SwitchingProblem(
            Z[chosen], y[chosen], modes=1, loss=loss, weights=weights[chosen], intercept=False
        )
        if np.linalg.svd(Z[chosen])[1][-1] < 1e-9:
            continue
        fit = ho.solve(alone, "enumerate")
        cutoff = max(fit.objective, tree._rows.cost_at_origin / 3)
        for integers, penalty, unit in cells_holding(tree, fit.coef[0], cutoff):
            bound = (integers[np.flatnonzero(np.isin(tree._ids, chosen))].sum() - penalty) * unit
            assert bound <= fit.objective * (1 + 1e-9)
            tightest = max(tightest, bound / fit.objective)
    assert tightest > 0.98


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("modes", "rows", "off_plane"), [(2, 9, 0), (3, 8, 0), (2, 9, 1)])
def test_against_exact_brute_force(loss, modes, rows, off_plane):
    for seed in range(8):
        problem = noisy(seed, rows, 1, loss, modes, off_plane)
        X, y, w = (
            np.vectorize(Fraction)(a).tolist() for a in (problem.X, problem.y, problem.weights)
        )
        truth = rational.optimum(rational.Exact("switching", X, y, w, loss, modes))
        oracle.check_proof(problem, sifted_alone(problem), float(truth))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("columns", "off_plane"), [(1, 0), (2, 0), (1, 2), (2, 2)])
def test_against_enumeration(loss, columns, off_plane):
    for seed in range(6):
        problem = noisy(seed, 40 if columns == 1 else 16, columns, loss, off_plane=off_plane)
        truth = ho.solve(problem, "enumerate").objective
        oracle.check_proof(problem, sifted_alone(problem), truth)


@pytest.mark.parametrize("modes", [3, 4, 5])
def test_modes_that_share_a_cell(modes):
    """With no column this is k-means on a line, where the best clusters are runs."""
    for seed in range(4):
        y = np.sort(np.random.default_rng(seed).normal(size=70))
        problem = ho.SwitchingProblem(np.ones((70, 1)), y, modes=modes)
        least = np.r_[0.0, np.full(70, np.inf)]
        for _ in range(modes):
            ends = range(1, 71)
            least[1:] = [min(least[a] + y[a:b].var() * (b - a) for a in range(b)) for b in ends]
        oracle.check_proof(problem, sifted_alone(problem), least[-1])


@pytest.mark.parametrize("threads", [1, 2])
def test_a_store_that_is_often_full_gives_the_same_optimum(monkeypatch, threads):
    problem = noisy(1, 200, 2, "l2")
    roomy = sifted_alone(problem)
    monkeypatch.setattr(sifted, "_BYTES_A_THREAD", 0)
    oracle.check_proof(problem, sifted_alone(problem, threads=threads), roomy.objective)


def test_rows_that_no_fit_changes_still_count():
    problem = noisy(1, 40, 1, "l2")
    problem = ho.SwitchingProblem(
        problem.X * (np.arange(40) > 4)[:, None], problem.y, intercept=False
    )
    oracle.check_proof(problem, sifted_alone(problem), ho.solve(problem, "enumerate").objective)


@pytest.mark.parametrize("loss", LOSSES)
def test_columns_of_zeros_and_ones_do_not_stall_it(loss):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.random((30, 2)) < 0.4
        y = rng.normal(size=30) + 30 * X[:, seed % 2] * (rng.random(30) < 0.5)
        problem = ho.SwitchingProblem(X[:, : 1 + seed % 2], y, loss=loss, intercept=seed < 6)
        truth = ho.solve(problem, "assign").objective
        oracle.check_proof(problem, sifted_alone(problem, node_limit=10**7), truth)


@pytest.mark.parametrize("epsilon", [np.inf, 1.0])
def test_the_precise_bound_is_below_the_optimum_in_any_cells_that_hold_it(epsilon):
    tightest = 0.0
    for seed in range(30):
        problem, rng = noisy(seed, 20, 1, "l2"), np.random.default_rng(seed)
        if epsilon < np.inf:
            problem = ho.SaturatedProblem(problem.X, problem.y, epsilon=epsilon)
        best, search = ho.solve(problem, "enumerate"), new_search(problem)
        frame = frame_for_modes(search, begin(search))
        tree, truth = ModeCells(search, frame), frame.from_user(best.objective)
        theta = frame.from_design(frame.design.from_data(Affine(best.coef, best.intercept)))
        modes = np.column_stack([-theta, np.ones(len(theta))])
        sizes, doubtful = np.abs(modes @ frame.values[:-1]), rng.integers(frame.values.shape[1])
        is_outlier = sizes.min(axis=0) > frame.data.epsilon
        is_summed = (np.arange(sizes.shape[1]) >= doubtful) & ~is_outlier
        spent = frame.values[-1, doubtful:][is_outlier[doubtful:]] @ np.full(
            is_outlier[doubtful:].sum(), frame.data.epsilon**2
        )
        own = [
            frame.values.compress(is_summed & (sizes.argmin(axis=0) == k), 1)
            for k in range(len(modes))
        ]
        sums = np.vstack([frame.sums_between(np.array([0, v.shape[1]]), v) for v in own])
        for width in (0.5, 0.05, 0.002):
            lower = modes - width * rng.integers(2, size=modes.shape)  # the modes are corners
            cells, scratch = np.hstack([lower, lower + width]), tree.start().scratch
            rest = (frame.values, doubtful, cells, sums, tree._rules, frame.moment_error, scratch)
            assert spent + stationary_bound(*rest) <= truth * (1 + 1e-9)
            tightest = max(tightest, (spent + stationary_bound(*rest)) / truth)
    assert tightest > 0.999


def test_a_steep_cell_charges_no_row_more_than_at_any_of_its_corners():
    search, rng = new_search(noisy(1, 60, 1, "l2")), np.random.default_rng(0)
    tree, checked = sifted_tree(search, begin(search)), 0
    *z, weights = tree.frame.values
    for _ in range(20):
        rows, kept = tree._sieve()
        store.clear(rows, kept, rows.cost_at_origin)
        at = store.FIRST_FACE + rng.integers(2)
        for _ in range(8):
            at = store.add_halves(rows, kept, at) + rng.integers(2)
            if kept.facts[at, store.PENALTY] == 0:
                corners = np.array([*itertools.product(*kept.cells[at].reshape(2, -1).T)])
                losses = weights * np.square(corners @ z) / (corners[:, -1:] ** 2 + 1e-100)
                charged = np.bincount(tree._ids, kept.losses[at, : len(tree._ids)])
                assert (charged * kept.cost[0] / rows.units <= losses.min(axis=0)).all()
                checked += charged.any()
    assert checked > 50


@pytest.mark.parametrize("steep_in", ["x", "the dummy"])
def test_the_cell_of_a_steep_mode_is_not_redundant(steep_in):
    rng = np.random.default_rng(0)
    x, y, dummy = rng.normal(size=60), rng.normal(size=60), np.arange(60) >= 48
    if steep_in == "x":  # the mode has only rows where the dummy is 0
        x, y[:10], chosen = np.r_[1e-5 * x[:10], 5 + x[10:]], x[:10], np.arange(10)
    else:  # it has two more, and fits those badly
        y[48:50], x[48:], chosen = (1e4 - 500, 1e4 + 500), x[:48].mean(), np.arange(50)
    search = new_search(ho.SwitchingProblem(np.column_stack([x, dummy]), y))
    tree = sifted_tree(search, begin(search))
    *Z, y, _ = tree.frame.values[:, chosen]
    theta, used = np.zeros(3), 2 if steep_in == "x" else 3
    theta[:used] = np.linalg.lstsq(np.transpose(Z[:used]), y)[0]
    cost = np.square(y - theta @ Z).sum()
    assert np.abs(theta).max() > 30
    assert min(penalty for _, penalty, _ in cells_holding(tree, theta, 1.1 * cost)) >= 0


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("loss", ["l2", "l1"])
def test_a_target_beyond_single_precision_is_left_to_the_full_bounds(loss):
    x, y = np.random.default_rng(0).normal(size=(2, 20))
    problem = ho.SwitchingProblem(np.r_[x, 0], np.r_[y, 1e50], loss=loss)
    result = ho.solve(problem, "cells", node_limit=20_000)
    assert result.lower_bound <= ho.solve(ho.SwitchingProblem(x, y, modes=1, loss=loss)).objective

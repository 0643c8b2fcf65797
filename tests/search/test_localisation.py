"""Contraction and blocks, from fits that are not optimal, so that a wrong proof would show."""

import functools

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core.fit import Affine
from hybridopt.fitting.start import begin
from hybridopt.kernels.alternation import alternate
from hybridopt.search.assign.bounds import Region
from hybridopt.search.assign.driver import Assignments
from hybridopt.search.cells.driver import frame_for_modes
from hybridopt.search.engine.schedule import Steps, interleave
from hybridopt.search.engine.walk import Walk
from hybridopt.search.localise.contraction import Anchor
from hybridopt.search.localise.driver import blocks_around, localising
from hybridopt.search.localise.gains import Pairs, bound_gains
from tests import oracle
from tests.cases import planted
from tests.search.harness import cells_alone, new_search, offer_theta, run_alone


def near_the_optimum(seed, modes=2):
    """A search, its frame, the optimum, and another fixed point of alternation if one is near."""
    rng = np.random.default_rng(seed)
    problem = planted(
        "switching", 250, 1 + (modes == 2 and seed % 2), modes, noise=1.4 / modes, seed=seed
    )
    if seed % 3 == 0:
        weights = rng.uniform(0.2, 3, 250)
        problem = ho.SwitchingProblem(problem.X, problem.y, modes=modes, weights=weights)
    best = ho.solve(problem, "cells", gap=1e-9, threads=1)
    search = new_search(problem)
    design = begin(search)
    frame = frame_for_modes(search, design)
    optimum = design.from_data(Affine(best.coef, best.intercept))
    tries = [optimum + 0.03 * rng.normal(size=optimum.shape) for _ in range(30)]
    costs = np.array([alternate(frame.data, theta, 100) for theta in tries])
    worse = np.where(costs < 1.05 * frame.from_user(best.objective), costs, 0).argmax()
    return search, frame, best, frame.from_design(optimum), frame.from_design(tries[worse])


@pytest.mark.parametrize("modes", [2, 3])
def test_contraction_never_loses_a_better_fit(modes):
    shrunk = 0
    for seed in range(20 * modes):
        search, frame, best, optimum, theta = near_the_optimum(seed, modes)
        anchor, least = Anchor(frame, theta), frame.from_user(best.objective)
        region = anchor.region()
        if region is None or anchor.cost < least * (1 + 1e-7):
            continue
        if np.linalg.norm(np.einsum("kjm,km->kj", region.root, optimum - theta)) > region.radius:
            continue
        remainder = anchor.contract(search, region, anchor.cost)
        assert remainder.bound <= least
        assert (remainder.lower <= optimum).all()
        assert (optimum <= remainder.upper).all()
        labels = np.abs(frame.values[-2] - optimum @ frame.values[:-2]).argmin(axis=0)
        assert remainder.allowed[labels, np.arange(len(labels))].all()
        shrunk += remainder.bound > 0.9 * least
    assert shrunk >= 3


@pytest.mark.parametrize("seed", range(40))
def test_the_bound_on_a_gain_holds_at_every_move(seed):
    rng = np.random.default_rng(seed)
    own, rival = sorted(rng.normal(size=2) * 10 ** rng.uniform(-2, 1, 2), key=abs)
    moves = 10 ** rng.uniform(-2, 1, (1, 2))
    residuals, labels = np.array([[own], [rival]]), np.array([0])
    pairs, lost = Pairs(np.ones((3, 1)), residuals, labels, np.array([1]), moves), np.zeros((2, 2))
    constant = bound_gains(pairs, rng.choice([0.25, 1.0]), lost)
    x, y = (grid.ravel() for grid in np.meshgrid(*np.linspace(-moves[0], moves[0], 201).T))
    delta = np.array([y + x, y - x]) / 2
    gains = (own + delta[0]) ** 2 - (rival + delta[1]) ** 2
    excess = np.maximum(gains, 0) - np.einsum("ji,jm,mi->i", delta, lost, delta)
    assert excess.max() <= constant + 1e-12
    assert constant <= excess.max() + 0.02 * max(gains.max(), 0) + 1e-12


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("count", [1, 2, 5])
def test_blocks_never_clear_a_region_that_leaves_out_a_better_fit(seed, count):
    search, frame, best, optimum, _ = near_the_optimum(seed)
    theta = optimum + 0.002 * np.random.default_rng(seed).normal(size=optimum.shape)
    offer_theta(search, frame.design, frame.to_design(theta))
    anchor = Anchor(frame, theta)
    root = np.tile(np.eye(theta.shape[1]), (2, 1, 1))
    region = Region(theta, root, 0.99 * np.linalg.norm(theta - optimum))
    tree = Assignments(search, frame, region, blocks_around(frame, anchor, count))
    walk = Walk(
        tree,
        on_progress=lambda _: None,
        is_moot=lambda _: tree.has_escaped or search.budget.nodes > 10**5,
    )
    interleave(search, [walk])
    is_cleared = walk.is_complete and not tree.has_escaped
    assert not is_cleared or search.objective <= best.objective * (1 + 1e-6)


def localise_from(theta, search, design):
    offer_theta(search, design, theta)
    return Steps(localising(search, frame_for_modes(search, design)))


@pytest.mark.parametrize("modes", [2, 3])
def test_localisation_alone_ends_at_the_optimum(modes):
    proved = 0
    for seed in range(15):
        search, frame, best, _, theta = near_the_optimum(seed, modes)
        problem, start = search.problem, frame.to_design(theta)
        result = run_alone(problem, functools.partial(localise_from, start), node_limit=10**6)
        assert result.lower_bound <= best.objective
        if result.status == "optimal":
            oracle.check_proof(problem, result, best.objective)
            proved += 1
    assert proved >= 6


@pytest.mark.parametrize("seed", range(4))
def test_many_blocks_agree_with_cells(seed):
    problem = planted("switching", 20_000, 1, noise=0.3, seed=seed)
    oracle.check_proof(problem, ho.solve(problem, "localise"), cells_alone(problem).objective)

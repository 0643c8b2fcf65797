"""Contraction and blocks, from fits that are not optimal, so that a wrong proof would show."""

import functools

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core.fit import Affine
from hybridopt.fitting.start import begin
from hybridopt.kernels.alternation import alternate
from hybridopt.search.assign.bounds import Region
from hybridopt.search.cells.driver import frame_for_modes
from hybridopt.search.engine.schedule import Steps, interleave
from hybridopt.search.localise import blocks
from hybridopt.search.localise.anchor import Anchor
from hybridopt.search.localise.contraction import contract, region_around
from hybridopt.search.localise.driver import localising
from hybridopt.search.localise.gains import Pairs, bound_gains
from hybridopt.search.localise.narrowing import ball
from hybridopt.search.localise.stand_ins import stand_ins_for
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
        anchor, least = Anchor(search, frame, theta), frame.from_user(best.objective)
        if not anchor.is_distinct or anchor.cost < least * (1 + 1e-7):
            continue
        region = region_around(anchor)
        if np.linalg.norm(np.einsum("kjm,km->kj", region.root, optimum - theta)) > region.radius:
            continue
        remainder = contract(anchor, ball(anchor, 1.002 * region.radius**2), anchor.cost)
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
    sizes = np.array([[abs(own - rival), abs(own + rival), *moves[0]]])
    pairs, lost = Pairs(np.ones((3, 1)), np.array([1]), sizes), np.zeros((2, 2))
    constant = bound_gains(pairs, rng.choice([0.25, 1.0]), lost)
    x, y = (grid.ravel() for grid in np.meshgrid(*np.linspace(-moves[0], moves[0], 201).T))
    delta = np.array([y + x, y - x]) / 2
    gains = (own + delta[0]) ** 2 - (rival + delta[1]) ** 2
    excess = np.maximum(gains, 0) - np.einsum("ji,jm,mi->i", delta, lost, delta)
    assert excess.max() <= constant + 1e-12
    assert constant <= excess.max() + 0.02 * max(gains.max(), 0) + 1e-12


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("rows", "batch", "slack"), [(250, 999, 0), (50, 999, 0), (30, 9, 1e9)])
def test_blocks_never_clear_a_region_that_leaves_out_a_better_fit(
    seed, rows, batch, slack, monkeypatch
):
    search, frame, best, optimum, _ = near_the_optimum(seed)
    theta = optimum + 0.002 * np.random.default_rng(seed).normal(size=optimum.shape)
    offer_theta(search, frame.design, frame.to_design(theta))
    anchor, cutoff = Anchor(search, frame, theta), frame.from_user(search.cutoff())
    root = np.tile(np.eye(theta.shape[1]), (2, 1, 1))
    region = Region(theta, root, 0.99 * np.linalg.norm(theta - optimum))
    monkeypatch.setattr(blocks, "_ROWS_A_BATCH", batch)
    for name, value in {"_SLACK": slack, "_FEWEST_WAYS": 0, "_LEAST_CHARGE": 0}.items():
        monkeypatch.setattr(blocks, name, value)
    stand_ins, bounds = stand_ins_for(anchor)[: 2 * bool(slack)], [0.0]
    outside = blocks.Outside(
        anchor,
        region,
        stand_ins,
        cutoff,
        bounds.append,
        lambda: search.budget.nodes > 10**4,
        search.notes,
    )
    outside._rows = outside._fewest_rows = rows
    interleave(search, [Steps(outside.by_stand_ins()), Steps(outside.by_blocks())])
    assert max(bounds) <= frame.from_user(best.objective)


@pytest.mark.parametrize("count", [1, 2, 7])
def test_batches_share_out_the_rows(count):
    search = new_search(planted("switching", 1001, 1))
    frame = frame_for_modes(search, begin(search))
    batches = [blocks._batch_of(frame, at, count) for at in range(count)]
    rows = np.concatenate([batch.design.rows for batch in batches])
    assert sorted(rows) == list(range(1001))
    assert np.array_equal(np.hstack([batch.values for batch in batches]), frame.values[:, rows])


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
def test_many_blocks_agree_with_cells(seed, monkeypatch):
    monkeypatch.setattr(blocks, "_ROWS_A_BATCH", 3000)
    if seed % 2:
        monkeypatch.setattr("hybridopt.search.localise.stand_ins._MOST_MONOMIALS", 0)
    problem = planted("switching", 20_000, 1, noise=0.3, seed=seed)
    oracle.check_proof(problem, ho.solve(problem, "localise"), cells_alone(problem).objective)

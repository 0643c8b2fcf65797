"""Narrowing a wide region by lower weights, and confining fits to it one mode at a time."""

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.search.localise import blocks, driver, grid, narrowing, one_mode
from hybridopt.search.localise.savings import Savings
from tests import oracle
from tests.cases import planted
from tests.search.test_stand_ins import anchored, check_proofs_from_every_pair_of_slopes, lines


def spread_out(modes, columns, rows=1500, noise=2.0):
    rng = np.random.default_rng([modes, columns])
    X = rng.normal(size=(rows, columns))
    problem, coef = lines(X, modes, noise * rng.normal(size=rows), rng, intercept=False)
    return anchored(problem, coef).refitted(), rng


def cost(anchor, theta, rows=slice(None)):
    values = anchor.frame.values[:, rows]
    return np.square(values[-2] - theta @ values[:-2]).min(axis=-2) @ values[-1]


def test_a_lowered_weight_is_the_largest_that_holds_throughout_the_region():
    anchor, _ = spread_out(2, 1, rows=60)
    region, angles = narrowing.ball(anchor, 150 * anchor.cost), np.linspace(0, 2 * np.pi, 4001)
    moves = np.column_stack([np.cos(angles), np.sin(angles)]) * region.half_widths() / 1.001
    thetas, lowered = anchor.theta + moves[:, :, None], 0
    for row, own in enumerate(anchor.labels):
        z, y, weight = anchor.frame.values[:, row]
        kept = narrowing._sums(anchor, slice(row, row + 1), region)[own, 0, 0] / (weight * z * z)
        losses = np.square(y - thetas[:, :, 0] * z)
        most = (losses.min(axis=1) / losses[:, own]).min()
        assert most - 0.01 <= kept <= most + 1e-12
        lowered += 0.01 < kept < 0.99
    assert lowered > 10


@pytest.mark.parametrize(("modes", "columns"), [(2, 1), (2, 2), (3, 1)])
@pytest.mark.parametrize("shift", [0.0, 1.0])
def test_narrowing_keeps_every_fit_below_the_cutoff(modes, columns, shift):
    best, rng = spread_out(modes, columns)
    steps = rng.normal(size=(2001, best.theta.size)) * np.sqrt(best.inverse.diagonal() * best.cost)
    steps = steps.reshape(-1, modes, columns) / 2
    anchor = type(best)(best.search, best.frame, best.theta + shift * steps[0])
    cutoff = 1.3 * anchor.cost
    *_, last = ellipsoids = list(narrowing.narrowings(anchor, 20 * anchor.cost, cutoff))
    moves = (best.theta + steps - anchor.theta)[cost(anchor, best.theta + steps) < cutoff]
    moves = moves.reshape(len(moves), -1)
    reached = np.einsum("ij,ji->i", moves, np.linalg.solve(last.inverse, moves.T)) / last.square
    assert len(ellipsoids) > 1
    assert 0.4 < reached.max() <= 1


@pytest.mark.parametrize(("modes", "columns"), [(2, 1), (3, 2), (2, 3), (3, 4)])
def test_prices_less_savings_bound_the_cost_from_below(modes, columns):
    anchor, rng = spread_out(modes, columns)
    savings = Savings(anchor, 16)
    for size in (0.0, 0.01, 0.1, 1.0):
        theta = anchor.theta + size * savings.scale * rng.normal(size=anchor.theta.shape)
        points = np.column_stack([(theta - savings.centre) / savings.scale, np.ones(modes)])
        bound = savings.total - savings.at_corners(points, np.zeros(columns + 1)).sum()
        assert (-np.inf if size else 0.0) < bound <= cost(anchor, theta)


@pytest.mark.parametrize("columns", [1, 2, 4])
@pytest.mark.parametrize("half", [2**-2, 2**-5])
def test_no_mode_of_a_cell_saves_more_than_its_bound(columns, half):
    anchor, _ = spread_out(2, columns)
    savings = Savings(anchor, 8)
    middles = np.column_stack([(anchor.theta - savings.centre) / savings.scale, np.ones(2)])
    cells = np.stack([middles, np.full_like(middles, half)], axis=1)
    bounds, _ = one_mode._most_saved(anchor, savings, cells)
    assert (savings.at_corners(middles, np.zeros(columns + 1)) <= bounds).all()


@pytest.mark.parametrize(("modes", "columns"), [(2, 1), (2, 2), (3, 1), (3, 2)])
def test_a_region_confines_only_if_no_better_fit_lies_just_outside(modes, columns):
    anchor, _ = spread_out(modes, columns, noise=1.0)
    assert one_mode.confines(anchor, 20 * anchor.cost, anchor.cost, 16, np.inf)
    assert not one_mode.confines(anchor, 20 * anchor.cost, anchor.cost, 16, work=0.0)
    for square in anchor.cost * np.array([0.1, 0.5, 2.0, 4.0, 8.0, 16.0]):
        theta = anchor.theta.copy()
        theta[0, 0] += np.sqrt(1.2 * square / modes / anchor.metric[0, 0])
        assert not one_mode.confines(anchor, square, 1.001 * cost(anchor, theta), 16, np.inf)


def test_a_region_does_not_confine_if_a_mode_can_be_spared():
    anchor, _ = spread_out(2, 1)
    cutoff = 1.001 * cost(anchor, anchor.theta[[0, 0]])
    assert one_mode._needs_every_mode(anchor, 0.0, 0.5 * cutoff)
    assert not one_mode._needs_every_mode(anchor, 0.0, cutoff)
    assert not one_mode._needs_every_mode(anchor, 0.2 * cutoff, 0.5 * cutoff)


def test_nothing_is_proved_if_one_mode_can_be_near_two_of_the_anchors():
    anchor, _ = spread_out(2, 1, noise=1.0)
    apart = anchor.metric.trace() * np.ptp(anchor.theta) ** 2
    assert one_mode.confines(anchor, 0.1 * apart, anchor.cost, 16, np.inf)
    assert not one_mode.confines(anchor, 2 * apart, anchor.cost, 16, np.inf)


@pytest.mark.parametrize("columns", [1, 3])
def test_the_faces_hold_every_mode_and_only_those_in_the_cube_can_be_near(columns):
    anchor, rng = spread_out(2, columns)
    savings, cells = Savings(anchor, 8), one_mode._faces(columns)
    for _ in range(4):
        cells = np.concatenate([one_mode._halved(c[None], c[1].argmax()) for c in cells])
    distances = one_mode._distances(anchor, savings, cells)
    for size in np.geomspace(0.1, 1e6, 300):
        point = np.append(size * rng.normal(size=columns), 1.0)
        shifts = (savings.centre + savings.scale * point[:-1] - anchor.theta).ravel()
        distance = (shifts * (anchor.metric @ shifts)).reshape(2, -1).sum(axis=1).min()
        holds = (np.abs(point / np.abs(point).max() - cells[:, 0]) <= cells[:, 1]).all(axis=1)
        assert distance <= distances[holds].min(initial=np.inf)
        assert holds.any()


@pytest.mark.parametrize(("modes", "columns", "steps"), [(2, 1, 16), (2, 2, 4), (3, 4, 16)])
def test_a_row_saves_no_more_than_its_points_of_the_grid(modes, columns, steps):
    """One row is kept at a time, so that no other's slack hides an error. Its mode fits it."""
    anchor, rng = spread_out(modes, columns, rows=300)
    labels, kept = anchor.labels.copy(), 0
    for row in range(30):
        anchor.labels[:] = np.where(np.arange(300) == row, labels, -1)
        savings, z = Savings(anchor, steps), anchor.frame.values[:columns, row]
        theta = anchor.theta[labels[row]] + savings.scale * rng.normal(size=(20, columns))
        theta += np.outer(anchor.frame.values[columns, row] - theta @ z, z / (z @ z))
        points = np.column_stack([(theta - savings.centre) / savings.scale, np.ones(20)])
        assert (savings.total <= savings.at_corners(points, np.zeros(columns + 1))).all()
        kept += savings.total > 0
    assert kept > 10


def test_the_grid_keeps_each_rows_weight_and_mean():
    anchor, _ = spread_out(2, 3, rows=300)
    labels, unit, kept = anchor.labels.copy(), grid.residual_unit(anchor), 0
    for row in range(100):
        anchor.labels[:] = np.where(np.arange(300) == row, labels, -1)
        *z, y, weight = anchor.frame.values[:, row]
        scaled = np.append(z, (y - anchor.theta[labels[row]] @ z) / unit) / max(z, key=abs)
        for sheet in grid.sheets_of(anchor, 16):
            if total := sheet.weights.sum():
                assert total == pytest.approx(weight * (unit * max(z, key=abs)) ** 2, rel=1e-12)
                assert sheet.points @ sheet.weights / total == pytest.approx(scaled, abs=1e-12)
                assert (sheet.weights >= 0).all()
                kept += 1
    assert 50 < kept < 100


@pytest.mark.parametrize("noise", [1e-25, 1e-6])
def test_no_grid_is_used_if_single_precision_cannot_see_the_noise(noise):
    assert one_mode.steps_for(spread_out(2, 2)[0], np.inf)
    assert not one_mode.steps_for(spread_out(2, 2, noise=noise)[0], np.inf)


@pytest.fixture
def always_wide(monkeypatch):
    """The outcomes of the proofs one mode at a time, which are tried on any number of rows."""
    outcomes = []
    monkeypatch.setattr(driver, "_LEAST_WORK", 0)
    monkeypatch.setattr(driver, "steps_for", lambda *_: [16])
    monkeypatch.setattr(driver, "stand_ins_for", lambda a: np.empty((0, len(a.grams[0]) + 1, 1)))

    def confines(*given):
        outcomes.append(one_mode.confines(*given[:-1], work=np.inf))
        return outcomes[-1]

    monkeypatch.setattr(driver, "confines", confines)
    return outcomes


def test_proofs_from_any_pair_of_slopes_agree_with_exact_brute_force(always_wide):
    for seed in range(12):
        check_proofs_from_every_pair_of_slopes(seed, [0.25, 1.0, 6.0])
    assert sum(always_wide) > 5


def test_one_mode_at_a_time_agrees_with_blocks(always_wide, monkeypatch):
    problem = planted("switching", 5000, 1, 3, noise=0.1)
    result = ho.solve(problem, "localise")
    assert always_wide == [True]
    monkeypatch.setattr(driver, "widest_square", lambda *_: 0.0)
    oracle.check_proof(problem, result, ho.solve(problem, "localise").objective)


def test_stand_ins_and_narrowing_need_no_blocks(monkeypatch):
    monkeypatch.delattr(blocks.Outside, "by_blocks")
    problem = ho.instances.generate("switching", modes=3, columns=4, rows=5000, noise=0.4).problem
    assert ho.solve(problem, "localise", threads=1).status == "optimal"

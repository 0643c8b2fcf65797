"""The ring and the ball, each alone and from fits that are not optimal."""

import dataclasses

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import hybridopt as ho
from hybridopt.core.fit import Affine
from hybridopt.fitting.start import begin
from hybridopt.search.cells.driver import frame_for_modes
from hybridopt.search.engine import Walk, stack
from hybridopt.search.engine.schedule import interleave
from hybridopt.search.outliers import factor as fa
from hybridopt.search.outliers.ball import about_origin, minorants, shrunk
from hybridopt.search.outliers.children import find_children
from hybridopt.search.outliers.driver import Proving, about_best_fit
from hybridopt.search.outliers.far import Runs
from hybridopt.search.outliers.near import Near
from hybridopt.search.outliers.ring import LENGTH, START, WINDOW, make_ring, order_and_shares
from hybridopt.search.outliers.shells import cleared_radius, moments_of
from tests import oracle
from tests.proofs import rational
from tests.proofs.claims import check_claims
from tests.proofs.hurtful import as_meant, samples
from tests.proofs.profiles import seeded
from tests.search.harness import cells_alone, new_search, offer_theta, run_alone

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def contaminated(seed, rows, columns, outliers=0.3, epsilon=2.5, noise=1.0):
    """Some have weights, some lie on a grid, and some have a gross error in a column."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    X = X.round() if seed % 4 == 1 else X
    y = X @ rng.normal(0, 5, columns) + rng.normal(0, noise, rows)
    y += (rng.random(rows) < outliers) * rng.uniform(-30, 30, rows)
    X[0] *= 1e4 if seed % 4 == 2 else 1
    weights = rng.uniform(0.2, 3, rows) if seed % 3 == 0 else None
    return ho.SaturatedProblem(X, y, epsilon=epsilon, weights=weights)


def near(best, problem, seed, distance):
    """A search, a frame about a fit `distance` tubes from `best`, and `best` in that frame."""
    search = new_search(problem)
    design = begin(search)
    optimum = design.from_data(Affine(best.coef, best.intercept))
    frame = frame_for_modes(search, design)
    offer_theta(placed := new_search(problem), design, optimum)
    frame = about_best_fit(placed, frame)
    shift = np.random.default_rng(seed).normal(size=optimum.size)
    shift *= distance * design.epsilon / np.linalg.norm(shift)
    values = frame.values.copy()
    values[-2] += shift @ values[:-2]
    frame = dataclasses.replace(frame, values=values, origin=frame.to_design(-shift))
    return search, frame, shift


def cost_in(frame, theta):
    sizes = np.abs(frame.values[-2] - theta @ frame.values[:-2])
    return np.minimum(sizes, frame.design.epsilon) ** 2 @ frame.values[-1]


def proving(search, design):
    return Proving(search, frame_for_modes(search, design))


@seeded(6)
@given(samples("saturated", "l2", 1), st.sampled_from([5, 40, 10**6]))
def test_alone_against_the_rational_optimum(sample, nodes):
    problem = sample.problem()
    assume(problem.intercept or problem.X[problem.weights > 0].any())  # or no row is left to search
    result = run_alone(problem, proving, node_limit=nodes)
    check_claims(problem, result, rational.optimum(as_meant(sample, problem)))
    assert result.status == "optimal" or not sample.is_mild or nodes < 10**6


@pytest.mark.parametrize("seed", range(24))
def test_runs_reach_an_optimum_that_is_just_outside_the_ball_and_below_the_target(seed):
    is_sparse = seed >= 20  # more outliers in a row than a node looks ahead
    problem = contaminated(seed, *(200, 1, 1.0, 0.02) if is_sparse else (60, 1 + seed % 2))
    best = cells_alone(problem, gap=1e-9)
    search, frame, optimum = near(best, problem, seed, distance=0.3)
    tree = Runs(search, frame, 0.99 * np.linalg.norm(optimum))
    interleave(search, [Walk(tree, target=cost_in(frame, optimum) * (1 + 1e-7))])
    assert search.objective == pytest.approx(best.objective, rel=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_runs_reach_an_optimum_although_their_inliers_are_dependent(seed):
    plain = contaminated(seed, 30, 1)
    problem = ho.SaturatedProblem(np.c_[plain.X, np.eye(30, 2)], plain.y, epsilon=2.5)
    best = ho.solve(problem, "assign", gap=1e-9, threads=1)
    search, frame, optimum = near(best, problem, seed, distance=0.0)
    interleave(search, [Walk(Runs(search, frame), target=cost_in(frame, optimum) * (1 + 1e-7))])
    assert search.objective == pytest.approx(best.objective, rel=1e-6)


@pytest.mark.parametrize("seed", range(36))
def test_a_run_that_is_within_its_shares_keeps_its_child(seed):
    """The fit at the origin uses up its shares on every run, so it is the tightest case."""
    problem = contaminated(seed, 40, 1 + seed % 3, epsilon=1.5)
    _, frame, _ = near(ho.solve(problem, node_limit=0), problem, seed, distance=0.3)
    ring, size = make_ring(frame, 0.0, *order_and_shares(frame)), len(frame.origin) + 1
    cutoff, work = cost_in(frame, np.zeros(size - 1)), np.zeros((size + 3, WINDOW))
    is_inlier = ring.rows[:, -1] ** 2 <= ring.prices
    for start in range(len(frame.design.y)):
        factor, room, at = np.zeros((size + 1, size)), 0.0, start
        while (skipped := np.argmax(is_inlier[at:])) + at < start + 20:
            node = np.zeros(stack.OPTIONS + WINDOW + 1, np.int64)
            node[START], node[LENGTH] = start, at - start
            find_children(ring, node, factor, room, cutoff, work)
            assert skipped in node[stack.OPTIONS :][: node[stack.CHILDREN]]
            room += cutoff * ring.shares[at:][: skipped + 1].sum()
            room -= ring.prices[at:][:skipped].sum()
            at += skipped + 1
            fa.add_row(factor, ring.rows[at - 1], work[0])
            factor[-1, :3] += 1, ring.squares[at - 1], ring.rows[at - 1, -1] ** 2


def factor_of(rows):
    factor = np.zeros((rows.shape[1] + 1, max(rows.shape[1], 3)))
    for row in rows:
        fa.add_row(factor, row, np.zeros(len(row)))
    factor[-1, :3] = len(rows), np.square(rows[:, :-1]).sum(), np.square(rows[:, -1]).sum()
    return factor


@pytest.mark.parametrize("seed", range(20))
def test_the_blur_covers_the_worst_errors_in_the_entries(seed):
    rng, p, error = np.random.default_rng(seed), 2 + seed % 4, 1e-12
    left, _, right = np.linalg.svd(rng.normal(size=(p + 1, p)))
    smallest = 10.0 ** -(seed % 7)
    X = left[:, :p] * np.r_[np.ones(p - 1), smallest] @ right
    # These rows are fitted exactly, by a theta as long as 1 / smallest.
    rows = np.c_[X + error * np.outer(left[:, p], right[-1]), left[:, p - 1]]
    factor = factor_of(rows)
    _, drift = fa.blur_of(factor, p, 0.0, error, np.zeros((p + 3, p + 4)))
    assert np.sqrt(factor[p, p]) <= drift <= 1000 * np.sqrt(factor[p, p])


def test_an_ellipse_stays_within_a_ball_only_if_its_rim_does():
    rng, angles, kept = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 500), 0
    for _ in range(300):
        rows, spare = rng.normal(size=(12, 3)), rng.uniform(0.1, 10)
        root, factor = np.linalg.qr(rows, mode="r"), factor_of(rows)
        circle = np.sqrt(spare) * np.array([np.cos(angles), np.sin(angles)])
        rim = np.linalg.norm(np.linalg.solve(root[:2, :2], root[:2, 2:] + circle), axis=0).max()
        assert not fa.stays_within(factor, factor[2, 2] + spare, 0.999 * rim, np.zeros((3, 3)))
        kept += fa.stays_within(factor, factor[2, 2] + spare, 1.5 * rim, np.zeros((3, 3)))
    assert kept > 100


def test_each_parabola_stays_below_the_loss_and_touches_it_across_the_edge():
    rng = np.random.default_rng(0)
    sizes = rng.uniform(0, 3, 300)
    swings = np.abs(sizes - 1) + 10 ** rng.uniform(-2, 1, 300)
    pivots, bends = minorants(sizes, swings, 1.0, 0.3)
    r = sizes + swings * np.linspace(-1, 1, 4001)[:, None]
    excess = np.where(sizes <= 1, r * r, 1) - bends * (r - pivots) ** 2 - np.minimum(r * r, 1)
    assert excess.max() <= 1e-12
    assert np.where((np.abs(r) > 1) == (sizes <= 1), excess, -1).max(axis=0).min() > -0.05


@pytest.mark.parametrize("seed", range(16))
def test_a_ball_keeps_every_fit_that_beats_the_cutoff(seed):
    problem, rng = contaminated(seed, 300, 1 + seed % 2), np.random.default_rng(seed)
    _, frame, optimum = near(ho.solve(problem, threads=1), problem, seed, distance=0.05)
    ball, cutoff = about_origin(frame, 0.2 * frame.design.epsilon), 1.005 * cost_in(frame, optimum)
    fits = rng.uniform(-ball.radius, ball.radius, (3000, len(optimum)))
    fits = np.vstack([optimum, fits[np.linalg.norm(fits, axis=1) <= ball.radius]])
    fits = fits[[cost_in(frame, fit) < cutoff for fit in fits]]
    for _ in range(6):
        ball = shrunk(ball, cutoff)
        assert ball.bound <= cost_in(frame, optimum)
        assert np.linalg.norm(fits - ball.centre, axis=1).max() <= ball.radius
    assert ball.bound > 0.95 * cutoff


@pytest.mark.parametrize("seed", range(12))
def test_labelling_a_stalled_ball_ends_at_the_optimum(seed):
    problem = contaminated(seed, 60, 1, epsilon=1.2)
    best = cells_alone(problem, gap=1e-9)
    search, frame, _ = near(best, problem, seed, distance=0.2)
    interleave(search, [Near(search, about_origin(frame, 0.3 * frame.design.epsilon), np.inf)])
    assert search.lower_bound <= best.objective
    assert search.is_closed


@pytest.mark.parametrize("seed", range(12))
def test_moments_bound_the_cost_of_the_inliers_at_every_distance(seed):
    """The bound is nearly reached along a column that is zero on most rows."""
    rng = np.random.default_rng(seed)
    X = rng.choice([-1.0, 1.0], (2000, 2)) * np.c_[np.ones(2000), rng.random(2000) < 0.05]
    X[0, 0] *= 1e3 if seed % 4 == 0 else 1
    y, weights = 0.1 * (seed % 3) * rng.uniform(-1, 1, 2000), rng.uniform(0.5, 2, 2000)
    problem = ho.SaturatedProblem(X, y, epsilon=1.0, weights=weights, intercept=False)
    search, frame, _ = near(ho.solve(problem, node_limit=0), problem, seed, distance=0.0)
    moments, epsilon = moments_of(search, frame, frame.values), frame.design.epsilon
    ways = np.vstack([frame.from_design(frame.origin + np.eye(2)), rng.normal(size=(20, 2))])
    for radius in epsilon * np.array([0.001, 0.1, 0.3, 1, 100]):
        least = min(cost_in(frame, radius * way / np.linalg.norm(way)) for way in ways)
        assert moments.cost_beyond(radius, epsilon) <= least
    assert seed % 4 == 0 or moments.cost_beyond(radius, epsilon) > 0.7 * least


@pytest.mark.parametrize("apart", [3.0, 10.0, 100.0])
def test_shells_stop_short_of_a_better_fit(apart):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 1)), rng.normal(0, 0.1, 1000) + apart * (np.arange(1000) < 520)
    problem = ho.SaturatedProblem(X, y, epsilon=1.0)
    search = new_search(problem)
    design = begin(search)
    offer_theta(search, design, design.from_data(Affine(np.zeros((1, 1)), np.zeros(1))))
    frame = about_best_fit(search, frame_for_modes(search, design))
    better = frame.from_design(design.from_data(Affine(np.zeros((1, 1)), np.full(1, apart))))[0]
    radius, beyond = cleared_radius(search, frame, design.epsilon / 2, cost_in(frame, 0 * better))
    assert 0.2 * np.linalg.norm(better) < radius < np.linalg.norm(better)
    assert 0.2 * cost_in(frame, better) < beyond < cost_in(frame, better)


@pytest.mark.parametrize(
    ("rows", "columns", "outliers", "nodes"), [(300, 6, 0.5, 10**6), (3000, 15, 0.08, 10**4)]
)
def test_auto_proves_many_columns_in_few_nodes(rows, columns, outliers, nodes):
    problem = contaminated(4, rows, columns, outliers, epsilon=0.4, noise=0.1)
    result = ho.solve(problem, node_limit=nodes)
    oracle.check_proof(problem, result, result.objective)


def test_threads_share_the_runs():
    problem = contaminated(4, 300, 6, 0.5, epsilon=0.4, noise=0.1)
    alone = ho.solve(problem, threads=1)
    oracle.check_proof(problem, ho.solve(problem, threads=2), alone.objective)

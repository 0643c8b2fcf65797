"""The bounds of the search for hinges, and the checks that make them theorems."""

from fractions import Fraction

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core import DATA_NOISE
from hybridopt.fitting.standardise import make_design
from hybridopt.kernels.balance import balance
from hybridopt.kernels.ties import find_pivots
from hybridopt.search.cones.absolute import absolute_bound
from hybridopt.search.cones.pattern import _verified
from hybridopt.search.cones.rows import LABELLED, LABELS, SIGN
from hybridopt.search.cones.sides import retire_decided
from hybridopt.search.cones.whitening import hinge_rows, round_mixing
from hybridopt.search.engine.frame import make_frame
from tests.proofs import rational
from tests.proofs.claims import check_claims
from tests.proofs.hurtful import of_problem
from tests.proofs.near_folds import GAPS, STYLES, near_fold

COLD = {"heuristic_start": False}
losses = pytest.mark.parametrize("loss", ["l2", "l1"])


def rows_of(problem):
    frame = make_frame(make_design(problem))
    return hinge_rows(frame, round_mixing(frame), 0)


def cell(generators, sign=1.0, labels=()):
    fields = np.zeros(LABELS)
    fields[SIGN], fields[LABELLED] = sign, len(labels)
    return np.r_[generators.ravel(), fields, labels]


def unit_sums(generators):
    return generators / np.abs(generators).sum(axis=-1, keepdims=True)


def retired(rows, cones):
    ids, masks = np.arange(len(rows.table)), np.zeros(len(rows.table), np.int64)
    return ids, masks, retire_decided(rows, cones, ids, masks, len(ids))


@losses
@pytest.mark.parametrize("style", STYLES)
def test_a_row_that_misses_a_tie_by_a_hair_gives_no_false_bound(style, loss):
    for seed, gap in enumerate(GAPS[:-1] * 2):  # the last is within the uncertainty of the data
        problem = near_fold(seed, style, gap, loss)
        result = ho.solve(problem, "cones", options=COLD)
        check_claims(problem, result, rational.optimum(of_problem(problem)))


@losses
@pytest.mark.parametrize(("columns", "hinges", "count"), [(1, 3, 40), (2, 1, 200), (2, 2, 16)])
def test_ties_among_decimals_are_proved_as_those_among_whole_numbers(columns, hinges, count, loss):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 12 // columns, (count, columns)), rng.integers(-9, 10, count)
        whole, tenths = (
            ho.solve(ho.HingeProblem(points, y, hinges=hinges, loss=loss), "cones", options=COLD)
            for points in (X, 0.1 * X + 7.7)
        )
        assert (whole.status, tenths.status) == ("optimal", "optimal")
        assert whole.objective == pytest.approx(tenths.objective, rel=2e-6)


@pytest.mark.parametrize("seed", range(60))
def test_no_fit_in_the_cones_costs_less_than_their_bound(seed):
    rng = np.random.default_rng(seed)
    count, p, hinges = 80, 2 + seed % 2, 1 + seed % 3 // 2
    X, w = rng.normal(size=(count, p - 1)), rng.uniform(1, 3, count)
    A = rows_of(ho.HingeProblem(X, X[:, 0] ** 2)).table[:, :p]
    generators = unit_sums(rng.normal(size=(hinges, 1, p)) + rng.normal(size=(hinges, p, p)))
    signs, shares = rng.choice([-1.0, 1.0], hinges), rng.exponential(size=(hinges, 1, p)) ** 2
    noise = 1e-3 * rng.normal(size=count)
    y = A @ rng.normal(size=p) + signs @ np.maximum(shares @ generators @ A.T, 0)[:, 0] + noise
    problem = ho.HingeProblem(X, y, loss="l1", weights=w)
    rows, cones = rows_of(problem), np.array([*map(cell, generators, signs)])
    fit = np.empty(hinges * p), np.empty((hinges + 1, p))
    bound = absolute_bound(rows, cones, *retired(rows, cones), *fit)
    assert bound * make_design(problem).cost_scale <= w @ np.abs(noise)


def test_a_row_within_rounding_of_a_generator_stays_undecided():
    rows = rows_of(ho.HingeProblem(np.arange(50) / 7, np.arange(50) % 3))
    for row, line in enumerate(rows.table[:, :2]):
        along = np.array([line[1], -line[0]])
        for nudge in (-3e-16, 0, 3e-16):
            ids, _, active = retired(
                rows, cell(unit_sums(np.array([along + nudge * line, line])))[None]
            )
            assert row in ids[:active]


@pytest.mark.parametrize("gap", [0, 1e-6, 1e-10, 1e-13])
def test_two_labels_decide_a_row_between_them_only_if_it_is_in_line(gap):
    X = [[0.1, 0.3], [0.4, 1.2], [0.2, 0.6 + gap], [0.7, 2.1], [0, 1], [1, 0]]
    rows = rows_of(ho.HingeProblem(X, range(6)))
    # The cone is round the fold through the first two rows, and they are labelled on.
    fold = np.cross(rows.table[0, :3], rows.table[1, :3])
    generators = fold + 0.1 * np.linalg.norm(fold) * (np.eye(3) - 1 / 3)
    sides = [retired(rows, cell(unit_sums(s * generators), labels=[1, 2])[None]) for s in (1, -1)]
    assert sum(2 in ids[:active] for ids, _, active in sides) == (gap > 0)
    assert all(3 in ids[:active] for ids, _, active in sides)


@pytest.mark.parametrize("count", [3, 20, 90])
@pytest.mark.parametrize("gap", [0, 1e-11])
def test_the_width_of_a_tie_does_not_grow_with_the_columns(count, gap):
    rng = np.random.default_rng(count)
    whole = rng.integers(-9, 10, (count, 2 * count))
    whole[-1] = whole[0] - whole[1]
    columns = whole / 10
    columns[-1, 0] += gap
    pivots, mixing = np.empty(count, np.int64), np.empty((count, count))
    rank = find_pivots(columns, DATA_NOISE * np.abs(columns), pivots, mixing)
    assert rank == count - (gap == 0)


@pytest.mark.parametrize("seed", range(20))
def test_the_moves_reach_an_exact_balance(seed):
    """The last line is a copy of the first, but the true columns differ within their errors."""
    rng = np.random.default_rng(seed)
    columns, errors = rng.normal(size=(4, 4)).take([0, 1, 2, 3, 0], axis=1), np.zeros((4, 5))
    errors[:, :4], u, moves = 1e-5, np.eye(5)[4], np.empty(5)
    assert balance(columns, errors, u, np.array([1, 1, 1, 1, 1e-3]), moves)
    true = columns + errors * rng.choice([-1, 1], errors.shape)
    assert (moves[:4] >= np.abs(np.linalg.solve(true[:, :4], true[:, 4]))).all()


@losses
def test_wrong_multipliers_prove_nothing_false(loss):
    x, y = np.arange(8), [0, 1, 0, 1, 4, 9, 12, 17]
    problem = ho.HingeProblem(x, y, loss=loss)
    rows, truth = rows_of(problem), rational.optimum(of_problem(problem))
    is_on = ho.solve(problem).labels.astype(float)
    rng, signs = np.random.default_rng(0), np.array([np.ones(8), is_on])
    A, target = rows.table[:, :2], rows.table[:, 2]
    for _ in range(2000):
        # They nearly balance if one inequality's multiplier may have either sign.
        pushed, pushes = rng.integers(8), np.zeros(8)
        along = np.array([A[pushed, 1], -A[pushed, 0]])
        M = np.c_[A, is_on * (A @ along)]
        x = np.linalg.lstsq(M, target)[0]
        own = target - M @ x
        theta, pushes[pushed] = np.array([x[:2], x[2] * along]), 10 ** rng.uniform(-9, 0)
        theta += 10 ** rng.uniform(-9, 0) * rng.normal(size=(2, 2))
        bound = _verified(rows, np.arange(8), signs, theta, own / np.abs(own).max(), pushes)
        assert Fraction(bound * make_design(problem).cost_scale) <= truth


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

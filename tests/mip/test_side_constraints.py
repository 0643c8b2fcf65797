"""Side constraints against brute force over every labeling, with no symmetry assumed."""

import functools
import itertools

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.gdp import Disjunction

import hybridopt as ho
from tests import oracle
from tests.cases import PAIRS, planted

BOX = 12.0
X = np.array([-2.0, -1.5, -0.5, 0.25, 1.0, 1.5, 3.0])
Y = np.array([4.2, -1.0, 1.1, 0.9, -1.9, 2.0, -6.3])
WEIGHTS = [1, 2, 1, 0, 1, 0.5, 1]


def problem_of(kind, loss, scale=1.0):
    if kind == "saturated":
        return ho.SaturatedProblem(X, Y * scale, epsilon=0.8 * scale, loss=loss, weights=WEIGHTS)
    maker = ho.PWAProblem if kind == "pwa" else ho.SwitchingProblem
    return maker(X, Y * scale, loss=loss, weights=WEIGHTS)


# For each: the constraints on a model, and the same for the oracle as left @ theta <= right, with
# theta = (slope 0, intercept 0, slope 1, intercept 1), and as a test of the labels.
SIDES = {
    "sign": (
        lambda m: [m.coef[0, 0] >= 1.5, m.coef[1, 0] >= 0],
        ([[-1, 0, 0, 0], [0, 0, -1, 0]], [-1.5, 0]),
        lambda labels: True,
    ),
    "shared": (
        lambda m: [m.coef[0, 0] == m.coef[1, 0], m.intercept[0] <= -3],
        ([[1, 0, -1, 0], [-1, 0, 1, 0], [0, 1, 0, 0]], [0, 0, -3]),
        lambda labels: True,
    ),
    "together": (
        lambda m: [m.assigned[0, 1] == 1, *(m.assigned[i, 0] == m.assigned[0, 0] for i in (3, 5))],
        (np.zeros((0, 4)), []),
        lambda labels: labels[0] == labels[3] == labels[5] == 1,
    ),
}


@functools.cache
def constrained_optimum(kind, loss, side):
    problem, (_, (left, right), allows) = problem_of(kind, loss), SIDES[side]
    A, costs = np.column_stack([X, np.ones(len(X))]), []
    for labels in map(np.array, itertools.product((0, 1), repeat=len(X))):
        if allows(labels) and (kind != "pwa" or np.count_nonzero(np.diff(labels)) < 2):
            columns = np.hstack([A * (labels == k)[:, None] for k in (0, 1)])
            costs.append(oracle.constrained_cost(problem, columns, np.array(left), right, BOX))
    return min(costs)


CASES = list(itertools.product(("switching", "pwa"), ("l2", "l1"), SIDES))


@pytest.mark.parametrize(
    ("method", "kind", "loss", "side"),
    [
        (method, *case)
        for turn, method in enumerate(PAIRS)
        for at, case in enumerate(CASES)
        if method.startswith("bigm") or (at + turn) % 5 == 0
    ],
)
def test_the_constrained_optimum_is_proved(method, kind, loss, side):
    problem = problem_of(kind, loss)
    if reason := ho.why_not(method, problem):
        pytest.skip(reason)
    formulation, solver = method.split(":")
    model = ho.build_model(problem, formulation, box=BOX)
    state, (left, right), allows = SIDES[side]
    model.add(state(model))
    result = model.solve(solver, threads=1)
    truth = constrained_optimum(kind, loss, side)
    assert truth > 1.01 * ho.solve(problem).objective
    assert (result.status, result.constrained) == ("optimal_in_box", True), result.message
    assert "side constraints" in result.message
    assert result.objective == pytest.approx(truth, rel=2e-6)
    assert result.lower_bound <= truth * (1 + 1e-7)
    theta = np.column_stack([result.coef, result.intercept]).reshape(-1)
    assert (np.array(left) @ theta <= np.array(right) + 1e-7).all()
    assert allows(result.labels)
    sizes = np.abs(Y - result.coef[result.labels, 0] * X - result.intercept[result.labels])
    assert result.objective == pytest.approx(WEIGHTS @ sizes ** int(loss[1]))
    if kind == "pwa":
        gate = X[:, None] @ result.gate_coef.T + result.gate_intercept
        assert gate.argmax(axis=1).tolist() == result.labels.tolist()


@pytest.mark.parametrize("formulation", ["bigm", "cvxpy_bigm", "gdp_hull", "perspective"])
@pytest.mark.parametrize("loss", ["l2", "l1", "l0"])
def test_a_forced_inlier_is_in_the_tube_and_a_forced_outlier_pays(formulation, loss):
    problem = problem_of("saturated", loss)
    model = ho.build_model(problem, formulation, box=BOX)
    model.add(model.outlier[1] == 0, model.outlier[2] == 1)
    result = model.solve("highs")
    A, costs, power = np.column_stack([X, np.ones(len(X))]), [], int(loss[1])
    for inside in map(np.array, itertools.product((False, True), repeat=len(X))):
        if inside[1] and not inside[2]:
            tube = np.r_[A[inside], -A[inside]], np.r_[Y[inside], -Y[inside]] + 0.8
            fitted = oracle.constrained_cost(problem, A[inside], *tube, BOX, inside)
            fitted = fitted if power or fitted == np.inf else 0
            costs.append(fitted + 0.8**power * problem.weights[~inside].sum())
    assert result.status == "optimal_in_box", result.message
    assert result.objective == pytest.approx(min(costs), rel=2e-6)
    assert result.labels[1:3].tolist() == [0, -1]
    assert abs(Y[1] - result.predict([X[1]])[0]) <= 0.8 + problem.edge_tolerance


@pytest.mark.parametrize("formulation", ["bigm", "cvxpy_bigm"])
@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_constraints_are_in_the_datas_units_whatever_those_are(formulation, scale):
    model = ho.build_model(problem_of("switching", "l2", scale), formulation)
    model.add(model.coef[0, 0] >= 1.5 * scale, model.coef[1, 0] >= 0)
    result = model.solve("highs")
    assert result.status == "optimal_in_box"
    truth = constrained_optimum("switching", "l2", "sign")
    assert result.objective / scale**2 == pytest.approx(truth, rel=2e-6)


@pytest.mark.parametrize("solver", ["highs", "scip"])
def test_a_hinge_of_a_chosen_sign(solver):
    problem = ho.HingeProblem(X, np.abs(X) + 0.1 * Y)
    assert ho.solve(problem).signs.tolist() == [1]
    model = ho.build_model(problem, box=BOX)
    model.convex[1].fix(0)
    result = model.solve(solver)
    A, costs = np.column_stack([X, np.ones(len(X))]), []
    for on in [at < X for at in (-9, *X)] + [at > X for at in X]:
        sides = np.hstack([0 * A, (1 - 2 * on)[:, None] * A])
        costs.append(
            oracle.constrained_cost(problem, np.c_[A, -A * on[:, None]], sides, 0 * X, BOX)
        )
    assert (result.status, result.signs.tolist()) == ("optimal_in_box", [-1])
    assert result.objective == pytest.approx(min(costs), rel=2e-6)
    oracle.check_fit(problem, result)


def test_a_cover_may_need_more_modes_than_the_model_has_room_for():
    problem = ho.BoundedErrorProblem([0, 1, 2, 3], [0, 1, 2, 3], epsilon=0.1)
    results = []
    for room in (None, 4):
        model = ho.build_model(problem, box=5, most_modes=room)
        model.add(model.coef[k, 0] == 0 for k in range(room or 1))
        results.append(model.solve())
    assert (results[0].status, results[0].constrained) == ("infeasible", True)
    assert "at most 1 modes" in results[0].message
    assert (results[1].status, results[1].objective) == ("optimal_in_box", 4)
    assert np.abs(results[1].coef).max() < 1e-8


def test_constraints_that_nothing_meets_are_infeasible_in_the_box_only():
    model = ho.build_model(problem_of("pwa", "l1"), box=BOX)
    model.model.steep = pyo.Constraint(expr=model.model.coef[0, 0] >= 2 * BOX)
    result = model.solve()
    assert (result.status, result.scope, result.coef) == ("infeasible", "box", None)
    model.model.steep.deactivate()
    assert (model.solve().status, model.solve().constrained) == ("optimal_in_box", False)


def test_a_users_own_variables_and_disjunctions_are_solved_for_and_loaded():
    model = ho.build_model(problem_of("switching", "l1"), box=BOX)
    m = model.model
    m.step = pyo.Var(domain=pyo.Integers, bounds=(-9, 9))
    m.whole = pyo.Constraint(expr=m.coef[0, 0] == m.step)
    m.far = Disjunction(expr=[[m.intercept[0] >= 4], [m.intercept[0] <= -4]])
    with pytest.raises(ValueError, match="HiGHS does not take indicator"):
        model.solve("highs")
    result = model.solve("scip")
    assert result.status == "optimal_in_box"
    assert result.coef[0, 0] == pytest.approx(m.step.value, abs=1e-7)
    assert abs(result.intercept[0]) >= 4 - 1e-7
    assert pyo.value(m.intercept[1]) == pytest.approx(result.intercept[1])


def test_a_cvxpy_problem_can_be_replaced_and_may_have_cones():
    model = ho.build_model(problem_of("switching", "l1"), "cvxpy_bigm", box=BOX)
    short = cp.norm(model.coef[:, 0]) <= 1
    model.model = cp.Problem(model.model.objective, [*model.model.constraints, short])
    result = model.solve("scip")
    assert (result.status, result.constrained) == ("optimal_in_box", True)
    assert np.linalg.norm(result.coef) == pytest.approx(1, abs=1e-6)
    assert model.coef.value == pytest.approx(result.coef)


def test_a_start_that_breaks_the_constraints_is_not_returned():
    problem = problem_of("switching", "l2")
    model = ho.build_model(problem, box=BOX)
    model.add(SIDES["sign"][0](model))
    result = model.solve(start=ho.solve(problem))
    assert result.objective == pytest.approx(constrained_optimum("switching", "l2", "sign"), 2e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda m: m.cost.set_value(m.cost.expr + m.theta[0, 0]), "objective was changed"),
        (lambda m: m.cost.deactivate(), "one objective"),
        (lambda m: m.side_constraints.add(pyo.sin(m.coef[0, 0]) <= 0), "neither linear"),
        (lambda m: m.side_constraints.add(m.shift[0, 1] >= 0), "constrain `assigned`"),
        (lambda m: m.side_constraints.add(np.nan * m.coef[0, 0] <= 1), "NaN"),
        (
            lambda m: (
                m.add_component("flag", pyo.BooleanVar()),
                m.add_component("rule", pyo.LogicalConstraint(expr=m.flag)),
            ),
            "rule is a LogicalConstraint",
        ),
    ],
)
def test_a_change_that_cannot_be_honoured_is_an_error(change, message):
    model = ho.build_model(planted("pwa", 8, 1))
    change(model.model)
    with pytest.raises(ValueError, match=message):
        model.solve()


def test_symmetry_breaking_and_side_constraints_do_not_mix():
    model = ho.build_model(problem_of("switching", "l1"), break_symmetry=True)
    assert model.solve().status == "optimal_in_box"
    model.add(model.coef[0, 0] >= 0)
    with pytest.raises(ValueError, match="break_symmetry"):
        model.solve()

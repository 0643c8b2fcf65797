"""The heuristics for large problems."""

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core.settings import make_settings
from hybridopt.fitting.attempts import make_attempts
from hybridopt.fitting.standardise import make_design
from hybridopt.tracking import Search
from tests.oracle import check_fit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LOSSES = [{"loss": "l2"}, {"loss": "l1"}]
CASES = [
    ("switching", {"modes": 2, "columns": 100, "rows": 600}),  # too few rows for plain EM
    ("switching", {"modes": 6, "columns": 4, "rows": 30_000, "imbalance": 30.0}),
    *[("switching", {"modes": 8, "columns": 15, "rows": 1700} | loss) for loss in LOSSES],
    *[("pwa", {"modes": 5, "columns": 25, "rows": 1300} | loss) for loss in LOSSES],
    ("pwa", {"modes": 6, "columns": 25, "rows": 1800, "jump": False}),
    ("pwa", {"modes": 6, "columns": 2, "rows": 600}),
    *[("outliers", {"columns": 40, "rows": 1000, "loss": loss}) for loss in ("l2", "l1", "l0")],
    *[("hinge", {"hinges": 5, "columns": 20, "rows": 1300} | loss) for loss in LOSSES],
    *[("hinge", {"hinges": 20, "columns": 1, "rows": 2000} | loss) for loss in LOSSES],
    ("bounded_error", {"modes": 5, "columns": 25, "rows": 1300}),
]


def attempted(problem, count):
    search = Search(problem, make_settings(), {})
    design = make_design(problem._consensus() if problem.kind == "bounded_error" else problem)
    make_attempts(search, design).run(count, are_nodes=True)
    return search


@pytest.mark.parametrize(("family", "knobs"), CASES, ids=str)
def test_a_few_attempts_beat_the_generating_model(family, knobs):
    instance = ho.instances.generate(family, **knobs)
    assert attempted(instance.problem, 8).objective <= instance.truth.objective


def awkward(name):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 12)), rng.normal(size=120)
    if name == "few rows":
        return X[:9], y[:9]
    if name == "ties":
        return (X > 1.5).astype(float), (y > 0).astype(float)
    if name == "repeats":
        return np.tile(X[:6], (20, 1)), np.tile(y[:12], 10)
    if name == "gross errors":
        return X * np.where(np.arange(120) == 3, 1e12, 1)[:, None], y * 1e40 ** (y > 2)
    return X, np.ones(120)


@pytest.mark.parametrize("name", ["few rows", "ties", "repeats", "gross errors", "constant"])
def test_awkward_data_do_no_harm(name):
    X, y = awkward(name)
    weights = np.arange(len(y)) % 3 * 10.0 ** (np.arange(len(y)) % 7)
    for problem in (
        ho.SwitchingProblem(X, y, modes=3, loss="l1", weights=weights, intercept=False),
        ho.PWAProblem(X, y, modes=3, weights=weights, split_on=[0, 1]),
        ho.PWAProblem(X[:, :2], y, modes=4, loss="l1"),
        ho.SaturatedProblem(X, y, epsilon=0.0, loss="l0", weights=weights),
        ho.SaturatedProblem(X, y, epsilon=0.1, loss="l1"),
        ho.HingeProblem(X, y, hinges=2, loss="l1", weights=weights),
        ho.HingeProblem(X[:, :1], y, hinges=3),
        ho.BoundedErrorProblem(X, y, epsilon=0.1),
    ):
        # Beside gross errors, rounding may leave no gate or tube that the problem allows.
        assert attempted(problem, 5).best is not None or name == "gross errors"


@pytest.mark.parametrize(
    ("family", "knobs"),
    [("switching", {}), ("pwa", {}), ("outliers", {}), ("hinge", {"hinges": 6})],
)
@pytest.mark.parametrize("threads", [1, 2])
def test_auto_ends_with_a_good_fit_where_no_search_applies(family, knobs, threads):
    instance = ho.instances.generate(family, columns=70, rows=2500, **knobs)
    result = ho.solve(instance.problem, threads=threads)
    check_fit(instance.problem, result)
    assert (result.status, result.lower_bound) == ("feasible", 0)
    assert "no proof" in result.message
    assert result.objective <= instance.truth.objective


def test_a_node_limit_ends_the_attempts_and_they_repeat():
    rng = np.random.default_rng(0)
    problem = ho.SwitchingProblem(rng.normal(size=(400, 65)), rng.normal(size=400))
    first, again, other = (ho.solve(problem, node_limit=3, seed=seed) for seed in (0, 0, 1))
    assert (first.status, first.nodes) == ("node_limit", 3)
    assert first.objective == again.objective != other.objective


def test_klinreg_keeps_to_a_box_and_to_min_size_on_a_large_problem():
    drawn = ho.instances.generate("pwa", columns=9, rows=300, imbalance=4.0).problem
    problem = ho.PWAProblem(drawn.X, drawn.y, min_size=120)
    result = ho.solve(problem, "klinreg", box=2.0, options={"restarts": 4})
    check_fit(problem, result)
    assert np.bincount(result.labels).min() >= 120
    assert np.abs(result.coef).max() <= 2


def test_two_wide_modes_are_proved_to_be_the_fewest():
    problem = ho.instances.generate("bounded_error", modes=2, columns=80, rows=1200).problem
    result = ho.solve(problem)
    check_fit(problem, result)
    assert (result.status, result.objective) == ("optimal", 2)


def test_rows_on_both_edges_of_one_wide_tube_need_one_mode():
    X = np.tile(np.random.default_rng(0).integers(-9, 9, (30, 8)), (2, 1))
    y = X.sum(axis=1) + np.repeat([-1, 1], 30)
    problem = ho.BoundedErrorProblem(X, y, epsilon=1)
    for is_started in (False, True):
        result = ho.solve(problem, options={"heuristic_start": is_started})
        assert (result.status, result.objective) == ("optimal", 1)


def test_a_wide_exact_fit_is_optimal():
    problem = ho.instances.generate("switching", modes=3, columns=70, rows=1800, noise=0.0).problem
    assert ho.solve(problem).status == "optimal"

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.fitting.standardise import kernel_data, make_design
from hybridopt.search.bnb import driver
from hybridopt.search.bnb.bounds import box_bound
from tests.cases import SHAPES, planted
from tests.oracle import check_proof


@pytest.mark.parametrize(("kind", "loss", "modes"), [s for s in SHAPES if s[0] != "pwa"])
def test_no_point_of_a_box_costs_less_than_its_bound(kind, loss, modes):
    design = make_design(planted(kind, 30, 1, max(modes, 2), loss, noise=1.0))
    rng, ratios = np.random.default_rng(0), []
    for width in np.repeat([1, 0.3, 0.05, 1e-3, 1e-6], 20):
        lower = rng.normal(size=(modes, 2))
        upper = lower + width * rng.random(lower.shape)
        bound = box_bound(kernel_data(design), lower, upper, np.inf, driver._workspace(design))
        theta = lower + (upper - lower) * rng.uniform(-0.5, 1.5, (500, modes, 2)).clip(0, 1)
        sizes = np.abs(design.y - theta @ design.basis.matrix).min(axis=1)
        capped = np.minimum(sizes, design.epsilon) ** int(loss[1])
        costs = (sizes > design.epsilon if loss == "l0" else capped) @ design.weights
        ratios.append(bound / costs.min())
    assert max(ratios) <= 1
    assert min(ratios[-20:]) > 0.999


def test_going_depth_first_for_lack_of_memory_keeps_the_proof(monkeypatch):
    problem = planted("switching", 40, 2, noise=2.0)
    truth = ho.solve(problem, "bnb", box=10).objective
    monkeypatch.setattr(driver, "OPEN_BYTES", 3000)
    cold = {"heuristic_start": False}
    check_proof(problem, ho.solve(problem, "bnb", box=10, options=cold), truth)
    for nodes in (50, 700, 4000):
        assert ho.solve(problem, "bnb", box=10, options=cold, node_limit=nodes).lower_bound <= truth


def test_a_derived_box_has_room_around_the_fit():
    problem = planted("switching", 30, 2)
    result = ho.solve(problem, "bnb")
    scaled = result.coef * result.box.x_scale / result.box.y_scale
    assert (result.status, result.scope) == ("optimal_in_box", "box")
    assert 2.5 * np.abs(scaled).max() < result.box.radius


def test_noiseless_data_end_the_search():
    result = ho.solve(
        planted("switching", 60, 2, noise=0), "bnb", options={"heuristic_start": False}
    )
    assert (result.status, result.gap) == ("optimal_in_box", 0)

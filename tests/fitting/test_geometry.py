import itertools

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core.settings import make_settings
from hybridopt.enumeration import arrangement, row_sets
from hybridopt.fitting.nearest_point import nearest_point
from hybridopt.fitting.separation import separate
from hybridopt.fitting.standardise import make_design
from hybridopt.tracking.search import Search
from tests.oracle import has_gate


def gate_design(X):
    problem = ho.PWAProblem(X, np.zeros(len(X)))
    return Search(problem, make_settings(), {}), make_design(problem)


@pytest.mark.parametrize("seed", range(12))
def test_the_splits_of_a_grid_are_exactly_the_separable_ones(seed):
    X = np.random.default_rng(seed).integers(0, 3, (8, 1 + seed % 4)) * 0.1 + 0.7
    search, design = gate_design(X)
    points = arrangement.of_columns(design.gate)
    sets = np.concatenate(list(arrangement.splits(search, points, design, None)))
    found = {tuple(side ^ side[0]) for side in (row_sets.unpack(words, 8) for words in sets)}
    every = ((0, *rest) for rest in itertools.product((0, 1), repeat=7))
    assert found == {labels for labels in every if has_gate(X, labels)}
    assert len(found) <= points.splits


@pytest.mark.parametrize("seed", range(40))
def test_separation_gives_a_gate_or_rows_that_have_none(seed):
    rng = np.random.default_rng(seed)
    X, labels = rng.integers(0, 4, (6, 2)) * 0.1, rng.integers(0, 3, 6)
    _, design = gate_design(X)
    found = separate(design.gate, labels, 3)
    if has_gate(X, labels):
        assert ((found.gate @ design.gate.matrix).argmax(axis=0) == labels).all()
    else:
        assert not has_gate(X[found.conflict], labels[found.conflict])


def test_pairwise_separable_modes_may_have_no_gate():
    _, design = gate_design([[1, 0], [8, 0], [3, 1], [-4, 8], [0, 3], [0, -4]])
    assert len(separate(design.gate, np.repeat([0, 1, 2], 2), 3).conflict) == 6


def test_a_gate_is_found_among_many_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    labels = (X @ rng.normal(size=(3, 3))).argmax(axis=1)
    _, design = gate_design(X)
    assert (
        (separate(design.gate, labels, 3).gate @ design.gate.matrix).argmax(axis=0) == labels
    ).all()


def test_a_wide_gate_is_found_in_steps_that_a_limit_can_stop(monkeypatch):
    monkeypatch.delattr("hybridopt.fitting.separation.nearest_point")  # floats must be enough
    rng, ticks = np.random.default_rng(0), []
    X = rng.normal(size=(1000, 30))
    labels, gate = (X @ rng.normal(size=(30, 6))).argmax(axis=1), gate_design(X)[1].gate
    found = separate(gate, labels, 6, tick=lambda: ticks.append(1))
    assert ((found.gate @ gate.matrix).argmax(axis=0) == labels).all()
    assert len(ticks) > 3
    assert len(separate(gate, rng.permutation(labels), 6).conflict) <= 6 * 31


@pytest.mark.parametrize("method", ["auto", "enumerate"])
@pytest.mark.parametrize("width", [1e-3, 1e-8, 1e-12])
def test_a_break_in_a_very_thin_gap_is_found(width, method):
    result = ho.solve(ho.PWAProblem([0, 1, 2, 2 + width, 3, 4], [0, 0, 0, 10, 10, 10]), method)
    assert (result.status, result.labels.tolist()) == ("optimal", [0, 0, 0, 1, 1, 1])


def test_the_nearest_point_is_exact():
    point, weights = nearest_point(np.array([[3.0, 4.0], [1.0, 2.0**-60], [-3.0, 2.0**-60]]), 0)
    assert (point.tolist(), weights.tolist()) == ([0, 2.0**-60], [0, 0.75, 0.25])

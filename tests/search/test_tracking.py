"""Bounds with their regions, nested searches, and the open part of a tree as plain data."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.api import solving
from hybridopt.core.fit import Affine, Fit
from hybridopt.core.settings import with_defaults
from hybridopt.fitting.start import begin
from hybridopt.methods import _catalogue
from hybridopt.search.cones.driver import Cones
from hybridopt.search.engine.schedule import interleave
from hybridopt.search.engine.walk import Walk
from hybridopt.search.portfolio.trees import tree_of_labels
from hybridopt.tracking.bounds import Bound
from hybridopt.tracking.budget import LimitReached
from hybridopt.tracking.search import Search
from tests import oracle
from tests.cases import planted
from tests.search.harness import cell_tree, new_search

LINE = ho.SwitchingProblem([0, 0, 0], [0, 1, 5], modes=1, loss="l1")


def level(height):
    return Fit(Affine(np.zeros((1, 1)), np.array([float(height)])))


@pytest.mark.parametrize(
    ("method", "box", "rule", "is_global"),
    [
        ("cells", None, "cells of coefficients", True),
        ("enumerate", None, "every labeling", True),
        ("enumerate", 50.0, "every labeling", False),
        ("bnb", None, "boxes of coefficients", False),
        ("bigm:highs", None, "HiGHS's dual bound", False),
    ],
)
def test_a_bound_names_its_rule_and_its_region(method, box, rule, is_global):
    found = _catalogue.load(method)
    problem = planted("saturated", 60 if method == "cells" else 12, 1, loss="l1", noise=0.3)
    search = Search(problem, new_search(problem, box=box).settings, found.OPTIONS)
    found.solve(search)
    assert search.is_closed
    assert (search.bound.rule, search.bound.box) == (rule, search.box)
    assert (search.bound.box is None) == is_global


def test_a_bound_on_fewer_fits_than_are_allowed_is_refused():
    search, small = new_search(LINE, box=10.0), new_search(LINE, box=0.5).box
    for bound in (Bound(4, "small", small), Bound(4, "constrained", search.box, True)):
        with pytest.raises(RuntimeError, match="leaves out some allowed fits"):
            search.prove(bound)
    with pytest.raises(RuntimeError, match="leaves out some allowed fits"):
        new_search(LINE).prove(Bound(4, "in a box", search.box))
    search.prove(Bound(4, "everywhere", None))
    assert search.lower_bound == 4


@pytest.mark.parametrize("is_relaxation", [True, False])
def test_only_a_relaxation_passes_back_its_fits_and_bounds(is_relaxation):
    search = new_search(LINE)
    search.offer(level(5))
    with search.nested(LINE, is_relaxation=is_relaxation) as inner:
        assert inner.objective == (9 if is_relaxation else np.inf)
        inner.offer(level(1))
        inner.prove(Bound(4, "a claim", None))
    assert (search.objective, search.lower_bound) == ((5, 4) if is_relaxation else (9, 0))


def test_a_bound_that_its_own_search_refutes_is_not_passed_back():
    search = new_search(LINE)
    with search.nested(LINE, is_relaxation=True) as inner:
        inner.offer(level(5))
        inner.prove(Bound(20, "a false claim", None))
    assert (search.objective, search.lower_bound) == (9, 0)


def test_a_nested_search_spends_the_budget_of_its_parent():
    search = new_search(LINE, node_limit=10)
    search.budget.count(4)
    with search.nested(LINE, node_limit=100) as apart:
        apart.budget.count(50)
    with search.nested(LINE) as inner:
        inner.budget.count(6)
        with pytest.raises(LimitReached, match="node_limit"):
            inner.budget.check_limits()
    assert search.budget.nodes == 10
    with new_search(LINE, time_limit=0).nested(LINE) as inner, pytest.raises(LimitReached):
        inner.budget.check_time()


def test_an_option_may_be_a_float():
    assert with_defaults("m", {"share": 0.5}, {"share": 0.1}) == {"share": 0.5}
    with pytest.raises(ValueError, match="option share must be a finite number"):
        with_defaults("m", {"share": "half"}, {"share": 0.1})


@pytest.mark.parametrize(
    ("kind", "rows", "loss", "make_tree"),
    [
        ("switching", 16, "l2", tree_of_labels),
        ("switching", 30, "l1", cell_tree),
        ("saturated", 40, "l2", cell_tree),
        ("pwa", 40, "l2", cell_tree),
        ("hinge", 40, "l2", Cones),
    ],
)
def test_the_open_part_of_a_tree_goes_on_from_a_file(kind, rows, loss, make_tree, tmp_path):
    problem = planted(kind, rows, 2, loss=loss, noise=2.0)
    whole = new_search(problem)
    interleave(whole, [Walk(make_tree(whole, begin(whole)))])
    part = fit = None
    for _ in range(20):  # no leg is long enough to finish from the root
        search = new_search(problem, node_limit=whole.budget.nodes // 4)
        walk = Walk(make_tree(search, begin(search)))  # before any fit, so in the same frame
        if part is not None:
            search.offer(fit)
            walk.resume(part)
        with suppress(LimitReached):
            interleave(search, [walk])
        if search.is_closed:
            break
        part, fit = walk.open_part(), search.best[0]
        np.savez(path := tmp_path / "part.npz", **part.subtrees[0])
        part = replace(part, subtrees=[dict(np.load(path, allow_pickle=False))])
    assert part is not None
    result = solving._result(search, "resumed", solving._judge(search, None))
    oracle.check_proof(problem, result, ho.solve(problem).objective)

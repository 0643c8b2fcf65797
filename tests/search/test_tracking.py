"""Bounds with their regions, nested searches, and the open part of a tree as plain data."""

import numpy as np
import pytest

import hybridopt as ho
from hybridopt.core.fit import Affine, Fit
from hybridopt.core.settings import with_defaults
from hybridopt.methods import _catalogue
from hybridopt.tracking.bounds import Bound
from hybridopt.tracking.budget import LimitReached
from hybridopt.tracking.search import Search
from tests.cases import planted
from tests.search.harness import new_search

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

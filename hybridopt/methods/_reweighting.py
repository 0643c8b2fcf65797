"""Weights that span more digits than a search can see.

Lowering a weight raises no fit's cost, so a bound for lower weights is also a bound
for the problem. Rows that are very light can be left out, and very heavy ones are fitted as closely
with a smaller weight. Which of the two loses less depends on the data, so each is tried.
"""

import copy
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from hybridopt.core.types import Floats
from hybridopt.tracking.search import Search

_MOST_WINDOWS = 6


def weight_ratio(weights: Floats) -> float:
    return float(weights.max()) / float(weights[weights > 0].min())


def solve_in_windows(search: Search, solve: Callable[[Search], None], ratio: float) -> None:
    """Solve with weights that differ by at most `ratio`, from the heaviest down, until closed."""
    for weights in itertools.islice(_windows(search.problem.weights, ratio), _MOST_WINDOWS):
        if not search.is_closed:
            _solve_with(search, solve, weights)


def _windows(weights: Floats, ratio: float) -> Iterator[Floats]:
    least = weights.max() / ratio
    while True:
        yield np.where(weights < least, 0.0, np.minimum(weights, least * ratio))
        if not (left_out := weights[(weights > 0) & (weights < least)]).size:
            return
        least = left_out[left_out >= left_out.max() / ratio**0.25].min()


def _solve_with(search: Search, solve: Callable[[Search], None], weights: Floats) -> None:
    problem, nodes, passed_on = copy.copy(search.problem), search.nodes, None
    vars(problem).update(weights=weights)

    def pass_on(inner: Search) -> None:
        nonlocal passed_on
        if inner.best is not passed_on and inner.best is not None:
            passed_on = inner.best
            search.offer(inner.best[0])
        search.nodes = nodes + inner.nodes
        search.prove(min(inner.lower_bound, inner.objective))

    def watch(inner: Search) -> None:
        pass_on(inner)
        search.check_time()

    settings = replace(search.settings, gap=search.settings.gap / 4, node_limit=search.nodes_left)
    lighter = Search(problem, settings, search.options, watch)
    if search.best is not None:
        lighter.offer(search.best[0])
    try:
        solve(lighter)
    finally:
        pass_on(lighter)

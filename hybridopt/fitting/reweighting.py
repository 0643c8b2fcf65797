"""Weights that span more digits than a search can see.

Lowering a weight raises no fit's cost, so a bound for lower weights is also a bound
for the problem. Rows that are very light can be left out, and very heavy ones are fitted as closely
with a smaller weight. Which of the two loses less depends on the data, so each is tried.
"""

import copy
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from hybridopt.core import Floats
from hybridopt.tracking import Search

_MOST_WINDOWS = 6


def weight_ratio(weights: Floats) -> float:
    return float(weights.max()) / float(weights[weights > 0].min())


def solve_in_windows(search: Search, solve: Callable[[Search], None], ratio: float) -> None:
    """Solve with weights that differ by at most `ratio`, from the heaviest down, until closed."""
    for weights in itertools.islice(_windows(search.problem.weights, ratio), _MOST_WINDOWS):
        if search.is_closed:
            return
        lighter = copy.copy(search.problem)  # a new one would work out another edge for its tube
        vars(lighter).update(weights=weights)
        with search.nested(lighter, is_relaxation=True, gap=search.settings.gap / 4) as inner:
            solve(inner)


def _windows(weights: Floats, ratio: float) -> Iterator[Floats]:
    least = weights.max() / ratio
    while True:
        yield np.where(weights < least, 0.0, np.minimum(weights, least * ratio))
        if not (left_out := weights[(weights > 0) & (weights < least)]).size:
            return
        least = left_out[left_out >= left_out.max() / ratio**0.25].min()

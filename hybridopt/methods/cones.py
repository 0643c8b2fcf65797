"""Branch-and-bound over cones of hinges, which have no limit on size and so need no box."""

import numpy as np

from hybridopt.core.design import LOSS_POWER, Design
from hybridopt.core.rounding import DATA_NOISE
from hybridopt.fitting.start import START_OPTIONS, begin_with_heuristic
from hybridopt.methods._limits import other_kind, refuse_box
from hybridopt.methods._reweighting import solve_in_windows, weight_ratio
from hybridopt.problems import Problem
from hybridopt.search.anytime import rising_targets
from hybridopt.search.cones.driver import Cones
from hybridopt.search.engine.schedule import MILLISECOND, Steps, interleave, weighted
from hybridopt.search.engine.walk import Walk
from hybridopt.tracking.search import Search

SUMMARY = "branching on the directions of the hinges, with no box"
PROVES = "global"
OPTIONS = START_OPTIONS

# An orthant is named by the bits of one word, and each level holds a square of the coefficients.
_MOST_COLUMNS, _MOST_COEFFICIENTS = 60, 400
_ALWAYS_SEEN = 10


def unsupported(problem: Problem) -> str | None:
    if reason := other_kind("cones", problem, ["hinge"]):
        return reason
    columns = problem.X.shape[1]
    if columns > _MOST_COLUMNS or problem.modes * (columns + 1) > _MOST_COEFFICIENTS:
        return (
            f"the search for hinges takes at most {_MOST_COLUMNS} columns and "
            f"{_MOST_COEFFICIENTS} coefficients in all"
        )
    return None


def solve(search: Search) -> None:
    refuse_box("cones", search)
    design = begin_with_heuristic(search)
    if search.is_exact_fit:
        return
    weights = search.problem.weights
    if weight_ratio(weights) > _ALWAYS_SEEN and weight_ratio(weights) > (seen := _seen(design)):
        solve_in_windows(search, lambda part: _walk(part, begin_with_heuristic(part)), seen)
    else:
        _walk(search, design)


def _walk(search: Search, design: Design) -> None:
    if not search.is_exact_fit:
        tree = Cones(search, design)
        rising = weighted(Steps(rising_targets(tree)), 1 / 10, 200 * MILLISECOND)
        interleave(search, [Walk(tree), rising])


def _seen(design: Design) -> float:
    """The widest ratio of weights that is safe.

    The bounds take a direction for a tie when its weighted size is about 1e-13 of the whole, or
    within the noise of an offset. A light row shrinks its direction, and so does one that is
    unusually close to its neighbour. Rows that are nearly on one hyperplane in several columns
    are too many to inspect here, so the bounds themselves look out for what weights hide.
    """
    closeness = 1.0
    for column in design.basis.matrix:
        if len(gaps := np.diff(np.unique(column))):
            closeness = min(closeness, len(gaps) ** 2 * gaps.min() / gaps.sum())
    room = closeness / (1e-8 + 1e4 * DATA_NOISE * design.basis.offset.max())
    return float(np.clip(room ** LOSS_POWER[design.loss], _ALWAYS_SEEN, 1e14))

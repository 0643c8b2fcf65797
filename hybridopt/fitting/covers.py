"""Fits for a bounded-error problem: modes whose tubes cover every row."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hybridopt.core import DATA_NOISE, Affine, Design, Fit, Floats, Ints
from hybridopt.fitting.attempts import is_large, make_attempts
from hybridopt.fitting.local_search import make_starts
from hybridopt.fitting.refit import fit_mode
from hybridopt.fitting.standardise import kernel_data, make_design
from hybridopt.fitting.start import START_OPTIONS, begin, confined
from hybridopt.kernels.alternation import alternate
from hybridopt.kernels.data import L2
from hybridopt.kernels.least_squares import least_squares
from hybridopt.problems import BoundedErrorProblem
from hybridopt.tracking import Bound, LimitReached, Search

_STARTS_A_COEFFICIENT, _ROUNDS, _MINIMAX_ROUNDS = 40, 20, 4
# Both cost rows times modes, and with so many modes no proof is in reach.
_MOST_MODES_PEELED, _MOST_MODES_THINNED = 300, 50
_FEW_COEFFICIENTS = 18


def problem_of(search: Search) -> BoundedErrorProblem:
    assert isinstance(search.problem, BoundedErrorProblem)
    return search.problem


def begin_plain_cover(search: Search) -> Design:
    """Make the design, offer a cover by plain modes, and prove what is quick to prove."""
    problem = problem_of(search)
    design = make_design(problem._consensus(), search.settings.box)
    _offer_completed(search, [], np.full(len(problem.y), -1))
    if search.best is not None:
        search.prove(Bound(1, "a cover has a mode", None))
    if is_large(design) and search.best is not None:
        _rule_out_one_mode(search, design)
    return design


def begin_cover(search: Search) -> Design:
    """Make the design and offer a cover: a plain one, then a good one unless that is off."""
    design = begin_plain_cover(search)
    if search.options["heuristic_start"] and not search.is_closed:
        if not is_large(design):
            peel(search, design, _sample_tubes, most=min(search.objective + 2, _MOST_MODES_PEELED))
            _thin_out(search, design)
        if is_large(design) or search.objective * len(design.limit) > _FEW_COEFFICIENTS:
            make_attempts(search, design).settle()
    return design


def _rule_out_one_mode(search: Search, design: Design) -> None:
    """If one tube held every row, the least squares of any n of them would be at most n epsilon^2.

    `least_squares` bounds those from below. The margin covers the rounding of the design's y.
    """
    rows = np.arange(0, len(design.y), len(design.y) // (10 * len(design.limit)) + 1)
    least = least_squares(kernel_data(design), rows, np.empty(len(design.limit)))
    reach = design.epsilon + DATA_NOISE * (np.abs(design.y).max() + design.y_offset)
    if least > 1.01 * len(rows) * reach**2:
        search.prove(Bound(2, "least squares leaves rows outside any one tube", None))


def cover_within_box(search: Search, design: Design) -> Design:
    """`design` with a box, the caller's or a derived one, and as many modes as the best cover."""
    labels = np.arange(len(design.y)) if search.best is None else search.best[1].labels
    if search.box is None:
        design = confined(search, design, _fit_groups(search, design, labels))
        offer_cover(search, design, labels)
    return replace(design, modes=int(min(search.objective, len(labels))))


def offer_cover(search: Search, design: Design, labels: Ints) -> Floats:
    """Offer, and return, a fit in the middle of each label's rows."""
    theta = _fit_groups(search, design, labels)
    search.offer(Fit(design.to_data(theta)))
    return theta


def _fit_groups(search: Search, design: Design, labels: Ints) -> Floats:
    order = np.argsort(labels, stable=True)
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    theta = np.empty((len(groups), len(design.limit)))
    for mode, rows in enumerate(groups):
        search.budget.check_time()
        theta[mode] = fit_mode(design, rows)
    return theta


def closest_modes(design: Design, theta: Floats) -> Ints:
    return np.asarray(np.abs(design.y - theta @ design.basis.matrix).argmin(axis=0))


def peel(
    search: Search, design: Design, fit_tube: Callable[[Search], None], most: float = math.inf
) -> None:
    """(1.16): fit a tube to many rows, set those aside, and repeat. It gives up at `most` modes."""
    problem = problem_of(search)
    tubes: list[Affine] = []
    labels = np.full(len(problem.y), -1)
    try:
        while len(left := np.flatnonzero(labels < 0)) and len(tubes) < most:
            with search.nested(problem._consensus(left), options=START_OPTIONS) as step:
                try:
                    fit_tube(step)
                finally:
                    held = left[:0] if step.best is None else left[step.best[1].labels == 0]
                    if step.best is not None and len(held):
                        labels[held] = len(tubes)
                        tubes.append(step.best[0].modes)
            if not len(held):
                break
        if len(left) == 0:
            offer_cover(search, design, labels)
    except (LimitReached, KeyboardInterrupt):
        _offer_completed(search, tubes, labels)
        raise
    _offer_completed(search, tubes, labels)


def _sample_tubes(step: Search) -> None:
    design = begin(step)
    make_starts(step, design, rows=400).explore(_STARTS_A_COEFFICIENT * len(design.limit) ** 2)


def _thin_out(search: Search, design: Design) -> None:
    """Drop the modes with fewest rows, and let the others share them. Peeling leaves scraps."""
    if search.best is None or search.objective > _MOST_MODES_THINNED:
        return
    fit, scored = search.best
    by_size = design.from_data(fit.modes)[np.argsort(-np.bincount(scored.labels), stable=True)]
    data = kernel_data(design)._replace(loss=L2, epsilon=math.inf)
    for count in range(len(by_size) - 1, max(len(by_size) - 6, 0), -1):
        theta = by_size[:count].copy()
        alternate(data, theta, _ROUNDS)
        sizes = np.abs(design.y - theta @ design.basis.matrix).min(axis=0)
        for _ in range(_MINIMAX_ROUNDS if sizes.max() < 3 * design.epsilon else 0):
            if search.objective > count:
                theta = offer_cover(search, design, closest_modes(design, theta))


def _offer_completed(search: Search, tubes: list[Affine], labels: Ints) -> None:
    """Offer `tubes`, and for the rows labelled -1 as many plain modes as they need.

    A plain mode is t times a pattern of signs, which reaches as far as a box allows. Each row
    then admits an interval of t, and a sweep finds the fewest values that meet all of them.
    """
    problem, radius = problem_of(search), search.settings.box or math.inf
    rows, labels = np.flatnonzero(labels < 0), labels.copy()
    patterns = np.column_stack([np.sign(problem.X[rows]), np.full(len(rows), problem.intercept)])
    if problem.intercept and math.isinf(radius):
        patterns[:, :-1] = 0.0
    length = (patterns[:, :-1] * problem.X[rows]).sum(axis=1) + patterns[:, -1]
    labels[rows[length == 0]] = 0  # every mode holds these alike
    rows, patterns, length = rows[length > 0], patterns[length > 0], length[length > 0]
    half_width = problem.epsilon + problem.edge_tolerance / 2
    low, high = (
        ((problem.y[rows] + s * half_width) / length).clip(-radius, radius) for s in (-1, 1)
    )
    order = np.lexsort([high, *patterns.T])
    is_new_pattern = np.r_[True, np.diff(patterns[order], axis=0).any(axis=1)].tolist()
    firsts: list[int] = []
    lows, highs, own = low[order].tolist(), high[order].tolist(), []
    for at in range(len(order)):
        if is_new_pattern[at] or lows[at] > highs[firsts[-1]]:
            firsts.append(at)
        own.append(len(tubes) + len(firsts) - 1)
    labels[rows[order]] = own
    plain = np.zeros((int(not tubes), patterns.shape[1]))
    if firsts:
        middles = (np.maximum.reduceat(low[order], firsts) + high[order[firsts]]) / 2
        plain = middles[:, None] * patterns[order[firsts]]
    coef = np.vstack([*(tube.coef for tube in tubes), plain[:, :-1]])
    intercept = np.concatenate([*(tube.intercept for tube in tubes), plain[:, -1]])
    search.offer(Fit(Affine(coef + 0.0, intercept + 0.0), labels=labels))

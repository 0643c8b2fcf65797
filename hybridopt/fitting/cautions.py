"""What a user should know about a fit, whatever was proved about its cost."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from hybridopt.core import DATA_NOISE, Bools, Fit, Floats
from hybridopt.core.box import radius_needed
from hybridopt.fitting.start import START_OPTIONS, begin, begin_with_heuristic
from hybridopt.kernels.degeneracy import has_twin_modes, is_plainly_determined
from hybridopt.problems import Problem, Score
from hybridopt.tracking import LimitReached, Search

_MOST_LISTED = 8
_SAMPLE_ROWS = 256
_MOST_COLUMNS_COMPILED = 32  # LAPACK is quicker on more


def cautions(search: Search) -> tuple[str, ...]:
    if search.best is None:
        return ()
    (fit, scored), problem, found = search.best, search.problem, []
    if search.box is not None and radius_needed(search.box, fit) >= search.box.radius * (1 - 1e-6):
        found.append("the fit touches its box, so a better one may lie outside")
    if not search.report.constrained:  # side constraints may determine a mode, or need it
        found += _undetermined(problem, fit, scored)
        noun = problem._size_argument
        if noun in ("modes", "hinges") and _fewer_fit(search, fit, scored):
            found.append(f"fewer {noun} fit as well: try {problem._arguments()[noun] - 1}")
    return tuple(found)


def _undetermined(problem: Problem, fit: Fit, scored: Score) -> Iterator[str]:
    wanted = problem.X.shape[1] + problem.intercept
    if fit.signs is not None:
        counted, labels = problem.weights > 0, scored.labels
        is_on = [(labels >> k) & 1 == 1 for k in range(len(fit.signs))]
        groups = [(k, counted & side) for k, on in enumerate(is_on) for side in (on, ~on)]
        ranks = [(k, _rank(problem, rows)) for k, rows in groups]
    else:
        ranks = list(enumerate(_ranks_of_modes(problem, len(fit.modes.coef), scored)))
    short = [(k, rank) for k, rank in ranks if rank < wanted]
    if not short:
        return
    if (reachable := _rank(problem, problem.weights > 0)) < wanted:
        yield (
            f"the data have too few rows or dependent columns: they determine {reachable} of a "
            f"mode's {wanted} coefficients"
        )
    numbers = sorted({k + 1 for k, rank in short if rank < reachable})
    more = " and more" if len(numbers) > _MOST_LISTED else ""
    listed = ", ".join(map(str, numbers[:_MOST_LISTED])) + more
    noun = "mode" if fit.signs is None else "hinge"
    subject = f"{noun} {listed} has" if len(numbers) == 1 else f"{noun}s {listed} have"
    if numbers:
        yield (
            f"{subject} too few independent rows{'' if fit.signs is None else ' on one side'} "
            f"to determine {reachable} coefficients (counting from 1)"
        )


def _ranks_of_modes(problem: Problem, modes: int, scored: Score) -> Iterator[int]:
    X, weights, labels = problem.X, problem.weights, np.ascontiguousarray(scored.labels, np.int64)
    is_narrow = X.shape[1] <= _MOST_COLUMNS_COMPILED
    # Each may cost a pass over the labels, and a cover may have as many modes as rows.
    for k in range(min(modes, 10**8 // (len(labels) + 10 * problem.X.shape[1] ** 2))):
        if is_narrow and is_plainly_determined(X, weights, labels, k, problem.intercept):
            yield X.shape[1] + problem.intercept
        else:
            yield _rank(problem, (weights > 0) & (labels == k))


def _rank(problem: Problem, chosen: Bools) -> int:
    """A few rows usually show full rank."""
    rows, width = np.flatnonzero(chosen), problem.X.shape[1]
    if len(rows) == 0:
        return 0
    for some in (rows[:: len(rows) // (2 * width + 6) + 1], rows):
        X = problem.X[some]
        sizes = np.abs(X).max(axis=0)
        X = (X - X[0] if problem.intercept else X) / np.where(sizes > 0, sizes, 1.0)
        rank = int((np.linalg.svdvals(X) > 2 * DATA_NOISE * math.sqrt(X.size)).sum())
        if rank == width:
            break
    return rank + problem.intercept


def _fewer_fit(search: Search, fit: Fit, scored: Score) -> bool:
    """True only with such a fit in hand. An optimum that is not exact seldom has a spare mode."""
    problem = search.problem
    if problem.modes == 1:
        return False
    if fit.signs is None and np.count_nonzero(np.bincount(scored.labels)) < problem.modes:
        return True
    if not (search.is_exact_fit or _has_twins(problem, fit, scored)):
        return False
    fewer, enough = problem._with_one_fewer(), scored.objective * (1 + search.settings.gap)
    with search.nested(fewer, options=START_OPTIONS, node_limit=math.inf) as smaller:

        def is_as_good() -> bool:
            return smaller.is_exact_fit or smaller.objective <= enough

        for gone in range(fit.signs is not None, problem.modes):
            smaller.offer(_without(fit, gone))
            if is_as_good() or smaller.budget.seconds_left < -0.1:
                return is_as_good()
        with suppress(LimitReached):
            (begin if fewer.modes == 1 else begin_with_heuristic)(smaller)
        return is_as_good()


def _has_twins(problem: Problem, fit: Fit, scored: Score) -> bool:
    """Whether two modes agree on one's rows, or the hinges and the affine part are dependent."""
    X, y, step = problem.X, problem.y, len(problem.y) // _SAMPLE_ROWS + 1
    if fit.signs is None:
        modes = map(np.ascontiguousarray, (fit.modes.coef, fit.modes.intercept))
        return has_twin_modes(X, y, np.ascontiguousarray(scored.labels, np.int64), step, *modes)
    hinges = np.maximum(fit.modes(X[::step])[1:], 0.0)
    return _are_dependent(hinges, X[::step], 1e-6 * float(np.ptp(y[::step])))


def _are_dependent(hinges: Floats, X: Floats, close: float) -> bool:
    centred = X - X.mean(axis=0)
    affine = np.column_stack([np.ones(len(X)), centred / (np.abs(centred).max(axis=0) + 1e-300)])
    rest = hinges.T - affine @ np.linalg.lstsq(affine, hinges.T)[0]
    return bool(np.linalg.matrix_rank(rest, tol=close) < len(hinges))


def _without(fit: Fit, gone: int) -> Fit:
    kept = np.delete(np.arange(len(fit.modes.coef)), gone)
    gate = None if fit.gate is None else fit.gate.reordered(kept)
    signs = None if fit.signs is None or len(kept) == 1 else fit.signs[kept[1:] - 1]
    return Fit(fit.modes.reordered(kept), gate, signs)

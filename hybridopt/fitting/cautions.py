"""What a user should know about a fit, whatever was proved about its cost."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from hybridopt.core import DATA_NOISE, Bools, Fit, Floats
from hybridopt.core.box import radius_needed
from hybridopt.fitting.start import START_OPTIONS, begin, begin_with_heuristic
from hybridopt.problems import Problem, Score
from hybridopt.tracking import LimitReached, Search

_MOST_LISTED = 8
_SAMPLE_ROWS = 256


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
    counted, labels = problem.weights > 0, scored.labels
    wanted = problem.X.shape[1] + problem.intercept
    if fit.signs is not None:
        is_on = [(labels >> k) & 1 == 1 for k in range(len(fit.signs))]
        groups = [(k, counted & side) for k, on in enumerate(is_on) for side in (on, ~on)]
        ranks = [(k, _rank(problem, rows)) for k, rows in groups]
    else:
        ranks = list(enumerate(_ranks_of_modes(problem, len(fit.modes.coef), scored)))
    short = [(k, rank) for k, rank in ranks if rank < wanted]
    if not short:
        return
    if (reachable := _rank(problem, counted)) < wanted:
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
    counted = problem.weights > 0
    # Each costs a pass over the labels, and a cover may have as many modes as rows.
    for k in range(min(modes, 10**8 // len(counted))):
        yield _rank(problem, counted & (scored.labels == k))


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
    if fit.signs is None and np.bincount(scored.labels, minlength=problem.modes).min() == 0:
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
    some = slice(None, None, len(problem.y) // _SAMPLE_ROWS + 1)
    X, labels = problem.X[some], scored.labels[some]
    values = fit.modes(X)
    close = 1e-6 * float(np.ptp(problem.y[some]))
    if fit.signs is not None:
        return _are_dependent(np.maximum(values[1:], 0.0), X, close)
    gaps = np.abs(values - values[labels, np.arange(len(labels))]) > close
    owns = labels == np.arange(problem.modes)[:, None]
    return bool(np.count_nonzero(~(gaps @ owns.T) & owns.any(axis=1)) > owns.any(axis=1).sum())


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

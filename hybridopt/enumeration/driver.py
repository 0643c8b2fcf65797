"""The polynomial algorithms of the thesis's chapter 3: try every labeling that an optimum can have.

Given its labels, a fit is a convex problem for each mode, so the least cost over any family of
labelings that holds an optimal one is the optimum. Each plan below says why its family does.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hybridopt.core import Design, Ints, Loss, RefusedError, Words
from hybridopt.enumeration import arrangement, row_sets
from hybridopt.enumeration.labelings import Candidates, LabelingSearch
from hybridopt.fitting.covers import begin_cover
from hybridopt.fitting.local_search import fit_operations, make_starts
from hybridopt.fitting.standardise import make_design
from hybridopt.fitting.start import begin_with_heuristic
from hybridopt.problems import BoundedErrorProblem
from hybridopt.tracking import Bound, Search

# In the order of an hour on one core.
HOPELESS_OPERATIONS = 10**13
_MOST_STORED_SETS, _MOST_STORED_WORDS = 1 << 22, 1 << 24
# The orientations of one subset are counted in 64 bits.
_LARGEST_RANK = 62


@dataclass(frozen=True)
class _Plan:
    labelings: int
    operations: int
    fits_in_memory: bool
    candidates: Callable[[LabelingSearch], Candidates]


def enumerate_labelings(search: Search) -> None:
    settings = search.settings
    if settings.box is not None and search.problem._loss is Loss.L0:
        raise RefusedError("enumerate cannot honour a box when it counts rows or modes; use auto")
    if isinstance(search.problem, BoundedErrorProblem):
        _cover(search)
        return
    design = begin_with_heuristic(search)
    if search.is_exact_fit:
        return
    search.budget.check_time()
    # Which labelings exist does not depend on a box, and is decided best on centred data.
    plan = _plan(search, design if settings.box is None else make_design(search.problem))
    if plan.operations > HOPELESS_OPERATIONS or not plan.fits_in_memory:
        size = (
            f"about {_rounded(plan.labelings)} labelings, in {_rounded(plan.operations)} operations"
            + ("" if plan.fits_in_memory else " and more memory than it allows itself")
        )
        if math.isinf(settings.time_limit) and math.isinf(settings.node_limit):
            raise RefusedError(
                f"enumerate refuses a job this large: {size}; "
                "set a time limit to get its best fit without a proof"
            )
        search.explain(f"a proof by enumeration would take {size}")
    if not plan.fits_in_memory:
        make_starts(search, design, alternating=False).explore(math.inf, are_nodes=True)
        return
    labelings = LabelingSearch(search, design)
    search.prove(Bound(labelings.run(plan.candidates(labelings)), "every labeling", design.box))
    search.explain()


def _cover(search: Search) -> None:
    from hybridopt.enumeration import set_cover

    design = begin_cover(search)
    if search.is_closed:
        return
    if not set_cover.fits_in_memory(len(design.y), len(design.limit)):
        raise RefusedError("enumerate cannot hold all sets of rows that fit in a tube; use auto")
    set_cover.cover_by_sets(search, design)


def operations(search: Search, design: Design) -> float:
    """How much work `enumerate_labelings` would do."""
    plan = _plan(search, design)
    return plan.operations if plan.fits_in_memory else math.inf


def _plan(search: Search, design: Design) -> _Plan:
    if math.isfinite(design.epsilon):
        return _saturated_plan(search, design)
    if design.modes == 1:
        return _Plan(1, 1, True, lambda _: lambda left, _later: [left[None]])
    return _switching_plan(search, design) if design.gate is None else _pwa_plan(search, design)


def _saturated_plan(search: Search, design: Design) -> _Plan:
    """Algorithm 2. The edges of the rows' tubes cut the coefficients into cells of equal inliers.

    For l1 and l2 the cost is continuous, so its least value on some open cell's closure is the
    optimum. For l0 an optimal set of inliers is feasible on a closed polyhedron, which has a
    vertex; there, every row on an edge counts as an inlier.
    """
    return _single_split_plan(search, design, arrangement.of_tube_edges(design))


def _single_split_plan(search: Search, design: Design, points: arrangement.Arrangement) -> _Plan:
    labelings = points.subsets * (1 if design.loss is Loss.L0 else 2 ** (points.rank - 1))
    operations = points.subsets * points.points.shape[1] * (len(design.limit) + 3) ** 2 // 2
    if design.loss is Loss.L1:
        operations += labelings * int(fit_operations(design)) // (8 if points.is_tube else 1)

    def candidates(scorer: LabelingSearch) -> Candidates:
        return lambda _left, _later: arrangement.splits(search, points, design, scorer.cutoff)

    return _Plan(labelings, operations, _can_walk(points), candidates)


def _pwa_plan(search: Search, design: Design) -> _Plan:
    """Algorithm 1. Between any two modes, the gate is a hyperplane.

    With more than two modes, not every combination of such duels comes from one gate, so a
    labeling counts only once `fitting.separation` has found its gate.
    """
    assert design.gate is not None
    points = arrangement.of_columns(design.gate)
    if design.modes == 2:
        return _single_split_plan(search, design, points)
    if points.rank == 2:  # one column: the modes are intervals
        labelings = math.comb(points.splits + design.modes - 2, design.modes - 1)
    else:
        labelings = _combinations(points.splits, design)
    # Going from an extreme point inwards avoids most of the labelings that have no gate.
    order = np.lexsort(design.gate.matrix[::-1])

    def duels() -> Iterable[Words]:
        return [_all_splits(search, points, design)]

    return _Plan(
        labelings,
        labelings * int(fit_operations(design)) + points.subsets * 2**points.rank * len(order),
        _can_walk(points) and _can_store(points.splits, design),
        lambda _: _winners_of_duels(search, duels, order),
    )


def _switching_plan(search: Search, design: Design) -> _Plan:
    """Section 3.2. Mode j beats mode k on a row when (y - x.mean) (x.difference) > 0.

    Here `mean` and `difference` are those of the two modes, so the duel is the product of a split
    of the rows (x, y) and a split of the rows x. Where a factor is zero both modes fit the row
    equally well, and a small change of the coefficients, which changes the cost as little as we
    like, settles it.
    """
    rows, modes = len(design.y), design.modes
    above, sides = arrangement.of_columns_and_target(design), arrangement.of_columns(design.basis)
    duel_count = above.splits * sides.splits
    labelings = _combinations(duel_count, design)
    per_labeling = int(fit_operations(design))
    if rows <= 64 and (plain := modes ** (rows - 1)) <= labelings:

        def any_subset(left: Words, _later: int) -> Iterable[Words]:
            members = row_sets.unpack(left, rows)
            return row_sets.subsets_holding(int(members.argmax()), members)

        return _Plan(plain, plain * per_labeling, True, lambda _: any_subset)

    def duels() -> Iterable[Words]:
        first = [_all_splits(search, above, design)]
        return row_sets.combined(np.bitwise_xor, first, _all_splits(search, sides, design))

    return _Plan(
        labelings,
        labelings * per_labeling + above.subsets * 2**above.rank * rows,
        _can_walk(above) and _can_store(above.splits if modes == 2 else duel_count, design),
        lambda _: _winners_of_duels(search, duels, np.arange(rows)),
    )


def _winners_of_duels(
    search: Search, duels: Callable[[], Iterable[Words]], order: Ints
) -> Candidates:
    """A mode holds the rows, of those left, that it wins against every later mode.

    Modes can be renumbered, so the next one is made to hold the first row left in `order`.
    """

    def checked(batches: Iterable[Words]) -> Iterable[Words]:
        for batch in batches:
            search.budget.check_time()
            yield batch

    stored = cache(lambda: row_sets.merged(checked(duels())))

    def candidates(left: Words, later_modes: int) -> Iterable[Words]:
        first = int(order[row_sets.unpack(left, len(order))[order].argmax()])
        if search.problem.modes == 2:
            return (row_sets.distinct(row_sets.holding(batch, first, left)) for batch in duels())
        wins = row_sets.distinct(row_sets.holding(stored(), first, left))
        batches: Iterable[Words] = [wins]
        for _ in range(later_modes - 1):
            batches = row_sets.combined(np.bitwise_and, batches, wins)
        return batches

    return candidates


def _all_splits(search: Search, points: arrangement.Arrangement, design: Design) -> Words:
    everything = row_sets.pack(np.ones(len(design.y), bool))
    batches = arrangement.splits(search, points, design, None)
    return row_sets.merged(row_sets.holding(batch, 0, everything) for batch in batches)


def _combinations(duels: int, design: Design) -> int:
    """How many labelings the duels between all pairs of modes give, repeats included."""
    modes, rows = design.modes, len(design.y)
    pairs = modes * (modes - 1) // 2
    return int(min(duels**pairs, duels * modes**rows) if rows < 1000 else duels**pairs)


def _can_walk(points: arrangement.Arrangement) -> bool:
    return points.rank <= _LARGEST_RANK and points.rank * points.points.size <= 1 << 26


def _can_store(sets: int, design: Design) -> bool:
    words = sets * row_sets.words_for(len(design.y))
    return sets <= _MOST_STORED_SETS and words <= _MOST_STORED_WORDS


def _rounded(count: int) -> str:
    """Like "%.1e", for integers beyond the range of floats too."""
    exponent = int(math.log10(count))
    return f"{count / 10**exponent:.1f}e{exponent}"

"""Which searches to run on a problem, and how to share the work among them.

Each search is exact by itself, so these rules of thumb change only the time.
"""

import functools
import math
from contextlib import suppress

from hybridopt.core import Design, Loss
from hybridopt.enumeration.driver import enumerate_labelings, operations
from hybridopt.problems import PWAProblem
from hybridopt.search.anytime import rising_bounds
from hybridopt.search.assign.driver import Assignments
from hybridopt.search.cells.driver import ModeCells, frame_for_modes
from hybridopt.search.engine import Frame, Tree, Walk
from hybridopt.search.engine.heuristics import Restarts, quick_start
from hybridopt.search.engine.schedule import (
    MILLISECOND,
    Activity,
    Steps,
    WhileWaiting,
    interleave,
    weighted,
)
from hybridopt.search.gates.driver import GateCells
from hybridopt.search.localise.driver import localising
from hybridopt.tracking import LimitReached, Search

# The share of a search that is unlikely to finish first.
_LONG_SHOT = 1 / 24
_MOST_ROWS_FOR_LONG_SHOTS = 100_000  # each would hold copies of the rows
_MOST_ROWS_UNSAMPLED = 5000
# Enumeration shows no bound until it ends, so it takes over only if that is within a minute or so.
_MOST_OPERATIONS, _MOST_ROWS_ENUMERATED = 1e11, 100_000


def solve_by_trees(search: Search) -> None:
    design = quick_start(search)
    if search.is_exact_fit:
        return
    offer_sample_optimum(search)
    due = _EnumerationIsDue(search, design)
    is_small = len(design.y) <= _MOST_ROWS_ENUMERATED
    interleave(search, [*best_guess(search, design), *([due] if is_small else [])])
    if due.is_finished and due.is_conclusive:
        enumerate_labelings(search)


def search_alone(tree: Tree, design: Design, *helpers: Activity) -> None:
    """One search by itself, with a rising bound and more random starts beside it."""
    search = tree.search
    interleave(search, [Walk(tree), *rising_bounds(tree), Restarts(search, design), *helpers])


class _EnumerationIsDue(Activity):
    """Ends the searches once they have done as much work as enumeration would.

    With heavy ties there are few distinct rows, which suits enumeration and not cells.
    """

    delay = 100 * MILLISECOND

    def __init__(self, search: Search, design: Design) -> None:
        self._operations = functools.partial(operations, search, design)
        self._claims = 0

    @property
    def is_finished(self) -> bool:
        return self._claims == 2

    @property
    def is_conclusive(self) -> bool:
        return math.isfinite(self.delay)

    def claim(self, work: int) -> None:
        self._claims += 1
        if self._claims == 1:
            needed = self._operations()
            self.delay = needed / 4 if needed < _MOST_OPERATIONS else math.inf


def tree_of_labels(search: Search, design: Design, frame: Frame | None = None) -> Tree:
    """Squared loss has a search of its own. For the others, the cells simply stay unopened."""
    if design.gate is not None:
        return GateCells(search, design, few_rows=len(design.y))
    frame = frame or frame_for_modes(search, design)
    if design.loss is Loss.L2:
        return Assignments(search, frame)
    return ModeCells(search, frame, few_rows=len(design.y))


def for_few_rows(search: Search, design: Design) -> list[Activity]:
    """Help for a search over cells: with few rows and many ties, there are fewer labelings."""
    if not _has_few_rows(design):
        return []
    return [weighted(Walk(tree_of_labels(search, design)), 1 / 4, 10 * MILLISECOND)]


def offer_sample_optimum(search: Search) -> None:
    """Start a large PWA problem from a short search on an eighth of its rows.

    From a poor gate, a depth-first search would improve it a few rows at a time.
    """
    problem = search.problem
    if not isinstance(problem, PWAProblem) or not search.options["heuristic_start"]:
        return
    if len(problem.y) < _MOST_ROWS_UNSAMPLED or not problem.weights[::8].any():
        return
    sample = problem._changed(slice(None, None, 8), min_size=-(-problem.min_size // 8))
    with search.nested(sample, work_limit=math.inf, node_limit=10_000, gap=1e-3) as inner:
        design = quick_start(inner)
        offer_sample_optimum(inner)
        with suppress(LimitReached):
            interleave(inner, best_guess(inner, design))
    if inner.best is not None:
        search.offer(inner.best[0])


def best_guess(search: Search, design: Design) -> list[Activity]:
    rows, size = len(design.y), _coefficients(design)
    restarts = Restarts(search, design)
    if design.gate is not None:
        trees: list[Tree] = [GateCells(search, design)]
        if _has_few_rows(design):
            trees.insert(rows > 6 + size, tree_of_labels(search, design))
        return [restarts, *_in_order(trees, 1 / 4)]

    frame = frame_for_modes(search, design)
    labels, cells = tree_of_labels(search, design, frame), ModeCells(search, frame)
    # Cells multiply with the coefficients; labelings with the rows that no fit explains well.
    trees = [labels, cells] if _has_few_rows(design) or size > 12 else [cells, labels]
    second = 1 / 2 if rows <= 12 + 10 * size else _LONG_SHOT
    if design.loss is not Loss.L2 or design.modes == 1:
        return [restarts, *_in_order(trees, second)]
    # A first try often ends the matter before anything else is set up. After it, the trees get
    # little of the work unless the best fit has no region to localise to.
    opening = 3 * MILLISECOND if rows <= 3000 else 0.0
    localisation = Steps(localising(search, frame))
    later = _in_order(trees, second, 10 * MILLISECOND + 1000 * rows)
    if rows > _MOST_ROWS_FOR_LONG_SHOTS:
        later = [WhileWaiting(localisation, activity) for activity in later]
    first_try = Walk(labels, is_moot=lambda walk: walk.work >= opening)
    return [first_try, weighted(localisation, 1 / _LONG_SHOT, opening), restarts, *later]


def _in_order(trees: list[Tree], second_share: float, delay: float = 0.0) -> list[Activity]:
    # Each search begins by copying the rows.
    later = delay + 10 * MILLISECOND + 4000 * len(trees[0].frame.design.y)
    others = [weighted(Walk(tree), second_share, later) for tree in trees[1:]]
    return [weighted(Walk(trees[0]), 1.0, delay), *rising_bounds(trees[0]), *others]


def _has_few_rows(design: Design) -> bool:
    return len(design.y) <= 12 + 4 * _coefficients(design)


def _coefficients(design: Design) -> int:
    """The dimension of a search over cells."""
    if design.gate is None:
        return design.modes * len(design.limit)
    return design.modes * (design.modes - 1) // 2 * (len(design.gate.matrix) - 1)

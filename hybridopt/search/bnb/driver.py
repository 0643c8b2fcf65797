"""Branch-and-bound over a box of coefficients: the thesis's Algorithm 3.

The boxes that are open or discarded cover the first box up to renumbering the modes, so the
least of their bounds is a bound on all of it. `bounds.py` proves each box's bound.
"""

import numpy as np

from hybridopt.core import OUTLIER, Design, Loss
from hybridopt.fitting.local_search import fit_operations, offer_modes
from hybridopt.fitting.refit import offer_labels
from hybridopt.fitting.standardise import kernel_data
from hybridopt.fitting.start import begin_with_heuristic, within_box
from hybridopt.kernels.alternation import alternate
from hybridopt.search.bnb.bounds import Workspace
from hybridopt.search.bnb.descent import BEST, DISCARDED, OPEN, SPLITS, Tree, split_boxes
from hybridopt.tracking import Bound, Search

# Beyond this much memory in open boxes the search goes depth first.
OPEN_BYTES = 1 << 28

# The alternating heuristic runs from the cheapest centre at least once in this many splits.
_HEURISTIC_PERIOD = 1000


def search_boxes(search: Search) -> None:
    design = within_box(search, begin_with_heuristic(search))
    data, scale = kernel_data(design), design.cost_scale
    tree, space = _root(design), _workspace(design)
    most_open = OPEN_BYTES // (16 * tree.best.size + 24)
    while tree.counts[OPEN] > 0 and not search.is_closed:
        splits = min(search.budget.next_slice(2 * fit_operations(design)), _HEURISTIC_PERIOD)
        is_large = bool(tree.counts[OPEN] >= most_open)
        if tree.counts[OPEN] == len(tree.slots):
            tree = _grown(tree, 4096 if is_large else min(len(tree.slots), most_open))
        splits_before = tree.counts[SPLITS]
        split_boxes(data, tree, space, search.cutoff() / scale, splits, is_large)
        search.budget.count(tree.counts[SPLITS] - splits_before)
        if tree.costs[BEST] < np.inf:
            rounds = max(1, min(splits, 50))
            if alternate(data, tree.best, rounds) < search.objective / scale * (1 - 1e-12):
                offer_modes(search, design, tree.best)
        if design.loss is Loss.L0 and tree.counts[OPEN] > 0:
            _offer_possible_inliers(search, design, tree)
        least = min(_least_open_bound(tree), tree.costs[DISCARDED])
        search.prove(Bound(least * scale, "boxes of coefficients", design.box))


def _least_open_bound(tree: Tree) -> float:
    if tree.counts[OPEN] == 0:
        return np.inf
    # Boxes opened in a dive have negative keys. They are a subtree at the top of the heap, and
    # every other key is a bound.
    least, level = np.inf, np.zeros(1, np.int64)
    while len(level):
        least = min(least, float(tree.bounds[tree.slots[level]].min()))
        diving = level[tree.keys[level] < 0]
        level = np.concatenate([2 * diving + 1, 2 * diving + 2])
        level = level[level < tree.counts[OPEN]]
    return least


def _offer_possible_inliers(search: Search, design: Design, tree: Tree) -> None:
    """The best consensus may hold on a sliver only, which no box's centre is likely to hit."""
    lower, upper = tree.lower[tree.slots[0], 0], tree.upper[tree.slots[0], 0]
    A = design.basis.matrix
    least = np.abs(design.y - (lower + upper) / 2 @ A) - (upper - lower) / 2 @ np.abs(A)
    offer_labels(search, design, np.where(least <= design.epsilon, 0, OUTLIER))


def _root(design: Design) -> Tree:
    upper = np.tile(design.limit, (1, design.modes, 1))
    only_box = Tree(
        lower=-upper,
        upper=upper,
        bounds=np.zeros(1),
        keys=np.zeros(1),
        slots=np.zeros(1, np.int64),
        counts=np.array([1, 0], np.int64),
        costs=np.full(2, np.inf),
        best=np.zeros(upper.shape[1:]),
    )
    return _grown(only_box, 255)


def _grown(tree: Tree, extra: int) -> Tree:
    longer = {
        name: np.concatenate([array, np.empty((extra, *array.shape[1:]))])
        for name in ("lower", "upper", "bounds", "keys")
        for array in [getattr(tree, name)]
    }
    fresh = np.arange(len(tree.slots), len(tree.slots) + extra)
    return tree._replace(slots=np.concatenate([tree.slots, fresh]), **longer)


def _workspace(design: Design) -> Workspace:
    p, n = design.basis.matrix.shape
    return Workspace(
        centre=np.empty((design.modes, p)),
        middle=np.empty((design.modes, n)),
        swing=np.empty((design.modes, n)),
        nearest=np.empty(n),
        labels=np.zeros(n, np.int64),
        rows=np.empty(n, np.int64),
    )

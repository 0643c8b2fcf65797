"""The main loop of the thesis's Algorithm 3: take the box of least bound and halve it."""

from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Floats3D, Ints
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.data import EPS, Data
from hybridopt.search.bnb.bounds import Workspace, box_bound, cost_at_centre
from hybridopt.search.bnb.heap import pop, push

# Positions in `Tree.counts` and `Tree.costs`.
OPEN, SPLITS = 0, 1
BEST, DISCARDED = 0, 1


class Tree(NamedTuple):
    lower: Floats3D  # (slots, modes, p)
    upper: Floats3D
    bounds: Floats  # per slot
    keys: Floats  # the heap of open slots
    slots: Ints
    counts: Ints  # open boxes; boxes split
    costs: Floats  # the cost of `best`; the least bound of any discarded box
    best: Floats2D


@kernel
def _order_modes(lower: Floats2D, upper: Floats2D, column: int) -> bool:
    """Shrink the box to theta[0, column] <= theta[1, column] <= ...; False if nothing is left.

    Every mode starts with the same box, so renumbering the modes keeps any fit inside it.
    """
    modes = len(lower)
    for k in range(1, modes):
        lower[k, column] = max(lower[k, column], lower[k - 1, column])
        upper[modes - 1 - k, column] = min(upper[modes - 1 - k, column], upper[modes - k, column])
    is_left = True
    for k in range(modes):
        is_left &= lower[k, column] <= upper[k, column]
    return is_left


@entry
def split_boxes(
    data: Data, tree: Tree, space: Workspace, cutoff: float, splits: int, dive: bool
) -> None:
    """Split up to `splits` boxes; stop if the slots run out. `best` gets their cheapest centre.

    With `dive`, the newest box is taken first, which keeps the number of open boxes from growing.
    """
    lowers, uppers, bounds, keys, slots, counts, costs, best = tree
    modes, p = best.shape
    lower, upper = np.empty((modes, p)), np.empty((modes, p))
    costs[BEST] = np.inf
    for _ in range(splits):
        if counts[OPEN] == 0 or counts[OPEN] == len(slots):
            return
        parent = pop(keys, slots, counts[OPEN])
        counts[OPEN] -= 1
        inherited = bounds[parent]
        lower[:], upper[:] = lowers[parent], uppers[parent]
        mode, column, longest = 0, 0, 0.0
        for k in range(modes):
            for j in range(p):
                side = upper[k, j] - lower[k, j]
                if side > longest and side > 8 * EPS * (abs(upper[k, j]) + EPS):
                    mode, column, longest = k, j, side
        if inherited >= cutoff or longest == 0.0:
            costs[DISCARDED] = min(costs[DISCARDED], inherited)
            continue
        counts[SPLITS] += 1
        for half in range(2):
            child = slots[counts[OPEN]]
            lowers[child], uppers[child] = lower, upper
            moved = lowers if half == 1 else uppers
            moved[child, mode, column] = 0.5 * (lower[mode, column] + upper[mode, column])
            if not _order_modes(lowers[child], uppers[child], p - 1):
                continue
            bound = max(inherited, box_bound(data, lowers[child], uppers[child], cutoff, space))
            if bound >= cutoff:
                costs[DISCARDED] = min(costs[DISCARDED], bound)
                continue
            bounds[child] = bound
            push(keys, slots, counts[OPEN], -float(counts[SPLITS]) if dive else bound)
            counts[OPEN] += 1
            cost = cost_at_centre(data, space)
            if cost < costs[BEST]:
                costs[BEST] = cost
                best[:] = space.centre

"""The sieve's bound under absolute loss, without rounding the rows to short integers.

Near the optimum that rounding costs more than the penalties do, and so does a row that is too large
for its integer. This takes about ten times as long as a node of the sieve, which is still far less
than the full bounds take.
"""

import numpy as np

from hybridopt.core.types import Ints, Singles2D
from hybridopt.kernels.compiler import kernel, summing_loop
from hybridopt.search.cells import store as sto
from hybridopt.search.cells.bounds import scale_range
from hybridopt.search.cells.row_losses import IS_NEAR, SIZE, SWING, measure
from hybridopt.search.cells.rows import ShortRows
from hybridopt.search.cells.store import Store
from hybridopt.search.engine.cells import middle, side


@kernel
def unrounded_bound(rows: ShortRows, store: Store, places: Ints) -> float:
    """The bound of these cells, in units. A cell with no penalty gets the worst case."""
    total = penalties = 0.0
    for k, at in enumerate(places):
        cell, penalty = store.cells[at], store.facts[at, sto.PENALTY]
        smallest, largest = scale_range(cell)
        divisor = 0.5 * (smallest + largest) if penalty > 0.0 else largest
        scale = min(rows.units / (divisor * store.cost[0]), sto.LARGEST_SCALE)
        for j in range(len(store.radii)):
            store.centre[j], store.radii[j] = middle(cell, j), 0.5 * side(cell, j)
        measure(rows, store.centre, store.radii, 0.0, store.lanes)
        total = _lower(store.lanes, np.float32(scale), np.float32(not penalty > 0.0), k == 0)
        penalties += penalty
    return total - penalties if total < np.inf else 0.0


@summing_loop
def _lower(lanes: Singles2D, scale: np.float32, of_swing: np.float32, is_first: bool) -> float:
    """Let the measured cell lower the rows' least losses, and return their sum."""
    sizes, swing, least, total = lanes[SIZE], lanes[SWING], lanes[IS_NEAR], 0.0
    for i in range(len(least)):
        loss, before = max(sizes[i] - of_swing * swing[i], 0) * scale, least[i]
        least[i] = loss if is_first | (loss < before) else before
        total += float(least[i])
    return total

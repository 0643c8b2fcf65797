"""For the saturated loss: ruling out most of one side of a cell at once, in place of halving it.

With the other coordinates anywhere in the cell, a row can be an inlier only while the swept one is
in some interval. Cut the side into bins: every row whose interval misses a bin is an outlier there.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import fused_loop, kernel
from hybridopt.kernels.data import EPS
from hybridopt.search.cells.bounds import radius_of_scale, scale_range
from hybridopt.search.engine.cell_state import Rules, Scratch
from hybridopt.search.engine.cells import CHUNK, centre_and_radii, side, spans

BINS = 62


@fused_loop
def _bin_ranges(
    column: Floats, mid: Floats, swing: Floats, tube: float, origin: float, scale: float
) -> None:
    """Overwrite `mid` and `swing` with each row's first bin and one past its last, rounded out."""
    for i in range(len(mid)):
        per_unit = scale / max(abs(column[i]), 1e-200)
        at = -(mid[i] + origin * column[i]) * (1.0 if column[i] >= 0.0 else -1.0)
        reach = (swing[i] + tube) * (1.0 + 1e-12) + 1e-12 * abs(at)
        mid[i] = min(max((at - reach) * per_unit, 0.0), BINS)
        swing[i] = min(max((at + reach) * per_unit + 1.0, 0.0), BINS)


@kernel
def sweep(
    values: Floats2D,
    active: int,
    cell: Floats,
    axis: int,
    rules: Rules,
    room: float,
    scratch: Scratch,
) -> bool:
    """Trim the bins where the outliers' weight reaches `room`; False if none is left."""
    size, lanes = len(cell) // 2, scratch.lanes
    centre, radii, changes = scratch.work[0][:size], scratch.work[1], lanes[2]
    centre_and_radii(cell, rules.entry_error, centre, radii)
    radii[size - 1] = radius_of_scale(cell, rules.entry_error)
    low, width = cell[axis], side(cell, axis)
    centre[axis], radii[axis] = 0.0, radii[axis] - 0.5 * width + 4.0 * EPS * (abs(low) + width)
    tube, total = rules.epsilon * scale_range(cell)[1], 0.0
    changes[: BINS + 1] = 0.0
    for start in range(0, active, CHUNK):
        first, past = lanes[0][: min(CHUNK, active - start)], lanes[1]
        spans(values, start, centre, radii, first, past)
        _bin_ranges(values[axis][start:], first, past, tube, low, BINS / width)
        w = values[size][start:]
        for i in range(len(first)):
            changes[np.uint64(int(first[i]))] += w[i]
            changes[np.uint64(int(past[i]))] -= w[i]
            total += w[i]
    needed = total * (1.0 - 4.0 * (active + BINS) * EPS) - room
    lowest, highest, held = BINS, -1, 0.0
    for at in range(BINS):
        held += changes[at]
        if held > needed:
            lowest, highest = min(lowest, at), at
    if highest < BINS - 1:
        cell[size + axis] = low + width * ((highest + 1) / BINS)
    cell[axis] = low + width * (lowest / BINS)
    return highest >= 0

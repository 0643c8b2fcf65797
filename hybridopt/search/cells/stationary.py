"""The bound of `row_losses.py` for squared loss, in full precision and with the decided rows known.

A minimiser's mode costs at least the sum over its rows of a^2 - e^2, over v[-1]^2. That holds for a
saturated mode too, which is the least-squares fit of its inliers.
"""

from hybridopt.core.types import Floats, Floats2D
from hybridopt.kernels.compiler import kernel, summing_loop
from hybridopt.kernels.intrinsics import least
from hybridopt.kernels.vectors import dot
from hybridopt.search.engine.cell_state import Rules, Scratch
from hybridopt.search.engine.cells import CHUNK, centre_and_radii, spans
from hybridopt.search.engine.mode_sums import set_slack


@summing_loop
def stationary_bound(
    values: Floats2D,
    doubtful: int,
    cells: Floats2D,
    sums: Floats2D,
    rules: Rules,
    error: float,
    scratch: Scratch,
) -> float:
    """A bound on the summed and the first `doubtful` rows. The cells must be finite."""
    work, lanes, size = scratch.work, scratch.lanes, cells.shape[1] // 2
    total = trace = 0.0
    for j in range(size):
        column, w = values[j], values[size]
        for i in range(doubtful):
            trace += w[i] * column[i] * column[i]
    for k in range(len(cells)):
        centre, radii = work[2 * k][:size], work[2 * k + 1]
        centre_and_radii(cells[k], 0.0, centre, radii)
        slack = work[2 * len(cells)][:size]
        set_slack(sums[k], error, slack)
        total += _of_sums(sums[k], centre, radii, slack, 2.0 * error * trace) / centre[-1] ** 2
    for start in range(0, doubtful, CHUNK):
        count, w = min(CHUNK, doubtful - start), values[size][start:]
        mid, swing, losses = lanes[0][:count], lanes[1], lanes[2][:count]
        losses[:] = rules.epsilon**2
        for k in range(len(cells)):
            spans(values, start, work[2 * k][:size], work[2 * k + 1], mid, swing)
            scale = 1.0 / work[2 * k, size - 1] ** 2
            for i in range(count):
                losses[i] = least(losses[i], (mid[i] * mid[i] - swing[i] * swing[i]) * scale)
        total += dot(losses, w)  # a chunk at a time, which keeps the chain of additions short
    return total


@kernel
def _of_sums(moments: Floats, centre: Floats, radii: Floats, slack: Floats, more: float) -> float:
    """The sum of a^2 less the largest sum of e^2, and less the slack of both. `more` adds to it."""
    total, at = 0.0, 0
    for j in range(len(centre)):
        total -= (slack[j] + more) * (centre[j] ** 2 + radii[j] ** 2)
        for m in range(j + 1):
            entry = moments[at + m] * (1.0 if m == j else 2.0)
            total += entry * centre[j] * centre[m] - abs(entry) * radii[j] * radii[m]
        at += j + 1
    return total

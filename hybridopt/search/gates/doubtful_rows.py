"""What a PWA node's undecided rows add to its bound, under squared loss.

Moving a mode from the best fit of its known rows costs them q. It moves the residuals e of the
undecided rows by a vector of squared norm at most H q, where H bounds the ratio of the two Gram
matrices. So whichever of them the mode gets, they add at least |e|^2 / (1 + H) to its cost, and
each row adds at least its least share over the modes that it can have.
"""

import math

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import fused_loop, kernel, summing_loop
from hybridopt.kernels.intrinsics import least
from hybridopt.kernels.moments import cost_at_least
from hybridopt.search.engine.cell_state import Rules, Scratch
from hybridopt.search.engine.cells import CHUNK, spans
from hybridopt.search.engine.mode_sums import columns_in, set_slack
from hybridopt.search.engine.row_table import WATCHED, RowTable, is_single


@kernel
def _fit_and_share(doubtful: Floats, size: int, work: Floats2D, v: Floats) -> float:
    """From the LDL' factor in `work`: write v = (-theta, 1), and return 1 / (1 + H).

    H is the Frobenius norm of the doubtful rows' Gram matrix, whitened by the factor.
    """
    p = size - 1
    v[p] = 1.0
    for j in range(p - 1, -1, -1):
        total = 0.0
        for m in range(j + 1, size):
            total -= work[m, j] * v[m]
        v[j] = total
    square, at = work[size:], 0
    for j in range(p):
        for m in range(j + 1):
            square[j, m] = square[m, j] = doubtful[at + m]
        at += j + 1
    for j in range(1, p):
        for m in range(j):
            for k in range(p):
                square[j, k] -= work[j, m] * square[m, k]
    norm = 0.0
    for k in range(p):
        for j in range(k + 1):
            total = square[k, j]
            for m in range(j):
                total -= work[j, m] * square[k, m]
            square[k, j] = total
            norm += total * total * work[j, j] * work[k, k] * (1.0 if j == k else 2.0)
    return 1.0 / (1.0 + 1.01 * math.sqrt(norm))


@fused_loop
def _lower_shares(
    masks: Ints, bit: int, share: float, mid: Floats, swing: Floats, shares: Floats
) -> None:
    for i in range(len(mid)):
        size = max(abs(mid[i]) - swing[i], 0.0)
        shares[i] = least(shares[i], share * size * size if masks[i] & bit else np.inf)


@summing_loop
def _total(masks: Ints, w: Floats, shares: Floats) -> float:
    total = 0.0
    for i in range(len(masks)):
        total += 0.0 if is_single(masks[i] & ~WATCHED) else w[i] * shares[i]
    return total


@kernel
def cost_with_doubtful(
    table: RowTable, active: int, known: Floats2D, rules: Rules, error: float, scratch: Scratch
) -> float:
    """A bound on all rows. `scratch.sums` sums each mode's own, and `known[:, -2]` bounds them."""
    sums, work, lanes = scratch.sums, scratch.work, scratch.lanes
    modes, width = sums.shape
    size, doubtful, total = columns_in(width), scratch.blocks[0], 0.0
    slack, radii = lanes[3][:size], lanes[4]
    set_slack(rules.totals, 2.0 * error, slack)
    for entry in range(width):
        doubtful[entry] = rules.totals[entry]
        for mode in range(modes):
            doubtful[entry] -= sums[mode, entry]
    for j in range(size):
        doubtful[j * (j + 3) // 2] += slack[j]
    for mode in range(modes):
        fit = lanes[5 + mode]  # v, then the share
        set_slack(sums[mode], error, slack)
        cost = cost_at_least(sums[mode], slack, work)
        total += cost if cost > 0.0 else known[mode, -2]
        fit[: size + 1] = 0.0
        if cost > 0.0:
            fit[size] = _fit_and_share(doubtful, size, work, fit)
    for start in range(0, active, CHUNK):
        masks = table.masks[start : min(start + CHUNK, active)]
        mid, swing, shares = lanes[0][: len(masks)], lanes[1], lanes[2]
        shares[: len(masks)] = np.inf
        for mode in range(modes):
            fit, length = lanes[5 + mode], 0.0
            for j in range(size):
                length += abs(fit[j])
            radii[:size] = 2.0 * rules.entry_error * length
            spans(table.values, start, fit[:size], radii, mid, swing)
            _lower_shares(masks, 1 << mode, fit[size], mid, swing, shares)
        total += _total(masks, table.values[size][start:], shares) * (1.0 - 1e-9)
    return total

"""A stronger bound, from the rows that hesitate between two labels.

If their losses A and B have A - B in [low, high] over the cells, then for any share s in [0, 1]

    min(A, B) >= s A + (1 - s) B - max(s high, -(1 - s) low),

and s = -low / (high - low) is best. So the row can join both modes' sums with part of its weight.
That loses about half as much as taking its least loss, and the number of cells that survive falls
by a power of that.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import fused_loop, kernel, summing_loop
from hybridopt.kernels.data import L2, row_loss
from hybridopt.search.cells.bounds import radius_of_scale, scale_range
from hybridopt.search.engine.cell_state import Rules, Scratch
from hybridopt.search.engine.cells import CHUNK, centre_and_radii, spans
from hybridopt.search.engine.row_table import RowTable, is_single

# Rows of `Scratch.lanes`. The losses' least, central and largest values for a row's first label
# take three rows from FIRST on, and those for its last label three from LAST on.
MID, SWING, SHARE, WEIGHT, FIRST, LAST = 0, 1, 2, 3, 4, 7


@fused_loop
def _note_losses(
    masks: Ints, bit: int, shrink: float, grow: float, is_squared: bool, lanes: Floats2D
) -> None:
    mid, swing, central = lanes[MID], lanes[SWING], 2.0 / (1.0 / shrink + 1.0 / grow)
    for at in (FIRST, LAST):
        least, middle, most = lanes[at], lanes[at + 1], lanes[at + 2]
        others = bit - 1 if at == FIRST else -2 * bit
        for i in range(len(masks)):
            take = 1.0 if masks[i] & (bit | others) == bit else 0.0
            size = abs(mid[i])
            low, high = max(size - swing[i], 0.0) * shrink, (size + swing[i]) * grow
            least[i] += take * low * (low if is_squared else 1.0)
            middle[i] += take * size * central * (size * central if is_squared else 1.0)
            most[i] += take * high * (high if is_squared else 1.0)


@summing_loop
def _choose_shares(masks: Ints, w: Floats, lanes: Floats2D) -> tuple[float, float]:
    """Set each row's share, or -1 if its least loss is better; return two parts of the bound."""
    a_least, a_middle, a_most = lanes[FIRST], lanes[FIRST + 1], lanes[FIRST + 2]
    b_least, b_middle, b_most = lanes[LAST], lanes[LAST + 1], lanes[LAST + 2]
    shares, replaced, constant = lanes[SHARE], 0.0, 0.0
    for i in range(len(masks)):
        low, high = min(a_least[i] - b_most[i], 0.0), max(a_most[i] - b_least[i], 0.0)
        share = -low / (high - low + 1e-300)
        lost = max(share * high, (share - 1.0) * low) + 1e-15 * (a_most[i] + b_most[i])
        floor = min(a_least[i], b_least[i])
        is_better = share * a_middle[i] + (1.0 - share) * b_middle[i] - lost > floor
        is_used = is_better & is_single(masks[i] & (masks[i] - 1))
        shares[i] = share if is_used else -1.0
        replaced += w[i] * floor if is_used else 0.0
        constant += w[i] * lost if is_used else 0.0
    return replaced, constant


@summing_loop
def weigh(masks: Ints, bit: int, w: Floats, shares: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(masks)):
        share = shares[i] if masks[i] & (bit - 1) == 0 else 1.0 - shares[i]
        weights[i] = w[i] * share if (shares[i] >= 0.0) & (masks[i] & bit != 0) else 0.0
        total += weights[i]
    return total


@summing_loop
def _add_weighted(values: Floats2D, start: int, size: int, weights: Floats, sums: Floats) -> None:
    at = 0
    for j in range(size):
        left = values[j][start:]
        for m in range(0, j + 1, 2):  # two entries a pass
            first, second = values[m][start:], values[min(m + 1, j)][start:]
            one, two = 0.0, 0.0
            for i in range(len(weights)):
                weighted = weights[i] * left[i]
                one, two = one + weighted * first[i], two + weighted * second[i]
            sums[at + m] += one
            sums[at + min(m + 1, j)] += two if m < j else 0.0
        at += j + 1
    sums[-1] += 1.0


@fused_loop
def choose_shares(
    values: Floats2D, start: int, masks: Ints, cells: Floats2D, rules: Rules, scratch: Scratch
) -> float:
    """Set the shares of a chunk of rows. The cells must be finite.

    Returns what to add to the cost of the modes' shares and of all these rows' least losses.
    """
    lanes, work, size = scratch.lanes, scratch.work, cells.shape[1] // 2
    mid, w = lanes[MID][: len(masks)], values[size][start:]
    price = row_loss(np.inf, rules.loss, rules.epsilon)
    for at in range(FIRST, LAST + 3):
        lanes[at, : len(masks)] = price if at >= LAST and price < np.inf else 0.0
    for k in range(len(cells)):
        centre_and_radii(cells[k], rules.entry_error, work[2 * k], work[2 * k + 1])
        work[2 * k + 1, size - 1] = radius_of_scale(cells[k], rules.entry_error)
        smallest, largest = scale_range(cells[k])
        spans(values, start, work[2 * k][:size], work[2 * k + 1], mid, lanes[SWING])
        _note_losses(masks, 1 << k, 1.0 / largest, 1.0 / smallest, rules.loss == L2, lanes)
    replaced, constant = _choose_shares(masks, w, lanes)
    change = -(replaced + constant) * (1.0 + 1e-12)
    if price < np.inf:
        change += price * weigh(masks, 1 << len(cells), w, lanes[SHARE], mid) * (1.0 - 1e-12)
    return change


@kernel
def share_rows(
    table: RowTable, active: int, cells: Floats2D, sums: Floats2D, rules: Rules, scratch: Scratch
) -> float:
    """For squared loss: put `sums` and the undecided rows' shares in `scratch.sums`."""
    values, lanes, size, change = table.values, scratch.lanes, cells.shape[1] // 2, 0.0
    scratch.sums[:] = sums
    for start in range(0, active, CHUNK):
        masks, w = table.masks[start : min(start + CHUNK, active)], values[size][start:]
        weights = lanes[WEIGHT][: len(masks)]
        change += choose_shares(values, start, masks, cells, rules, scratch)
        for k in range(len(sums)):
            if weigh(masks, 1 << k, w, lanes[SHARE], weights) > 0.0:
                _add_weighted(values, start, size, weights, scratch.sums[k])
    return change

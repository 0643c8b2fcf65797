"""What a cell for each duel says about the rows of a PWA problem.

A duel is the hyperplane between two modes k < l, positive where l beats k. A row's mode wins all
its duels.
"""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints, Ints2D
from hybridopt.kernels.compiler import fused_loop, kernel
from hybridopt.kernels.data import L2, Data
from hybridopt.kernels.moments import cost_at_least
from hybridopt.search.engine.cell_state import Scratch
from hybridopt.search.engine.cells import (
    CHUNK,
    FACE,
    PINS,
    WHOLE,
    centre_and_radii,
    note_claims,
    spans,
)
from hybridopt.search.engine.mode_sums import add_rows, set_slack
from hybridopt.search.engine.row_table import WATCHED, RowTable, fit_known, is_single

# Within `classify`, a mask's upper half marks the modes that have a duel still open.
MOST_GATED_MODES = 30


@fused_loop
def _apply_duel(masks: Ints, mid: Floats, swing: Floats, low: int, high: int) -> None:
    undecided = (low | high) << MOST_GATED_MODES
    for i in range(len(masks)):
        lost = low if mid[i] > swing[i] else high if mid[i] < -swing[i] else 0
        masks[i] = (masks[i] & ~lost) | (undecided if lost == 0 else 0)


@kernel
def _apply_pinned_duel(
    table: RowTable, start: int, level: int, mid: Floats, swing: Floats, low: int, high: int
) -> None:
    """A pinned duel describes only the rows that both its modes could have when it was pinned."""
    for i in range(len(mid)):
        row = table.ids[start + i]
        if min(table.banned_at[low, row], table.banned_at[high, row]) > level:
            lost = 1 << low if mid[i] > swing[i] else 1 << high if mid[i] < -swing[i] else 0
            table.masks[start + i] &= ~lost


@fused_loop
def _count_holding(masks: Ints, bits: int) -> int:
    count = 0
    for i in range(len(masks)):
        count += masks[i] & bits == bits
    return count


@fused_loop
def _settle(masks: Ints, watched: int) -> bool:
    """Watch the rows of one mode that may yet lose a duel; False if a row has no mode at all."""
    orphans = 0
    for i in range(len(masks)):
        modes = masks[i] & ((1 << MOST_GATED_MODES) - 1)
        is_open = is_single(modes) & ((masks[i] >> MOST_GATED_MODES) & modes != 0)
        masks[i] = modes | (watched if is_open else 0)
        orphans += modes == 0
    return orphans == 0


@fused_loop
def classify(
    points: Floats2D,
    table: RowTable,
    active: int,
    level: int,
    cells: Floats2D,
    units: Ints2D,
    entry_error: float,
    watched: int,
    scratch: Scratch,
) -> bool:
    """Mask the modes that lose no duel throughout the cells. False if no gate is left."""
    work, lanes, claims = scratch.work, scratch.lanes, scratch.claims
    modes, size = len(scratch.sums), cells.shape[1] // 2
    for duel in range(len(units)):
        claims[duel] = 0
        centre_and_radii(cells[duel], entry_error, work[2 * duel], work[2 * duel + 1])
    for start in range(0, active, CHUNK):
        masks = table.masks[start : min(start + CHUNK, active)]
        mid, swing = lanes[0][: len(masks)], lanes[1]
        masks[:] = (1 << modes) - 1
        for mode in range(modes if level > 0 else 0):
            for i in range(len(masks)):
                masks[i] ^= (table.banned_at[mode, table.ids[start + i]] <= level) << mode
        duel = 0
        for high in range(modes):
            for low in range(high):
                if units[duel, FACE] == WHOLE:
                    mid[:], swing[: len(masks)] = 0.0, 1.0
                else:
                    spans(points, start, work[2 * duel][:size], work[2 * duel + 1], mid, swing)
                if units[duel, PINS] == 0:
                    _apply_duel(masks, mid, swing, 1 << low, 1 << high)
                else:
                    _apply_pinned_duel(table, start, level, mid, swing, low, high)
                duel += 1
        if not _settle(masks, watched):
            return False
        duel = 0
        for high in range(modes):
            for low in range(high):
                claims[duel] += _count_holding(masks, 1 << low | 1 << high)
                duel += 1
    for duel in range(len(units)):
        note_claims(units[duel], claims[duel])
    return True


@kernel
def can_fill(masks: Ints, sums: Floats2D, min_size: int) -> bool:
    """Whether each mode's summed rows and its possible ones reach `min_size`."""
    enough = True
    for mode in range(len(sums)):
        enough &= sums[mode, -1] + _count_holding(masks, 1 << mode) >= min_size
    return enough


@kernel
def absorb(table: RowTable, picked: Ints, sums: Floats2D, scratch: Scratch) -> None:
    """Add the picked rows to `scratch.sums`, and those that are not watched to `sums` too."""
    add_rows(table.values, table.masks, picked, 0, scratch.blocks, sums)
    scratch.sums[:] = sums
    if len(sums) > 2:
        add_rows(table.values, table.masks, picked, WATCHED, scratch.blocks, scratch.sums)


@kernel
def least_cost(
    data: Data, table: RowTable, sums: Floats2D, error: float, cutoff: float, scratch: Scratch
) -> tuple[float, int]:
    """A bound on the rows of known mode, and how many modes needed a fit to their rows.

    Sums bound squared loss if they have full rank, and they ignore a box.
    """
    p, work = len(data.A), scratch.work
    total, fits = 0.0, 0
    slack, theta = work[p + 1, : p + 1], work[p + 2, :p]
    for mode in range(len(sums)):
        set_slack(scratch.sums[mode], error, slack)
        least = cost_at_least(scratch.sums[mode], slack, work) if data.loss == L2 else 0.0
        sums[mode, -2] = max(sums[mode, -2], least)  # what an ancestor proved still holds
        total += sums[mode, -2]
        scratch.claims[mode] = least == 0.0 and scratch.sums[mode, -1] > p
    for mode in range(len(sums)):
        if total < cutoff and (scratch.claims[mode] or data.upper[0] < np.inf):
            gain = max(fit_known(data, table.ids, table.masks, mode, theta) - sums[mode, -2], 0.0)
            sums[mode, -2] += gain
            total, fits = total + gain, fits + 1
    return total, fits

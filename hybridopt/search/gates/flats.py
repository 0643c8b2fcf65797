"""Sets of rows on which some columns depend on the others, as dummy columns make them.

The sums of such rows have no full rank, and cannot tell that from a column that is merely small.
Elimination can, but reads all the rows. The same few flats recur, so they are remembered.
"""

from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Ints
from hybridopt.kernels.compiler import hot_loop, kernel
from hybridopt.kernels.data import Data
from hybridopt.kernels.elimination import eliminate, independent_columns
from hybridopt.kernels.intrinsics import trailing_zeros
from hybridopt.kernels.vectors import gather
from hybridopt.search.engine.row_table import RowTable

_MOST_FLATS = 62


class Flats(NamedTuple):
    members: Ints  # for each row of the design, a bit for each flat that holds it
    pins: Ints  # for each flat, a bit for each column that depends on those before it
    chosen: Ints  # for each mode, the bit of a flat that holds its known rows, or 0
    newest: Ints


def no_flats(rows: int, modes: int) -> Flats:
    return Flats._make(np.zeros(size, np.int64) for size in (rows, _MOST_FLATS, modes, 1))


@kernel
def pins_of(flats: Flats, mode: int) -> int:
    """Whatever a mode does on its flat, one with these coefficients at 0 does too.

    Whitening is triangular, so the same columns are dependent after it.
    """
    return int(flats.pins[trailing_zeros(flats.chosen[mode])]) if flats.chosen[mode] else 0


@hot_loop
def recall_flat(flats: Flats, table: RowTable, mode: int) -> bool:
    """Choose the smallest remembered flat that holds the mode's known rows, if there is one."""
    ids, masks, members, common, most = table.ids, table.masks, flats.members, -1, 0
    for i in range(len(ids)):
        held_by = members[np.uint64(ids[i])]
        common &= held_by if masks[i] == 1 << mode else -1
    while common > 0:
        pins, count = flats.pins[trailing_zeros(common)], 0
        while pins:
            pins, count = pins & (pins - 1), count + 1
        if count > most:
            flats.chosen[mode], most = common & -common, count
        common &= common - 1
    return most > 0


@kernel
def find_flat(flats: Flats, data: Data, table: RowTable, mode: int) -> bool:
    """Choose the flat that the mode's known rows span, unless that is everything."""
    p, n = data.A.shape
    is_known = np.zeros(n, np.bool_)
    for i in range(n):
        is_known[table.ids[i]] = table.masks[i] == 1 << mode
    columns, errors, is_off = data.A.copy(), np.empty((p, n)), np.zeros(n, np.bool_)
    for j in range(p):
        for i in range(n):
            errors[j, i] = data.noise * (abs(columns[j, i]) + data.offset[j])
    for j in range(p):
        at, largest = -1, 0.0
        for i in range(n):
            if is_known[i] and abs(columns[j, i]) > max(largest, errors[j, i]):
                at, largest = i, abs(columns[j, i])
        for k in range(j + 1, p if at >= 0 else 0):
            eliminate(columns[k], errors[k], columns[j], errors[j], at, columns[k], errors[k])
        for i in range(n if at < 0 else 0):
            is_off[i] |= abs(columns[j, i]) > errors[j, i]
    rows, count = np.empty(n, np.int64), 0
    for i in range(n):
        rows[count] = i
        count += not is_off[i]
    # That only proposed the rows. What depends on what is decided on all of them, as anywhere else.
    independent, pins = (
        independent_columns(gather(data.A, rows[:count]), data.offset, data.noise),
        0,
    )
    for j in range(p):
        pins |= int(not independent[j]) << j
    if pins != 0:
        _remember(flats, rows[:count], pins, mode)
    return pins != 0


@kernel
def _remember(flats: Flats, rows: Ints, pins: int, mode: int) -> None:
    """Overwrite the oldest flat that no mode has chosen."""
    in_use, at = 0, (flats.newest[0] + 1) % _MOST_FLATS
    for bit in flats.chosen:
        in_use |= bit
    while (in_use >> at) & 1:
        at = (at + 1) % _MOST_FLATS
    flats.newest[0], flats.pins[at], flats.chosen[mode] = at, pins, 1 << at
    for i in range(len(flats.members)):
        flats.members[i] &= ~(1 << at)
    for i in rows:
        flats.members[i] |= 1 << at

"""Sets of rows, packed 64 to a word: dropping repeats, and bounding their costs."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints, Words, Words2D
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.data import L0, L2, Data, row_loss
from hybridopt.kernels.mode_fit import fit_exactly
from hybridopt.kernels.moments import cost_at_least
from hybridopt.kernels.random import mix


@entry
def move_distinct_to_front(sets: Words2D, position: Ints) -> int:
    """Keep the first copy of each set, in order; note where each went, and return their number."""
    size = 1
    while size < 2 * len(sets):
        size *= 2
    table = np.zeros(size, np.int64)  # open addressing; an entry is a position plus one
    kept = 0
    for i in range(len(sets)):
        digest = np.uint64(0)
        for word in range(sets.shape[1]):
            sets[kept, word] = sets[i, word]
            digest = mix(digest + sets[i, word])
        slot, is_new = np.int64(digest & np.uint64(size - 1)), True
        while is_new and table[slot] > 0:
            position[i], is_new = table[slot] - 1, False
            for word in range(sets.shape[1]):
                is_new |= sets[table[slot] - 1, word] != sets[kept, word]
            slot = (slot + 1) & (size - 1)
        if is_new:
            position[i] = kept
            kept += 1
            table[slot] = kept
    return kept


@kernel
def _members(words: Words, w: Floats, rows: Ints) -> tuple[int, int]:
    """List the rows of positive weight in `rows`; return their number, and that of all rows."""
    weighted = size = 0
    for i in range(len(w)):
        inside = np.int64((words[i >> 6] >> np.uint64(i & 63)) & np.uint64(1))
        rows[weighted] = i
        weighted += int(inside & (w[i] > 0.0))
        size += int(inside)
    return weighted, size


@entry
def bound_sets(
    data: Data,
    row_moments: Floats2D,
    slack: Floats,
    sets: Words2D,
    universe: Words,
    later_modes: int,
    min_size: int,
    cutoff: float,
    bounds: Floats,
) -> None:
    """Bound the cost of giving each set to one mode; a bound below `cutoff` is tight.

    The rest of `universe` is counted too if it is outliers (no later mode) or one later mode.
    A set that leaves any mode short of `min_size` rows gets infinity.
    """
    p, n = data.A.shape
    w = data.w
    rows, counts = np.empty((2, n), np.int64), np.empty(2, np.int64)
    rest, theta = np.empty(len(universe), np.uint64), np.empty(p)
    sums, factor = np.empty(row_moments.shape[1]), np.empty((len(slack), len(slack)))
    outlier_loss = row_loss(np.inf, data.loss, data.epsilon)
    for s in range(len(sets)):
        for word in range(len(rest)):
            rest[word] = universe[word] & ~sets[s, word]
        counts[0], size = _members(sets[s], w, rows[0])
        counts[1], rest_size = _members(rest, w, rows[1])
        if size < min_size or rest_size < later_modes * min_size:
            bounds[s] = np.inf
            continue
        fixed = 0.0
        if later_modes == 0:
            for i in range(counts[1]):
                fixed += w[rows[1, i]] * outlier_loss
        fitted = 0 if data.loss == L0 else 2 if later_modes == 1 else 1
        bound = fixed
        for part in range(fitted if data.loss == L2 else 0):
            if bound < cutoff:
                sums[:] = 0.0
                for i in range(counts[part]):
                    for q in range(len(sums)):
                        sums[q] += row_moments[rows[part, i], q]
                bound += cost_at_least(sums, slack, factor)
        if bound < cutoff:
            bound = fixed
            for part in range(fitted):
                if bound < cutoff:
                    bound += fit_exactly(data, rows[part, : counts[part]], theta)
        bounds[s] = bound

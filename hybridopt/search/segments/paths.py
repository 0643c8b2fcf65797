"""Shortest paths over intervals of sorted rows, for a PWA gate of one column.

Each break between two modes is known to lie in one of some disjoint intervals. The rows between two
such intervals are in one mode wherever the breaks are, and more rows cannot cost less. So a
shortest path, with those rows' cost as each step's length, is a lower bound.
"""

from typing import NamedTuple

import numpy as np

from hybridopt.core.types import Floats2D, Ints, Ints2D
from hybridopt.kernels.compiler import entry, kernel
from hybridopt.kernels.data import EPS, L1, Data
from hybridopt.kernels.mode_fit import fit_exactly
from hybridopt.kernels.moments import cost_at_least
from hybridopt.search.engine.mode_sums import set_slack


class Breaks(NamedTuple):
    """Interval a allows a break after first[a]..last[a] of the rows."""

    rows: Ints  # the design's rows, in order
    first: Ints
    last: Ints
    pieces: Floats2D  # the sums of the rows within interval 0, between 0 and 1, within 1, ...
    rest: Floats2D  # (interval, break): a bound on the modes after it; inf if it cannot lie there
    paid: Floats2D  # the same for the modes before it, which `extend_paths` fills in
    parent: Ints2D


@kernel
def _fitted(data: Data, rows: Ints) -> float:
    counted, count = np.empty(len(rows), np.int64), 0
    for row in rows:
        counted[count] = row
        count += data.w[row] > 0.0
    return fit_exactly(data, counted[:count], np.empty(len(data.A))) if count > 0 else 0.0


@entry
def extend_paths(
    data: Data,
    breaks: Breaks,
    min_size: int,
    error: float,
    use_sums: bool,
    cutoff: float,
    cursor: Ints,
    work: int,
) -> int:
    """Take the steps from interval cursor[0] to cursor[1] and on; return the work done.

    Steps on no path below `cutoff` are left out. cursor[0] passes the last interval at the end.
    """
    rows, first, last, pieces, rest, paid, parent = breaks
    count, modes, size = len(first), paid.shape[1] - 1, len(data.A) + 1
    slack, factor = np.empty(size), np.empty((size, size))
    sums, live, done = np.empty(pieces.shape[1]), np.empty(modes, np.int64), 0
    while cursor[0] < count and done < work:
        a, alive, cheapest = cursor[0], 0, np.inf
        for k in range(modes):
            if paid[a, k] + rest[a, k] < cutoff:
                live[alive], alive, cheapest = k, alive + 1, min(cheapest, paid[a, k])
                if last[a] - first[a] >= min_size and paid[a, k] < paid[a, k + 1]:
                    paid[a, k + 1], parent[a, k + 1] = paid[a, k], a
        sums[:] = 0.0
        b, cost = a + 1, 0.0
        while b < count and cheapest + cost < cutoff and (done < work or b <= cursor[1]):
            for entry_at in range(len(sums)):
                inner = pieces[2 * b - 2, entry_at] if b > a + 1 else 0.0
                sums[entry_at] += inner + pieces[2 * b - 1, entry_at]
            is_wanted = False
            for k in live[:alive]:  # `cost` is that of fewer rows, and so a bound on this step
                reached = paid[a, k] + cost
                is_wanted |= (reached < paid[b, k + 1]) & (reached + rest[b, k + 1] < cutoff)
            done += 4 + alive
            if is_wanted and b >= cursor[1] and last[b] - first[a] >= min_size:
                set_slack(sums, error + 2 * (b - a) * EPS, slack)
                least = cost_at_least(sums, slack, factor) if use_sums else 0.0
                done += 3 * size * size
                if least == 0.0 and (sums[-1] >= size or not use_sums):
                    least = _fitted(data, rows[last[a] : first[b]])
                    done += 2000 + (first[b] - last[a]) * size * (30 if data.loss == L1 else 6)
                cost = max(cost, least)
                for k in live[:alive]:
                    if paid[a, k] + cost < paid[b, k + 1]:
                        paid[b, k + 1], parent[b, k + 1] = paid[a, k] + cost, a
            b += 1
        is_complete = b == count or cheapest + cost >= cutoff
        cursor[0], cursor[1] = a + is_complete, 0 if is_complete else b
    return done

"""Every way a hyperplane through the origin splits a set of points, ties included.

The points span R^r. Picking r-1 independent ones in order gives a flag: a line, in a plane, ...,
in a hyperplane. Each point gets the `level` of the first of these that holds it (r-1 if none does),
and a `sign` for its side of the one before. Choosing an orientation for each level splits the
points. Such a split is strict: tilt the hyperplane by ever smaller amounts, level by level.

Every strict split arises from picks in increasing order. Its normals form a pointed cone. Take an
extreme ray, and of the facets through that ray the one whose point has the lowest index: that is
the first pick. The facets of this facet come from points of higher index, so repeat inside it.
With points in general position this is the thesis's loop over subsets and their 2^d labelings.
"""

from typing import NamedTuple

from hybridopt.core.types import Floats, Floats3D, Ints
from hybridopt.kernels.compiler import hot_loop
from hybridopt.kernels.elimination import eliminate

DONE, PARTIAL, COMPLETE = 0, 1, 2


class Flags(NamedTuple):
    reduced: Floats3D  # [k, k:] holds the coordinates left after k picks, one column a point
    errors: Floats3D
    picks: Ints
    depth: Ints  # one entry: the pick that moves next
    level: Ints  # -1 for a point at the origin, which no hyperplane puts on a side
    sign: Ints


@hot_loop
def advance(flags: Flags) -> int:
    """Make one more pick. If the result is COMPLETE, `level` and `sign` describe a new flag."""
    reduced, errors, picks, _, level, sign = flags
    rank, count = reduced.shape[1], reduced.shape[2]
    depth = flags.depth[0]
    if rank == 1 and depth == 0:
        flags.depth[0] = -1
        _sign_last_level(reduced[0, 0], rank - 1, level, sign)
        return COMPLETE
    while depth >= 0:
        picks[depth] += 1
        if picks[depth] >= count - (rank - 2 - depth):
            depth -= 1
        elif level[picks[depth]] >= depth:
            break
    flags.depth[0] = depth
    if depth < 0:
        return DONE

    pick, pivot = picks[depth], depth
    here, here_errors = reduced[depth], errors[depth]
    for j in range(depth, rank):
        if abs(here[j, pick]) > abs(here[pivot, pick]):
            pivot = j
    for i in range(count):
        level[i] = min(level[i], depth)
    for j in range(depth + 1, rank):
        source = depth if j == pivot else j
        out, out_errors = reduced[depth + 1, j], errors[depth + 1, j]
        eliminate(
            here[source],
            here_errors[source],
            here[pivot],
            here_errors[pivot],
            pick,
            out,
            out_errors,
        )
        for i in range(count):
            level[i] += (level[i] == depth) & (out[i] != 0.0)
    for i in range(picks[depth - 1] + 1 if depth > 0 else 0, pick):
        if level[i] == depth:
            return PARTIAL  # an earlier pick gave the same flat, and allowed more picks after it
    for i in range(count):
        if level[i] == depth:
            sign[i] = 1 if here[pivot, i] >= 0.0 else -1
    if depth == rank - 2:
        _sign_last_level(reduced[rank - 1, rank - 1], rank - 1, level, sign)
        return COMPLETE
    flags.depth[0] = depth + 1
    picks[depth + 1] = pick
    return PARTIAL


@hot_loop
def _sign_last_level(side: Floats, last: int, level: Ints, sign: Ints) -> None:
    for i in range(len(side)):
        sign[i] = (1 if side[i] > 0.0 else -1) if level[i] == last else sign[i]

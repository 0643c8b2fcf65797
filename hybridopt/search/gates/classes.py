"""Which modes each row of a PWA node can have, and which row to branch on."""

import numpy as np

from hybridopt.core.types import Floats, Floats2D, Ints
from hybridopt.kernels.compiler import fused_loop, kernel
from hybridopt.kernels.data import Data
from hybridopt.kernels.intrinsics import least
from hybridopt.search.engine.row_table import RowTable, is_single
from hybridopt.search.gates.bounds import MOST_GATED_MODES
from hybridopt.search.gates.duels import Duels, both_modes, cut_by_row
from hybridopt.search.gates.polytopes import COUNT, CUTS, EMPTY, OWED
from hybridopt.search.gates.sides import ignore_ties, unit_vertices, value_ranges

# Rows are scanned this many at a time, so that the scratch stays in the first cache.
CHUNK = 256
# The lanes: the first four are those of `value_ranges`, and then each duel has one.
SCORES, DEPTHS = 4, 5

NO_ROW = -1
# From `classify` to `cut_by_known`, a mask's upper half marks the modes with an open duel.
_MARK = 1 << MOST_GATED_MODES
_MODES = _MARK - 1


@fused_loop
def _apply_duel(
    masks: Ints, lanes: Floats2D, margin: float, low: int, high: int, depths: Floats
) -> None:
    """`depths` gets how far each row's hyperplane reaches into the polytope."""
    lowest, minus_highest, undecided = lanes[0], lanes[1], (low | high) << MOST_GATED_MODES
    for i in range(len(masks)):
        lost = (low if lowest[i] > margin else 0) | (high if minus_highest[i] > margin else 0)
        masks[i] = masks[i] & ~lost | (undecided if lost == 0 else 0)
        depths[i] = -max(lowest[i], minus_highest[i])


@fused_loop
def _score(masks: Ints, duels: Duels, y: Floats, w: Floats, usual: float, lanes: Floats2D) -> float:
    """A row is a good branch if it halves the polytopes, and somewhat better if it is costly."""
    scores, minus_top = lanes[SCORES, : len(masks)], 1.0
    scores[:] = 1e-9
    for duel in range(len(duels.pairs)):
        both, depths = both_modes(duels, duel), lanes[DEPTHS + duel]
        for i in range(len(masks)):
            scores[i] += depths[i] if masks[i] & both == both else 0.0
    for i in range(len(masks)):
        score = (scores[i] * scores[i]) ** 2 * (w[i] * y[i] * y[i] + usual)
        scores[i] = score = -1.0 if is_single(masks[i] & _MODES) else score
        minus_top = least(minus_top, -score)
    return -minus_top


@kernel
def classify(
    gate: Data,
    duels: Duels,
    depth: int,
    table: RowTable,
    active: int,
    modes: int,
    costs: tuple[Floats, Floats, float],
    lanes: Floats2D,
) -> tuple[int, int]:
    """Mask the modes that lose no duel throughout its polytope.

    Returns the position of the row to branch on or NO_ROW, and the work done. `costs` has each
    row's residual and weight, and the mean cost.
    """
    best, top, work = NO_ROW, -1.0, 0
    for duel in range(len(duels.pairs)):
        count = duels.labels[depth, duel, COUNT]
        unit_vertices(duels.points[depth, duel], count, len(duels.rows), duels.vertices[duel])
        rows = active // 10 + 10 + 2 * depth * duels.labels[depth, duel, OWED]
        work += (count + 4) * len(duels.rows) * rows + count * count // 4  # with the cuts
    for start in range(0, active, CHUNK):
        stop = min(start + CHUNK, active)
        masks, ids = table.masks[start:stop], table.ids[start:stop]
        masks[:] = (1 << modes) - 1
        for duel, pair in enumerate(duels.pairs):
            labels, margin = duels.labels[depth, duel], np.inf
            vertices = duels.vertices[duel, : labels[COUNT] + 1]
            value_ranges(duels.rows, duels.scales, start, len(ids), vertices, lanes)
            if labels[CUTS] > 0:
                margin = duels.margin
                work += ignore_ties(
                    gate, duels.rows, duels.scales, start, ids, labels, vertices, margin, lanes
                )
            _apply_duel(masks, lanes, margin, 1 << pair[0], 1 << pair[1], lanes[DEPTHS + duel])
        score = _score(masks, duels, costs[0][start:], costs[1][start:], costs[2], lanes)
        if score > top:
            best, top = start, score
            while lanes[SCORES, best - start] != score:
                best += 1
    return best, work


@fused_loop
def _clear_marks(masks: Ints) -> int:
    """Leave a mark only on rows that have no mode, or one with an open duel; count them."""
    count = 0
    for i in range(len(masks)):
        modes = masks[i] & _MODES
        is_kept = is_single(modes) & (modes & ~(masks[i] >> MOST_GATED_MODES) == 0)
        masks[i], count = modes | (_MARK if is_kept else 0), count + is_kept
    return count


@kernel
def cut_by_known(duels: Duels, depth: int, table: RowTable, active: int) -> bool:
    """Make each row of known mode win the duels that it has left open. False if no gate is left."""
    masks = table.masks[:active]
    for at in range(active if _clear_marks(masks) else 0):
        if masks[at] & _MARK:
            masks[at] &= _MODES
            if masks[at] == 0:
                return False
            for duel in range(len(duels.pairs)):
                is_own = masks[at] & both_modes(duels, duel) != 0
                if is_own and cut_by_row(duels, depth, duel, table, at) == EMPTY:
                    return False
    return True

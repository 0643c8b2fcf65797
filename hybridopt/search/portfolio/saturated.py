"""The searches for a saturated problem."""

from hybridopt.core import Design, Loss
from hybridopt.search.cells.driver import ModeCells, frame_for_modes
from hybridopt.search.engine import Frame
from hybridopt.search.engine.heuristics import Restarts
from hybridopt.search.engine.schedule import MILLISECOND, Activity
from hybridopt.search.outliers.driver import Proving, Rising
from hybridopt.search.portfolio.trees import cells_and_labels, has_few_rows, tree_of_labels
from hybridopt.tracking import Search

# With fewer coefficients, cells are quicker than the ring.
_FEWEST_COEFFICIENTS = 5
# The ring takes some copies of the rows, and its set-up cannot pause within a pass over them.
_MOST_ENTRIES = 8_000_000


def activities(search: Search, design: Design) -> list[Activity]:
    frame = frame_for_modes(search, design)
    labels, cells = tree_of_labels(search, design, frame), ModeCells(search, frame)
    restarts = Restarts(search, design)
    if not _suits_ring(frame):
        return [restarts, *cells_and_labels(labels, cells)]
    # Whichever is likely to end a small problem at once goes first.
    proving, opening = Proving(search, frame), 20 * MILLISECOND
    if has_few_rows(design):
        proving.delay, opening = 2 * MILLISECOND, 0.0
    return [proving, Rising(proving), restarts, *cells_and_labels(labels, cells, opening)]


def _suits_ring(frame: Frame) -> bool:
    """It works with the fourth powers of residuals, which must stay in range."""
    has_size = len(frame.origin) >= _FEWEST_COEFFICIENTS and frame.values.size <= _MOST_ENTRIES
    return has_size and frame.design.loss is Loss.L2 and 1e-50 < frame.design.epsilon < 1e50

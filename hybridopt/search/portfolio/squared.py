"""The searches for a switching problem with squared loss."""

from hybridopt.core import Design
from hybridopt.search.anytime import Paced
from hybridopt.search.cells.driver import ModeCells, frame_for_modes
from hybridopt.search.cells.sifted import can_sift
from hybridopt.search.engine import whole_pass
from hybridopt.search.engine.heuristics import Restarts
from hybridopt.search.engine.schedule import (
    MILLISECOND,
    Activity,
    WhileWaiting,
    interleave,
)
from hybridopt.search.localise.driver import localising
from hybridopt.search.portfolio.trees import (
    LONG_SHOT,
    cells_and_labels,
    prefers_labels,
    tree_of_labels,
)
from hybridopt.tracking import Search

_MOST_ROWS_FOR_LONG_SHOTS = 100_000  # each would hold copies of the rows
_MOST_ROWS_TRIED, _OPENING = 3000, 2 * MILLISECOND


def activities(search: Search, design: Design) -> list[Activity]:
    frame = frame_for_modes(search, design)
    labels, rows = tree_of_labels(search, design, frame), len(design.y)
    # A first try often ends the matter before anything else is set up.
    if design.modes > 1 and rows <= _MOST_ROWS_TRIED:
        first_try = whole_pass(labels, is_moot=lambda walk: walk.work >= _OPENING)
        interleave(search, [first_try])
        if first_try.is_complete or search.is_closed:
            return [first_try]
    cells, restarts = ModeCells(search, frame), Restarts(search, design)
    if design.modes == 1:
        return [restarts, *cells_and_labels(labels, cells)]
    # The trees get little of the work unless the best fit has no region to localise to.
    # If the sieve applies, it is the better bet once localising has failed for some seconds.
    haste = 10 if can_sift(frame.design) and not prefers_labels(frame.design) else 0
    localisation = Paced(
        localising(search, frame),
        lambda seconds: max(1 / LONG_SHOT / (1 + haste * seconds), 1 / 4),
        search.notes,
    )
    later = cells_and_labels(labels, cells, 10 * MILLISECOND + 1000 * rows)
    if rows > _MOST_ROWS_FOR_LONG_SHOTS:
        later = [WhileWaiting(localisation, activity) for activity in later]
    return [localisation, restarts, *later]

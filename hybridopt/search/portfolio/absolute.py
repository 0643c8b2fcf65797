"""The searches for a switching problem with absolute loss."""

from hybridopt.core import Design
from hybridopt.search.cells.driver import ModeCells, frame_for_modes
from hybridopt.search.engine.heuristics import Restarts
from hybridopt.search.engine.schedule import Activity
from hybridopt.search.portfolio.trees import cells_and_labels, tree_of_labels
from hybridopt.tracking import Search


def activities(search: Search, design: Design) -> list[Activity]:
    frame = frame_for_modes(search, design)
    labels, cells = tree_of_labels(search, design, frame), ModeCells(search, frame)
    return [Restarts(search, design), *cells_and_labels(labels, cells)]

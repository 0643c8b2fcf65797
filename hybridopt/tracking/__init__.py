"""Internal: the state of one solve, which every method reports to."""

from hybridopt.tracking.bounds import Bound
from hybridopt.tracking.budget import SLICE_OPERATIONS, LimitReached
from hybridopt.tracking.notes import Notes
from hybridopt.tracking.search import Observer, Search

__all__ = ["SLICE_OPERATIONS", "Bound", "LimitReached", "Notes", "Observer", "Search"]

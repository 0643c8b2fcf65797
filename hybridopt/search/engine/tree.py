"""What a depth-first search defines, so that `Walk` can drive it."""

import functools
from abc import ABC, abstractmethod
from typing import Any, Self

from hybridopt.core import Design
from hybridopt.search.engine.frame import Frame
from hybridopt.search.engine.walker import Walker
from hybridopt.tracking import Bound, Notes, Search
from hybridopt.tracking.notes import digest


class Tree(ABC):
    """A kernel and its constants. Costs are in the frame's units.

    Whatever a path's meaning depends on must be the same on every machine. So it is in `arguments`,
    or among the search's choices, or computed without a sum whose order could vary.
    """

    name: str  # in checkpoints
    rule: str  # what it branches on
    collecting_work = 0  # per row, if most slices bring fits to collect
    arguments: tuple[Any, ...] = ()  # for `remade`; texts, numbers, arrays and tuples of those
    can_travel = True
    has_escaped = False  # a tree that only has to confine the fits has found one outside

    def __init__(self, search: Search, frame: Frame) -> None:
        self.search, self.frame, self.design = search, frame, frame.design

    @classmethod
    @abstractmethod
    def remade(cls, search: Search, *arguments: Any) -> Self:
        """The same tree in a worker's search."""

    @abstractmethod
    def start(self) -> Walker: ...

    @abstractmethod
    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        """Call the kernel. No lock is held."""

    @abstractmethod
    def collect_fits(self, walker: Walker, outcome: int) -> float:
        """Offer what the kernel found; return a bound on what it dropped short of the cutoff."""

    @property
    def bytes_a_walker(self) -> int:
        return 2 * self.frame.values.nbytes

    @functools.cached_property
    def identity(self) -> str:
        return f"{self.name} {digest(self.arguments, _units_of(self.design))}"

    @property
    def notes(self) -> Notes:
        return self.search.notes.section(self.identity) if self.search.is_lasting else Notes()

    def cutoff(self) -> float:
        return self.frame.from_user(self.search.cutoff())

    def as_bound(self, cost: float) -> Bound:
        return self.frame.as_bound(cost, self.rule)


def _units_of(design: Design) -> tuple[Any, ...]:
    bases = [
        (each.columns, each.centre, each.scale) for each in (design.basis, design.gate) if each
    ]
    return *bases, design.y_centre, design.y_scale, len(design.y)

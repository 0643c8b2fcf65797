"""Driving a depth-first kernel: pausing it, splitting it among threads, and reading its bound."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import dataclass

import numpy as np

from hybridopt.core.search import Search
from hybridopt.core.types import Floats
from hybridopt.kernels import stack as st
from hybridopt.kernels.cell_state import Scratch
from hybridopt.kernels.cells import CHUNK, CLAIMS, FACE, WHOLE
from hybridopt.kernels.row_table import NEVER_BANNED, Table
from hybridopt.kernels.stack import Stack
from hybridopt.trees.frame import Frame
from hybridopt.trees.schedule import (
    MILLISECOND,
    SERIAL_WORK,
    Activity,
    Job,
    Steps,
    threads_for,
    weighted,
)


@dataclass(eq=False)
class Walker:
    """One thread's part of a tree."""

    table: Table
    stack: Stack
    scratch: Scratch
    # As of its last pause, since its arrays change while it runs:
    bound: float = 0.0
    roots_left: range = range(0)
    root: int = -1


class Tree(ABC):
    """A kernel and its constants. Costs are in the frame's units."""

    news_work = 0  # per row, if most slices bring news

    def __init__(self, search: Search, frame: Frame) -> None:
        self.search, self.frame = search, frame

    @abstractmethod
    def start(self) -> Walker: ...

    @abstractmethod
    def run(self, walker: Walker, cutoff: float, work: int, nodes: int) -> int:
        """Call the kernel. No lock is held."""

    @abstractmethod
    def take_news(self, walker: Walker, outcome: int) -> float:
        """Offer what the kernel found; return a bound on what it dropped short of the cutoff."""

    def cutoff(self) -> float:
        return self.frame.from_user(self.search.cutoff())


def new_walker(
    values: Floats, modes: int, *, units: int, cell: int, sums: int, options: int, roots: int = 1
) -> Walker:
    """A walker at the root, with `units` WHOLE cells, and `cell` and `sums` entries in each."""
    rows, depth = values.shape[1], 64
    stack = Stack(
        cursor=np.zeros(3, np.int64),
        marks=np.zeros((depth, st.OPTIONS + options), np.int64),
        costs=np.zeros((depth, 3)),
        units=np.zeros((depth, units, 4), np.int64),
        cells=np.zeros((depth, units, cell)),
        sums=np.zeros((depth, modes, sums)),
    )
    stack.marks[0, [st.CHILDREN, st.ACTIVE, st.AMBIGUOUS]] = roots, rows, rows
    stack.units[0, :, FACE], stack.units[0, :, CLAIMS] = WHOLE, rows
    stack.cells[0, :, : cell // 2], stack.cells[0, :, cell // 2 :] = -1.0, 1.0
    table = Table(
        values=values,
        ids=np.arange(rows),
        masks=np.zeros(rows, np.int64),
        picked=np.empty(rows + 1, np.int64),
        banned_at=np.full((modes, rows), NEVER_BANNED, np.int16),
    )
    width = len(values) + modes
    scratch = Scratch(
        lanes=np.zeros((10 + modes, CHUNK)),
        work=np.zeros((2 * units + 2 * width + 3, width)),
        sums=np.zeros((modes, sums)),
        blocks=np.zeros((modes + 1, sums)),
        claims=np.zeros(units + modes, np.int64),
        theta=np.zeros((modes, 0)),
        found=np.zeros(cell // 2),
        report=np.zeros(5),
    )
    return Walker(table, stack, scratch, roots_left=range(roots))


class Walk(Activity):
    """One pass over a tree.

    Every node is waiting in a walker, or reached a cutoff, or was reported by `take_news`. So the
    least of those three kinds of bound holds for the whole tree.
    """

    def __init__(
        self,
        tree: Tree,
        *,
        target: float = math.inf,
        walkers: int | None = None,
        on_progress: "Callable[[Walk], None] | None" = None,
        is_moot: Callable[[], bool] = lambda: False,
    ) -> None:
        """`target` caps the cutoff. By default, progress proves the bound for the whole problem."""
        self._tree, self._search, self._target, self._is_moot = tree, tree.search, target, is_moot
        self._most_walkers = walkers or threads_for(tree.search)
        self._on_progress = on_progress or _prove
        self.walkers: list[Walker] = []
        self._idle: list[Walker] = []
        self._has_started, self._dropped = False, math.inf
        self.work = 0.0

    @property
    def bound(self) -> float:
        waiting = [walker.bound for walker in self.walkers]
        return min([self._dropped, *waiting]) if self._has_started else 0.0

    @property
    def is_complete(self) -> bool:
        return self._has_started and not self.walkers

    @property
    def is_finished(self) -> bool:
        return self.is_complete or self._is_moot()

    @property
    def is_conclusive(self) -> bool:
        return self.is_complete and math.isinf(self._target)

    def claim(self, work: int) -> Job | None:
        if not self._has_started:
            self._has_started = True
            self._add(self._tree.start())
        if not self._idle:
            return None
        walker, cutoff = self._idle.pop(), min(self._target, self._tree.cutoff())
        nodes = int(min(self._search.nodes_left, 2**62))
        # Taking news costs a pass over the rows, which a slice must outweigh.
        work = max(work, min(self._tree.news_work * len(walker.table.ids), int(200 * MILLISECOND)))

        def job() -> Callable[[], float]:
            outcome = self._tree.run(walker, cutoff, work, nodes)
            return functools.partial(self._pause, walker, outcome, cutoff)

        return job

    def _add(self, walker: Walker) -> None:
        self.walkers.append(walker)
        self._idle.append(walker)

    def _pause(self, walker: Walker, outcome: int, cutoff: float) -> float:
        cursor = walker.stack.cursor
        work = float(cursor[st.WORK]) + (0.3 * MILLISECOND if outcome >= st.LEAF else 0.0)
        self._search.nodes += int(cursor[st.NODES])
        self.work += work
        self._dropped = min(self._dropped, cutoff, self._tree.take_news(walker, outcome))
        if outcome == st.FINISHED:
            self.walkers.remove(walker)
        else:
            if outcome == st.FULL:
                walker.stack = Stack(cursor, *(np.concatenate([a, a]) for a in walker.stack[1:]))
            wants_help = len(self.walkers) < self._most_walkers and self.work > SERIAL_WORK
            if wants_help and (part := _split(walker)) is not None:
                self._add(part)
            _note_position(walker)
            self._idle.append(walker)
        self._on_progress(self)
        return work


def _prove(walk: Walk) -> None:
    walk._search.prove(walk._tree.frame.to_user(walk.bound))


def _waiting_depths(stack: Stack) -> np.ndarray:
    marks = stack.marks[: stack.cursor[st.DEPTH] + 1]
    return np.flatnonzero(marks[:, st.TAKEN] < marks[:, st.CHILDREN])


def _note_position(walker: Walker) -> None:
    stack = walker.stack
    walker.bound = float(stack.costs[_waiting_depths(stack), st.BOUND].min(initial=math.inf))
    walker.roots_left = range(stack.marks[0, st.TAKEN], stack.marks[0, st.CHILDREN])
    walker.root = int(stack.marks[1, st.GROUP]) if stack.cursor[st.DEPTH] > 0 else -1


def _split(walker: Walker) -> Walker | None:
    """A copy that takes over the later children of the shallowest node that has any waiting."""
    depths = _waiting_depths(walker.stack)
    if len(depths) == 0:
        return None
    depth, node = depths[0], walker.stack.marks[depths[0]]
    kept = (node[st.TAKEN] + node[st.CHILDREN]) // 2
    if len(depths) == 1 and kept == node[st.TAKEN]:
        return None
    part = Walker(
        Table(*map(np.copy, walker.table)),
        Stack(*map(np.copy, walker.stack)),
        Scratch(*map(np.copy, walker.scratch)),
    )
    part.stack.cursor[st.DEPTH] = depth
    part.stack.marks[depth, st.TAKEN] = node[st.CHILDREN] = kept
    _note_position(part)
    return part


def rising_bound(tree: Tree) -> Activity:
    """Passes with rising targets, each of which proves its target.

    A depth-first pass says little until its end, so these get a small share of the work.
    """
    return weighted(
        Steps(_passes(tree)), 1 / 8, delay=50 * MILLISECOND + 2000 * len(tree.frame.design.y)
    )


def _passes(tree: Tree) -> Generator[Activity, None, bool]:
    proved, step, last_work = 0.0, 1 / 64, 0.0
    while math.isfinite(cutoff := tree.cutoff()) and cutoff - proved > 1e-3 * cutoff:
        target = min(proved + step * cutoff, (proved + cutoff) / 2)
        walk = Walk(tree, target=target, walkers=max(1, threads_for(tree.search) // 8))
        yield walk
        # Aim for three times the work of the last pass, so that all earlier ones cost little.
        growth = walk.work / max(last_work, MILLISECOND)
        step *= min(max(math.log(3) / math.log(max(growth, 1.01)), 0.5), 2.5)
        proved, last_work = target, walk.work
    return False

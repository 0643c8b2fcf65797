"""A cluster of any size, simulated with the real lending code and real subtrees.

Each errand is run here at once. Its answer arrives after a time for each of its nodes, stretched so
that the proof takes as long as one wants. Messages pass one at a time through the sending process.
"""

import heapq
import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from hybridopt.core.settings import make_settings
from hybridopt.fitting.start import START_OPTIONS
from hybridopt.problems import Problem
from hybridopt.search.cells.sifted import best_cells
from hybridopt.search.engine.heuristics import quick_start
from hybridopt.search.engine.lasting import LastingWalk
from hybridopt.search.engine.schedule import MILLISECOND, interleave
from hybridopt.tracking import Notes, Search
from hybridopt.tracking.workers import Errand, Workers

_SECOND = 1000 * MILLISECOND


@dataclass(frozen=True)
class MessageCosts:
    """The seconds for one errand and its answer."""

    delay: float  # in which the worker is idle
    handling: float  # by the client and the scheduler, taken together as one thread


@dataclass(frozen=True)
class Outcome:
    efficiency: float
    errands: int
    sender_load: float  # the share of the time in which it is busy


class _Simulated(Workers):
    def __init__(
        self, search: Search, slots: int, stretch: float, node_seconds: float, costs: MessageCosts
    ) -> None:
        self.changed, self.slots = threading.Condition(), slots
        self._there, self._stretch, self._costs, self._kit = search, stretch, costs, None
        self._answers: list[tuple[float, int, Callable[[], None]]] = []
        self._numbers, self._looked = itertools.count(), time.perf_counter()
        self.now = self.sender_seconds = 0.0
        self.errands, self._node_seconds = 0, node_seconds

    @property
    def room(self) -> int:
        return self.slots - len(self._answers)

    def seconds_for(self, seconds_done: float, waiting: int, seconds_left: float) -> float:
        return (
            super().seconds_for(seconds_done * self._stretch, waiting, seconds_left) / self._stretch
        )

    def send(self, search: Search, errand: Errand, on_answer: Callable[[Any], None]) -> None:
        """The sender also spends the time that our own code has really taken since the last."""
        busy = self._costs.handling + time.perf_counter() - self._looked
        self.now, self.sender_seconds = self.now + busy, self.sender_seconds + busy
        self._kit = self._kit or errand.make_kit(self._there)
        before, answer = self._there.budget.nodes, errand.run(self._there, self._kit)
        due = (
            self.now + self._costs.delay + (self._there.budget.nodes - before) * self._node_seconds
        )
        heapq.heappush(self._answers, (due, next(self._numbers), lambda: on_answer(answer)))
        self.errands, self._looked = self.errands + 1, time.perf_counter()

    def collect(self) -> None:
        due, _, hand_over = heapq.heappop(self._answers)
        self.now = max(self.now, due)
        hand_over()


def simulate(
    problem: Problem, sizes: list[int], costs: MessageCosts, core_seconds: float
) -> list[Outcome]:
    """For the search over cells, with the optimal fit known from the start."""
    first = Search(problem, make_settings(threads=1), START_OPTIONS)
    first.keep_notes(Notes())
    design = quick_start(first)
    interleave(first, [alone := LastingWalk(best_cells(first, design), Notes())])

    def new_search() -> Search:
        search = Search(problem, first.settings, START_OPTIONS)
        search.keep_notes(Notes())
        search.choices = first.choices
        assert first.best is not None
        search.offer(first.best[0])
        return search

    def outcome(slots: int) -> Outcome:
        search, stretch = new_search(), core_seconds * _SECOND / alone.work
        walk = LastingWalk(best_cells(search, design), Notes())
        job = walk.claim(int(50 * MILLISECOND / stretch))
        assert job is not None
        job()()
        workers = search.workers = _Simulated(
            new_search(), slots, stretch, core_seconds / first.budget.nodes, costs
        )
        while not walk.is_complete:
            if not (workers.room > 0 and walk.lend(lambda _: None) > 0):
                workers.collect()
        if not search.is_closed:
            raise RuntimeError("the simulated cluster did not prove the optimum")
        efficiency, load = core_seconds / slots / workers.now, workers.sender_seconds / workers.now
        return Outcome(efficiency, workers.errands, load)

    return [*map(outcome, sizes)]

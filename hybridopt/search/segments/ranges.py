"""Sharing a range of independent tasks among threads."""

import functools
from collections.abc import Callable

import numpy as np

from hybridopt.core import Ints
from hybridopt.search.engine.schedule import SERIAL_WORK, Activity, Job, interleave, threads_for
from hybridopt.tracking import Search

# Does about this much work on the tasks from cursor[0] to cursor[1], and returns how much it did.
# It moves cursor[0] on, and may note in cursor[2] how far it came with that task.
Advance = Callable[[Ints, int], int]


def finish_range(search: Search, start: int, stop: int, advance: Advance) -> None:
    """Do all the tasks, or raise at a limit. The search's gap must be open."""
    search.budget.check_limits()
    cursor = np.array([start, stop, 0])
    advance(cursor, int(SERIAL_WORK))
    if cursor[0] < stop:
        interleave(search, [ranges := _Ranges(search, cursor, advance)])
        assert ranges.is_finished


class _Ranges(Activity):
    def __init__(self, search: Search, cursor: Ints, advance: Advance) -> None:
        self._search, self._advance = search, advance
        self._waiting, self._running = [cursor], 0

    @property
    def is_finished(self) -> bool:
        return not self._waiting and not self._running

    def claim(self, work: int) -> Job | None:
        if not self._waiting:
            return None
        cursor = self._waiting.pop()
        self._running += 1
        has_idle_threads = self._running + len(self._waiting) < threads_for(self._search)
        if has_idle_threads and cursor[1] - cursor[0] > 1:
            middle = (cursor[0] + cursor[1]) // 2
            self._waiting.append(np.array([middle, cursor[1], 0]))
            cursor[1] = middle
        return lambda: functools.partial(self._pause, cursor, self._advance(cursor, work))

    def _pause(self, cursor: Ints, work: int) -> float:
        self._running -= 1
        self._search.budget.count(1)
        if cursor[0] < cursor[1]:
            self._waiting.append(cursor)
        return work

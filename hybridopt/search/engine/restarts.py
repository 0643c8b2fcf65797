"""The heuristics that run beside the searches, and their share of the work."""

import functools
import math

import numpy as np

from hybridopt.core import Design, Fit
from hybridopt.fitting.attempts import Attempts, Stream, advance, is_large, make_attempts
from hybridopt.fitting.local_search import Starts, fit_operations, make_starts, needs_starts
from hybridopt.problems import BoundedErrorProblem
from hybridopt.search.engine.schedule import MILLISECOND, Activity, Job
from hybridopt.tracking import SLICE_OPERATIONS, Search

_NEAR_GAP, _WIDE_GAP, _MOST_SHARE = 0.05, 0.9, 8.0
# The most coefficients that a search may cope with, and the same if the best fit stands out.
_MOST_PROVED = 36, 100
_MOST_COLUMNS_STARTED = 24


class Restarts(Activity):
    """Random starts and attempts. Their share shrinks while they find nothing.

    It stays large where a proof is out of reach, since a better fit is then all there is to gain.
    """

    delay = 5 * MILLISECOND

    def __init__(self, search: Search, design: Design) -> None:
        self._search, self._design, self._is_large = search, design, is_large(design)
        # These have no random starts, and begin with a longer heuristic of their own.
        self._has_starts = not (design.is_hinged or isinstance(search.problem, BoundedErrorProblem))
        first = 0.0 if self._has_starts else 200 * MILLISECOND
        self._fruitless: float = search.notes.get("fruitless_work", first)
        self._idle_streams: list[Stream] = []
        self._streams = 0
        self._starts: Starts | None = None
        self._is_starting, self._adopted = False, math.inf
        # The work of the attempts, less what the work of the starts entitles them to.
        self._lead = 0.0 if self._is_large else 5 * MILLISECOND

    @functools.cached_property
    def attempts(self) -> Attempts:
        return make_attempts(self._search, self._design)

    @property
    def share(self) -> float:  # type: ignore[override]
        share = max(0.03, 0.5 / (1 + self._fruitless / (50 * MILLISECOND)))
        if not self._is_large:
            return 1.0 if self._may_miss_inliers() else share
        design, gap, is_confirmed = self._design, self._search.gap, self.attempts.repeats > 1
        size = design.modes * len(design.limit)
        if size > _MOST_PROVED[is_confirmed] and len(design.y) > 3 * size and gap > _NEAR_GAP:
            return _MOST_SHARE
        # A saturated fit that holds no row costs little more than the best, so its gap says little.
        if is_confirmed or (gap < _WIDE_GAP and design.epsilon == math.inf):
            return share
        return max(0.1, _MOST_SHARE / (1 + (self._fruitless / (200 * MILLISECOND)) ** 2))

    def _may_miss_inliers(self) -> bool:
        """Whether the starts so far may never have drawn only inliers, if as few as now."""
        if self._design.epsilon == math.inf or not self._starts or not (best := self._search.best):
            return False
        if self.attempts.repeats > 1:
            return False
        held = np.count_nonzero(best[1].labels == 0) / len(best[1].labels)
        return bool(self._starts.drawn * held ** len(self._design.limit) < 3)

    @property
    def is_finished(self) -> bool:
        return not self._search.options["heuristic_start"]

    def claim(self, work: int) -> Job | None:
        if self._lead > 0 and not self._is_starting and self._can_start:
            return self._claim_starts(work)
        # A small problem gets one thread at most.
        is_busy = self._is_starting or len(self._idle_streams) < self._streams
        return None if is_busy and not self._is_large else self._claim_attempts(work)

    @functools.cached_property
    def _can_start(self) -> bool:
        search, design = self._search, self._design
        if not self._has_starts:
            return False
        if len(design.limit) <= _MOST_COLUMNS_STARTED:
            return True
        is_prompt = fit_operations(design) < 10 * SLICE_OPERATIONS
        return needs_starts(search, design) and (is_prompt or search.best is None)

    def _claim_attempts(self, work: int) -> Job:
        if not self._idle_streams:
            self._streams += 1
            self._idle_streams.append(self.attempts.stream(self._streams))
        stream = self._idle_streams.pop()
        return lambda: functools.partial(self._finish_attempts, stream, *advance(stream, work))

    def _finish_attempts(self, stream: Stream, work: float, fit: Fit | None) -> float:
        before = self._search.objective
        if fit is not None:
            self._search.offer(fit)
            work += 20 * self._design.modes * len(self._design.y)
        self._idle_streams.append(stream)
        self._lead += work
        return self._recorded(work, before)

    def _claim_starts(self, work: int) -> Job:
        starts = self._starts = self._starts or make_starts(self._search, self._design, stream=1)
        if (best := self._search.best) is not None and self._search.objective < self._adopted:
            self._adopted = 0.99 * self._search.objective
            starts.adopt(best[0])
        count = max(1, int(work / self._work_per_start(starts)))
        self._is_starting = True
        return lambda: functools.partial(self._finish_starts, starts, starts.draw(count), count)

    def _work_per_start(self, starts: Starts) -> float:
        """Operations are vectorised, and most saturated starts end at once with few inliers."""
        if self._design.gate is not None:
            return starts.operations
        return starts.operations / (2 if self._design.epsilon == math.inf else 30)

    def _finish_starts(self, starts: Starts, is_better: bool, count: int) -> float:
        before, work = self._search.objective, count * self._work_per_start(starts)
        if is_better:
            starts.offer(polish=self._design.gate is None)
            work += MILLISECOND + 500 * len(self._design.y)
        is_favoured = not self._is_large or needs_starts(self._search, self._design)
        self._lead -= work / 2 if is_favoured else 5 * work
        self._is_starting = False
        return self._recorded(work, before)

    def _recorded(self, work: float, before: float) -> float:
        self._fruitless = 0.0 if self._search.objective < 0.99 * before else self._fruitless + work
        self._search.notes["fruitless_work"] = self._fruitless
        return work

"""What the attempts on every kind of problem share: their turns, their rows and their best fit."""

import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from hybridopt.core import Design, Fit, Floats
from hybridopt.fitting.attempts.table import Table, Work
from hybridopt.fitting.standardise import on_rows
from hybridopt.tracking import Search

# The cost is settled to this share while fits are compared, and to the second for the best.
ROUGH, FINE = 1e-3, 1e-6
_FEWEST_ROWS, _ROWS_A_COEFFICIENT, _MOST_ENTRIES = 5000, 40, 2e7
_LEAST_WORK, _SLICE, _MOST_SETTLING = 1e5, 1e7, 1e9

# Endless steps: some work, a fit to offer, or None at the end of an attempt.
Stream = Generator[float | Fit | None, None, None]


class Candidate(NamedTuple):
    """A fit in the coordinates of a `Table`."""

    cost: float
    theta: Floats
    extra: Floats = np.zeros(0)  # a gate, or the signs of hinges


class Attempts(ABC):
    """Fresh attempts, each followed by some that vary the best fit. Threads may share one."""

    def __init__(self, search: Search, design: Design) -> None:
        self._search, self.design = search, design
        self._lock = threading.Lock()
        self._seen: Fit | None = None
        self._tables: tuple[Table, Table] | None = None
        self.best: Candidate | None = None
        # Since the last real gain: all attempts, and the fresh ones that came to the same cost.
        self.fruitless = self.repeats = 0
        self.ended = 0

    @property
    def variations(self) -> int:
        return self.design.modes

    @abstractmethod
    def fresh(self, table: Table, generator: np.random.Generator) -> Work[Candidate | None]: ...

    @abstractmethod
    def varied(
        self, table: Table, best: Candidate, generator: np.random.Generator
    ) -> Work[Candidate | None]: ...

    @abstractmethod
    def polished(self, table: Table, found: Candidate) -> Work[Candidate]: ...

    @abstractmethod
    def rated(self, table: Table, fit: Fit) -> Candidate | None: ...

    def as_fit(self, table: Table, found: Candidate) -> Fit:
        return Fit(self.design.to_data(found.theta @ table.columns.mixing))

    @property
    def is_settled(self) -> bool:
        """Whether more attempts are unlikely to help soon."""
        return self.repeats > 0 or self.fruitless > 3 + 2 * self.variations

    def run(self, count: int) -> None:
        """Make this many attempts, each of which is a node."""
        search, stream = self._search, self.stream(0)
        while self.ended < count and not search.is_exact_fit:
            search.budget.check_limits()
            before = self.ended
            if (fit := advance(stream, _SLICE)[1]) is not None:
                search.offer(fit)
            search.budget.count(self.ended - before)

    def settle(self) -> None:
        """Make attempts until they are settled, or one ends after much work."""
        search, stream, work = self._search, self.stream(0), 0.0
        while not search.is_exact_fit and not search.is_closed:
            search.budget.check_time()
            before, (done, fit) = self.ended, advance(stream, _SLICE)
            work += done
            if fit is not None:
                search.offer(fit)
            if self.ended > before and (self.is_settled or work > _MOST_SETTLING):
                return

    def stream(self, number: int) -> Stream:
        generator = np.random.default_rng([self._search.settings.seed, 2, number])
        sample, whole = self._made_tables()
        yield whole.refit_work(1)
        for turn in itertools.count(-1):
            if turn > 0 and (known := self._search.best) and known[0] is not self._seen:
                self._seen = known[0]
                self._keep(self.rated(sample, known[0]))
            is_fresh = turn < 0 or turn % (1 + self.variations) == 0
            with suppress(np.linalg.LinAlgError):  # an attempt may diverge
                yield from self._attempt(sample, whole, None if is_fresh else self.best, generator)
            self.ended += 1
            yield None

    def _attempt(
        self, sample: Table, whole: Table, best: Candidate | None, generator: np.random.Generator
    ) -> Stream:
        self.fruitless += 1
        found = yield from (
            self.varied(sample, best, generator) if best else self.fresh(sample, generator)
        )
        if found is None:
            return
        record = np.inf if self.best is None else self.best.cost
        if found.cost < record * (1 - 5 * ROUGH):
            self.fruitless = self.repeats = 0
        elif best is None and found.cost < record * (1 + 5 * ROUGH):
            self.repeats += 1
        if self._keep(found):
            yield (fit := self.as_fit(sample, found))
            if whole is not sample:
                found = self.rated(whole, fit) or found
            found = yield from self.polished(whole, found)
            self._keep(found if whole is sample else None)
            yield self.as_fit(whole, found)

    def _keep(self, found: Candidate | None) -> bool:
        with self._lock:
            record = np.inf if self.best is None else self.best.cost
            if is_better := found is not None and found.cost < record * (1 - FINE):
                self.best = found
        return is_better

    def _made_tables(self) -> tuple[Table, Table]:
        """The rows on which fits are compared, and those on which the best is polished."""
        with self._lock:
            if self._tables is None:
                design, p = self.design, len(self.design.limit)
                modes = max(design.modes, self.variations)
                most = int(_MOST_ENTRIES / (p + 4 * modes))
                whole = sample = self._table(most)
                if len(whole.y) > 2 * (size := max(_FEWEST_ROWS, _ROWS_A_COEFFICIENT * modes * p)):
                    sample = self._table(size)
                self._tables = sample, whole
            return self._tables

    def _table(self, size: int) -> Table:
        if (rows := len(self.design.y)) <= size:
            return Table.of(self.design)
        generator = np.random.default_rng(self._search.settings.seed)
        return Table.of(on_rows(self.design, np.sort(generator.choice(rows, size, replace=False))))


def advance(stream: Stream, work: float) -> tuple[float, Fit | None]:
    """Go on for about this much work, or up to a fit or the end of an attempt."""
    done = 0.0
    with np.errstate(all="ignore"):
        for step in stream:
            if step is None or isinstance(step, Fit):
                return done + _LEAST_WORK, step
            if (done := done + step) >= work:
                break
    return done, None

"""Sharing threads among activities, a slice of work at a time.

Kernels run with no lock. Everything else, such as offering a fit, happens under one lock. Work is
counted, in estimated nanoseconds, and never timed, so a solve on one thread repeats exactly.
"""

import itertools
import math
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Protocol, TypeVar

from hybridopt.core import Status, clock
from hybridopt.tracking import LimitReached, Search, linear_algebra

# A job runs with no lock. It returns its last step, which gets the lock and returns the work done.
Job = Callable[[], Callable[[], float]]
Outcome = TypeVar("Outcome")

MILLISECOND = 1e6
_SHORTEST_SLICE, _LONGEST_SLICE = 0.5 * MILLISECOND, 10 * MILLISECOND
# Less work than this is over before another thread would have helped.
SERIAL_WORK = 5 * MILLISECOND
# Beside a cluster, which may be on the same cores, local work gets this part of its usual share.
_LENT_WEIGHT = 0.2


class Lender(Protocol):
    def lend(self, on_return: Callable[[float], None]) -> float:
        """Send work to the cluster, and return about how much; 0 if all of it is out.

        `on_return` gets the work that was done.
        """


class Activity:
    share = 1.0  # of the work, relative to the other activities
    delay = 0.0  # it starts once this much work has been done, or nothing else can
    may_start_early = True  # if not, it waits for its delay even then

    @property
    def is_finished(self) -> bool:
        return False

    @property
    def is_conclusive(self) -> bool:
        """Whether, once finished, it leaves nothing for the others to prove."""
        return False

    def claim(self, work: int) -> Job | None:
        """A job of about this much work, unless all of its jobs are running."""
        return None

    @property
    def lender(self) -> Lender | None:
        """The part of it that has work for a cluster now, and so none for a thread."""
        return None

    def note_work(self, work: float) -> None:
        """It is told of what a cluster does for it, in case its share depends on that."""


class Until(Activity):
    """Does nothing until something else has made `condition` true."""

    def __init__(self, condition: Callable[[], bool]) -> None:
        self._condition = condition

    @property
    def is_finished(self) -> bool:
        return self._condition()


class _Judged(Activity):
    _verdict: bool | None = None  # whether it was conclusive, once it is finished

    @property
    def is_finished(self) -> bool:
        return self._verdict is not None

    @property
    def is_conclusive(self) -> bool:
        return bool(self._verdict)


class Steps(_Judged):
    """The activities that a generator yields, in turn. It returns whether they were conclusive."""

    def __init__(self, steps: Generator[Activity, None, bool]) -> None:
        self._steps = steps
        self._current: Activity = Until(lambda: True)

    @property
    def is_waiting(self) -> bool:
        return isinstance(self._current, Until)

    @property
    def lender(self) -> Lender | None:
        return self._current.lender

    def claim(self, work: int) -> Job | None:
        try:
            while True:
                if not self._current.is_finished and (job := self._current.claim(work)):
                    return job
                if not self._current.is_finished:
                    return None
                self._current = next(self._steps)
        except StopIteration as stop:
            self._verdict = stop.value
            return None


class SideBySide(_Judged):
    """Activities that must all be conclusive. One more is begun whenever a thread has no work."""

    def __init__(self, activities: Iterator[Activity]) -> None:
        self._waiting, self._begun = activities, list[Activity]()

    @property
    def lender(self) -> Lender | None:
        return next(filter(None, (activity.lender for activity in self._begun)), None)

    def claim(self, work: int) -> Job | None:
        for activity in itertools.chain(self._begun.copy(), self._begin()):
            if job := activity.claim(work):
                return job
            if activity.is_finished and not activity.is_conclusive:
                self._verdict = False
                return None
            if activity.is_finished:
                self._begun.remove(activity)
        self._verdict = None if self._begun else True
        return None

    def _begin(self) -> Iterator[Activity]:
        for activity in self._waiting:
            self._begun.append(activity)
            yield activity


class WhileWaiting(Activity):
    """Runs `activity` only while `steps` has nothing to do."""

    def __init__(self, steps: Steps, activity: Activity) -> None:
        self._steps, self._activity = steps, activity
        self.share, self.delay = activity.share, activity.delay

    @property
    def is_finished(self) -> bool:
        return self._activity.is_finished

    @property
    def is_conclusive(self) -> bool:
        return self._activity.is_conclusive

    @property
    def lender(self) -> Lender | None:
        return self._activity.lender if self._steps.is_waiting else None

    def claim(self, work: int) -> Job | None:
        return self._activity.claim(work) if self._steps.is_waiting else None


def weighted(activity: Activity, share: float, delay: float = 0.0) -> Activity:
    activity.share, activity.delay = share, delay
    return activity


def threads_for(search: Search) -> int:
    """Threads would count nodes past a limit."""
    return search.settings.threads if math.isinf(search.settings.node_limit) else 1


def interleave(search: Search, activities: Sequence[Activity]) -> None:
    """Work until the gap is closed or an activity is conclusive; raises at a limit."""
    if not search.is_closed:
        _Schedule(search, activities).run()


class _Schedule:
    def __init__(self, search: Search, activities: Sequence[Activity]) -> None:
        self._search, self._workers = search, search.workers
        # Each activity's work over its share: the least goes next.
        self._turns = dict.fromkeys(activities, 0.0)
        self._work, self._running = 0.0, 0
        self._is_over = self._is_torn = False
        self._error: BaseException | None = None
        self._helpers: list[threading.Thread] = []

    def run(self) -> None:
        while self._work <= SERIAL_WORK and not self._workers:  # one thread needs no lock
            if not (claimed := self._claim()):
                return
            self._charge(claimed[0], claimed[1]()())
        self._changed = self._workers.changed if self._workers else threading.Condition()
        with linear_algebra.held_to(1):  # its own threads would compete with the helpers
            self._run_with_helpers()

    def _run_with_helpers(self) -> None:
        try:
            with self._changed:
                self._start_helpers()
            self._serve()
        finally:
            with self._changed:
                self._is_over = True
                self._changed.notify_all()
            for helper in self._helpers:
                helper.join()
        if self._error is not None:
            raise self._error

    def _help(self) -> None:
        clock.adopt(self._search.budget.clock)
        try:
            self._serve()
        except BaseException as error:
            with self._changed:
                self._error, self._is_over = self._error or error, True
                self._changed.notify_all()

    def _serve(self) -> None:
        while True:
            with self._changed:
                while not (claimed := self._unless_torn(self._claim)):
                    if self._is_over or self._is_torn:
                        self._changed.notify_all()
                        return
                    self._changed.wait(0.05)
                activity, job = claimed
                self._running += 1
            last_step = job()
            with self._changed:
                self._running -= 1
                self._charge(activity, self._unless_torn(last_step) or 0.0)
                self._changed.notify_all()

    def _unless_torn(self, step: Callable[[], Outcome]) -> Outcome | None:
        """Ctrl-C can stop a step anywhere. No bound may then be read from what it has left."""
        if self._is_torn:
            return None
        self._is_torn = True
        try:
            outcome = step()
        except LimitReached:  # it leaves each walker's last position and copy, which still hold
            self._is_torn = False
            raise
        self._is_torn = False
        return outcome

    def _charge(self, activity: Activity, work: float) -> None:
        self._turns[activity] += work / activity.share
        self._work += work

    def _claim(self) -> tuple[Activity, Job] | None:
        work = int(min(max(self._work / 8, _SHORTEST_SLICE), _LONGEST_SLICE))
        passed_over: list[Activity] = []
        if self._workers and not self._is_over:
            self._workers.collect()
        if self._has_ended():
            return None
        while self._workers and self._workers.room > 0 and self._lend(self._workers.slots):
            self._search.budget.check_limits()
        for activity in sorted(self._turns, key=lambda a: (a.delay > self._work, self._turns[a])):
            if passed_over and self._has_ended():
                return None
            self._search.budget.check_limits()
            if self._work > 1e3 * MILLISECOND * self._search.settings.work_limit:
                raise LimitReached(Status.TIME_LIMIT)
            if activity.delay > self._work and (self._running > 0 or not activity.may_start_early):
                continue
            job = None if activity.is_finished else activity.claim(work)
            # If it is the turn of a busy cluster, the threads rest.
            if job or (self._workers and self._workers.room <= 0 and activity.lender):
                # One that waits must not save up turns, or it would then shut the others out.
                passed_over += [a for a in self._turns if a.delay > self._work]
                for other in passed_over:
                    self._turns[other] = max(self._turns[other], self._turns[activity] - 4 * work)
                return (activity, job) if job else None
            passed_over.append(activity)
        is_idle = self._running == 0 and not any(activity.lender for activity in self._turns)
        self._is_over = self._has_ended() or is_idle
        return None

    def _lend(self, slots: int) -> bool:
        in_turn = sorted(self._turns, key=self._turns.__getitem__)
        return any(self._lend_from(activity, slots) for activity in in_turn if activity.lender)

    def _lend_from(self, activity: Activity, slots: int) -> bool:
        """Work on the cluster counts by its wall time, so the others get shares of the time."""
        scale = _LENT_WEIGHT / slots

        def on_return(work: float) -> None:
            self._turns[activity] -= advance
            self._charge(activity, work * scale)
            activity.note_work(work)

        assert activity.lender is not None
        advance = activity.lender.lend(on_return) * scale / activity.share
        self._turns[activity] += advance
        return advance > 0

    def _has_ended(self) -> bool:
        is_concluded = any(a.is_finished and a.is_conclusive for a in self._turns)
        self._is_over |= is_concluded or self._search.is_closed
        return self._is_over

    def _start_helpers(self) -> None:
        for _ in range(0 if self._has_ended() else threads_for(self._search) - 1):
            helper = threading.Thread(target=self._help, daemon=True)
            helper.start()
            self._helpers.append(helper)

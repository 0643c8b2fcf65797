"""The best fit that the heuristics can find, for a problem that no search takes."""

import math

from hybridopt.core import Design, Status
from hybridopt.search.engine.restarts import Restarts
from hybridopt.search.engine.schedule import Job, interleave
from hybridopt.tracking import LimitReached, Search

# With no limit, it stops after this many fresh attempts with no gain, or with the same result.
_MOST_FRUITLESS, _MOST_REPEATS = 20, 3


def fit_without_proof(search: Search, design: Design, reason: str) -> None:
    """Use all threads until a limit, or if there is none, until the fit stops improving."""
    search.explain(f"no proof was attempted: {reason}")
    interleave(search, [_Alone(search, design)])
    if not search.is_closed:
        raise LimitReached(Status.FEASIBLE)
    search.explain()


class _Alone(Restarts):
    """Each attempt is a node."""

    _counted = 0

    @property
    def is_finished(self) -> bool:
        settings, attempts = self._search.settings, self.attempts
        if math.isfinite(min(settings.time_limit, settings.node_limit)):
            return False
        is_fruitless = attempts.fruitless > _MOST_FRUITLESS * (1 + attempts.variations)
        return is_fruitless or attempts.repeats >= _MOST_REPEATS

    def claim(self, work: int) -> Job | None:
        ended = self.attempts.ended
        self._search.budget.count(ended - self._counted)
        self._counted = ended
        return super().claim(work)
